// How fixtures are kept: as text, with databases as SQL and long runs of the filler abridged.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { FILLER } from './app.mjs'

const pathOf = (name) => join(import.meta.dirname, 'fixtures', name)
const FILLERS = new RegExp(`(?:${FILLER.replace('+', '\\+')}){2,}`, 'g')

export function writeFixture(name, text) {
  const abridged = text.replace(FILLERS, ({ length }) => `<filler ${length / FILLER.length}>`)
  writeFileSync(pathOf(name), abridged)
}

export function readFixture(name) {
  const abridged = readFileSync(pathOf(name), 'utf8')
  return abridged.replace(/<filler (\d+)>/g, (_, count) => FILLER.repeat(count))
}

/** One member to a line, down to `depth`. */
export function toLines(value, depth) {
  if (depth === 0 || typeof value !== 'object' || value === null) return JSON.stringify(value)
  const key = (name) => (Array.isArray(value) ? '' : `${JSON.stringify(name)}:`)
  const members = Object.entries(value).map(([name, each]) => key(name) + toLines(each, depth - 1))
  return Array.isArray(value) ? `[${members.join(',\n')}]` : `{${members.join(',\n')}}`
}

export const readJson = (name) => JSON.parse(readFixture(name))

/** The statements that make a database from nothing. */
export function statementsOf(database) {
  const select = (query) => database.prepare(query).all().map(Object.values)
  const schema = 'SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid'
  return select(schema).flatMap(([type, name, definition]) => {
    if (type !== 'table') return [definition]
    const columns = select(`SELECT name FROM pragma_table_info('${name}')`)
    const rows = select(`SELECT ${columns.map((column) => `quote(${column})`)} FROM ${name}`)
    return [definition, ...rows.map((row) => `INSERT INTO ${name} VALUES (${row})`)]
  })
}

export function dumpDatabase(path) {
  using database = new DatabaseSync(path, { readOnly: true })
  return `${statementsOf(database).join(';\n')};\n`
}

export function restoreDatabase(path, sql = readFixture('database.sql')) {
  using database = new DatabaseSync(path)
  database.exec(`PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; BEGIN; ${sql} COMMIT`)
  return path
}

/** Contents by path. */
export function dumpFolder(folder) {
  const read = (path) =>
    path.endsWith('.sqlite') ? dumpDatabase(path) : readFileSync(path, 'utf8')
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !/-(wal|shm)$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name))
  return Object.fromEntries(paths.sort().map((path) => [relative(folder, path), read(path)]))
}

export function restoreFolder(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name)
    mkdirSync(dirname(path), { recursive: true })
    if (path.endsWith('.sqlite')) restoreDatabase(path, content)
    else writeFileSync(path, content)
  }
  return folder
}
