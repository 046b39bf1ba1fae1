// Usage: opener.mjs DATABASE WRITES. Opens the database, prints a line before each write, and
// stands still after that many, to be killed.
import { writeSync } from 'node:fs'
import { AgentRuntime, loadModule } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { interceptWrites } from './support.mjs'

const [path, writes] = process.argv.slice(2)
const sql = interceptWrites(new NodeSql(path), (run, count) => {
  if (count > Number(writes)) return new Promise(() => setTimeout(() => {}, 60_000))
  writeSync(1, `${count}\n`)
  return run()
})
await (await AgentRuntime.instantiate(await loadModule(), sql)).scopes()
