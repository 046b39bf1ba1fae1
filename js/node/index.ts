import type { Responder, RunningServer, ServeOptions } from './serve.js'

export type { Responder, RunningServer, ServeOptions } from './serve.js'
export { NodeSql, type NodeSqlOptions } from './sql.js'

/** Serves a handler over HTTP, and over WebSocket if the `ws` package is installed. */
export async function serve(handler: Responder, options?: ServeOptions): Promise<RunningServer> {
  // Loaded here, so that a user of `NodeSql` alone does not wait for node:http.
  return (await import('./serve.js')).serve(handler, options)
}
