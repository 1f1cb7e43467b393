/** PostgreSQL's settings in every benchmark. */
export const SETTINGS = { fsync: 'on', shared_buffers: '1GB', max_wal_size: '8GB' }
