import { createHash } from 'node:crypto'
import { image } from '../runtime/common.mjs'

export const query = (sql, ...statement) => sql.transaction('log', 'test', [statement])[0]

export const count = (sql, table) => Number(query(sql, `SELECT count(*) FROM ${table}`)[0][0])

/** What the log and the blobs take. */
export function storedBytes(sql) {
  const bytes = (table) => `(SELECT total(length(CAST(body AS BLOB))) FROM ${table})`
  return Number(query(sql, `SELECT ${bytes('cairn_journal')} + ${bytes('cairn_blobs')}`)[0][0])
}

/** An image of about `bytes` as a file, different for each seed. */
export function photo(bytes, seed = 0) {
  const noise = createHash('shake128', { outputLength: bytes }).update(String(seed)).digest()
  const signature = Buffer.from('89504e470d0a1a0a', 'hex')
  return image(Buffer.concat([signature, noise]).toString('base64'))
}

export async function* exportPages(runtime, scope) {
  for (let page = { has_more: true }; page.has_more; yield page.lines) {
    page = await runtime.export(scope, page.next_cursor)
  }
}

export const exportAll = async (runtime, scope) =>
  (await Array.fromAsync(exportPages(runtime, scope))).join('')
