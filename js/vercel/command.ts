/** A command of the core, and the form that it has in a run's inbox. */

export interface Command {
  name: string
  /** Without `scope`. */
  fields: object
}

/** `{[name]: fields}`, but for two commands that release 0.1.0 writes and reads in another form. */
export type StoredCommand = Record<string, unknown>

export function storeCommand({ name, fields }: Command): StoredCommand {
  const { request_id, call_id, ...decision } = fields as Record<string, unknown>
  if (name === 'cancel') return { cancel: request_id ?? null }
  if (name === 'approve') return { approve: { call_id, decision: { request_id, ...decision } } }
  return { [name]: fields }
}

export function readCommand(stored: StoredCommand): Command {
  const [name = '', fields] = Object.entries(stored)[0] ?? []
  if (name === 'cancel') return { name, fields: { request_id: fields } }
  if (name !== 'approve') return { name, fields: fields as object }
  const { call_id, decision } = fields as { call_id: unknown; decision: object }
  return { name, fields: { ...decision, call_id } }
}
