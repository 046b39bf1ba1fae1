/** What a hibernating socket needs, where its attachment is too small to hold it. */
import { hasTable, isOpen, type ObjectSocket, type ObjectState } from './platform.js'

/** Part of an attachment. */
export interface Stored {
  stored_id?: string | undefined
}

const CREATE =
  'CREATE TABLE IF NOT EXISTS cairn_sockets (id TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID'
const KEEP_ONLY = 'DELETE FROM cairn_sockets WHERE id NOT IN (SELECT value FROM json_each(?))'
const SELECT = 'SELECT value FROM cairn_sockets WHERE id = ?'

function idOf(socket: ObjectSocket): string | undefined {
  return (socket.deserializeAttachment() as Stored).stored_id
}

/** It goes by the sockets that are open, since a restart of the object reports no close. */
function deleteUnused(state: ObjectState): void {
  const open = ['watch', 'hand'].flatMap((tag) => state.getWebSockets(tag)).filter(isOpen)
  state.storage.sql.exec(CREATE)
  state.storage.sql.exec(KEEP_ONLY, JSON.stringify(open.flatMap((socket) => idOf(socket) ?? [])))
}

/** Gives the `stored_id`, which must be attached to a socket at once. */
export function storeValue(state: ObjectState, value: string): string {
  const id = crypto.randomUUID()
  deleteUnused(state)
  state.storage.sql.exec('INSERT INTO cairn_sockets VALUES (?, ?)', id, value)
  return id
}

export function storedValue(state: ObjectState, socket: ObjectSocket): string | undefined {
  const id = idOf(socket)
  const [row] = id ? state.storage.sql.exec(SELECT, id).raw() : []
  return row?.[0] as string | undefined
}

/** Call once the socket is closed. */
export function dropValue(state: ObjectState, socket: ObjectSocket): void {
  if (idOf(socket) && hasTable(state, 'cairn_sockets')) deleteUnused(state)
}
