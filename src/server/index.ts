export type { Api, Routes } from './api.js'
export { optional, type Page, pageOf, pageQuery, toPage } from './paging.js'
export { Problem } from './problem.js'
export { createServer, type ServerOptions } from './server.js'
