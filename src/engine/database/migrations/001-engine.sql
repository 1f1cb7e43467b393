-- older code: incompatible

create schema if not exists evenkeel;

create table evenkeel.migrations (
  schema      text not null,
  number      integer not null,
  name        text not null,
  checksum    text not null,
  compatible  boolean not null,  -- whether code that lacks this migration may still run
  applied_at  timestamptz not null default now(),
  primary key (schema, number)
);

-- The log. A partition's row lock gives out its offsets, so they commit in order and without holes.
create table evenkeel.log_partitions (
  stream           text collate "C" not null,
  partition        integer not null,
  end_offset       bigint not null default 0,
  ingested_micros  bigint not null default 0,  -- of the last append; never goes back
  primary key (stream, partition)
) with (fillfactor = 20);

-- A chunk holds records that were appended to one partition together.
create table evenkeel.log_chunks (
  end_offset       bigint not null,
  ingested_micros  bigint not null,
  partition        integer not null,
  record_count     integer not null,
  unpacked_bytes   integer not null,
  stream           text collate "C" not null,
  identities       bytea not null,  -- 16 bytes a record, to find an event that is still queued
  records          bytea not null,
  primary key (stream, partition, end_offset)
);
alter table evenkeel.log_chunks alter identities set storage external, alter records set storage external;

-- Who shares a consumer's partitions. Unlogged: a crash of the database ends every lease.
create unlogged table evenkeel.members (
  consumer    text collate "C" not null,
  member      text collate "C" not null,
  expires_at  timestamptz not null,
  primary key (consumer, member)
);

create table evenkeel.consumers (
  id                integer generated always as identity primary key,
  name              text collate "C" not null unique,
  live_schema       text,  -- the generation that holds its own tables, if it has any
  journal_position  bigint not null default 0,
  applied           bigint not null default 0,
  refused           bigint not null default 0,
  repeats           bigint not null default 0,
  conflicts         bigint not null default 0
) with (fillfactor = 20);

create table evenkeel.positions (
  consumer_id    integer not null,
  stream         text collate "C" not null,
  partition      integer not null,
  next_offset    bigint not null default 0,
  failure        text,  -- why the event at next_offset cannot be applied
  failing_since  timestamptz,
  primary key (consumer_id, stream, partition)
) with (fillfactor = 20);

-- A key's row is its lock.
create table evenkeel.keys (
  consumer_id  integer not null,
  key          text collate "C" not null,
  primary key (consumer_id, key)
);

-- The hashes are of type uuid only because it is 16 bytes without a header.
create table evenkeel.inbox (
  identity     uuid not null,
  fingerprint  uuid not null,
  batch        bigint not null,  -- finds the event in the journal
  consumer_id  integer not null,
  refusal      text,             -- null when the event was applied
  primary key (identity, consumer_id)
);

create table evenkeel.conflicts (
  number           bigint generated always as identity primary key,
  consumer_id      integer not null,
  identity         uuid not null,
  fingerprint      uuid not null,
  source           text not null,
  event_id         text not null,
  ingested_micros  bigint not null,
  record           bytea not null,
  constraint conflict_kept_once unique (identity, consumer_id, fingerprint)
);
create index on evenkeel.conflicts (consumer_id, ingested_micros);

-- A batch has a number from its start, and a position only as it commits.
create sequence evenkeel.batches;

create table evenkeel.journal (
  position      bigint not null,
  batch         bigint not null unique,
  processed_at  timestamptz not null default clock_timestamp(),
  consumer_id   integer not null,
  key_hashes    integer[] not null,
  entries       bytea not null,
  primary key (consumer_id, position)
);
alter table evenkeel.journal alter key_hashes set storage external, alter entries set storage external;
create index on evenkeel.journal using gin (key_hashes) with (gin_pending_list_limit = 1024);

-- Holds a schema's owner (0 is the engine) still until the transaction ends. Work shares this
-- lock, and a migration takes it alone.
create function evenkeel.hold(owner_id integer, alone boolean) returns void language plpgsql as $$
begin
  if alone then
    perform pg_advisory_xact_lock(1702257516, owner_id);
  else
    perform pg_advisory_xact_lock_shared(1702257516, owner_id);
  end if;
end $$;

-- Puts a generation, if one is given, before the session's own schemas. The engine's schema is
-- left out: under a role named evenkeel it would hide the user's tables of the same names.
create function evenkeel.use_schema(generation text) returns void language plpgsql as $$
begin
  perform set_config('search_path', coalesce(string_agg(quote_ident(name), ', '), ''), true)
  from unnest(generation || current_schemas(false)::text[]) as name
  where name <> 'evenkeel';
end $$;

-- The first call of every working transaction. Returns the schema that has moved beyond the
-- calling code, or null when it may go on.
create function evenkeel.enter(engine_version integer, consumer integer, consumer_version integer)
returns text language plpgsql as $$
declare
  generation text;
begin
  perform evenkeel.hold(0, false);
  if exists (
    select from evenkeel.migrations where schema = 'evenkeel' and number > engine_version and not compatible
  ) then
    return 'evenkeel';
  end if;
  if consumer is null then
    return null;
  end if;

  perform evenkeel.hold(consumer, false);
  select live_schema into generation from evenkeel.consumers where id = consumer;
  perform evenkeel.use_schema(generation);
  return (
    select min(schema) from evenkeel.migrations
    where schema = generation and number > consumer_version and not compatible
  );
end $$;
