// Writers in processes of their own, and other users of their database.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { after } from 'node:test'
import { ROOT } from '../program/support.mjs'

/** Builds a C file against the library, for as long as the test file runs. Gives the program. */
export function compile(source, ...flags) {
  const folder = mkdtempSync(join(tmpdir(), 'cairn-built-'))
  after(() => rmSync(folder, { recursive: true, force: true }))
  const built = join(folder, 'built')
  const library = ['-Iinclude', '-Lbuild', `-Wl,-rpath,${ROOT}build`, '-lcairn']
  execFileSync('cc', ['-Wall', '-Werror', '-g', source, '-o', built, ...library, ...flags], {
    cwd: ROOT,
  })
  return built
}

/** `command` is writer.mjs, writer.c or writer.py, with what runs it. */
export async function startWriter(world, [command, ...args], session = 'main') {
  const child = world.start([...args, world.db, session], { command, input: null })
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const next = async () => (await lines.next()).value ?? `it ended: ${child.output.stderr}`
  assert.equal(await next(), 'ready')
  const send = (line) => {
    child.stdin.write(`${line}\n`)
    return next()
  }
  const acknowledged = []
  return {
    send,
    acknowledged,
    async must(line) {
      assert.match(await send(line), /^ok/)
    },
    async ask(count) {
      for (let i = 0; i < count; i++) {
        const id = `${session}-${acknowledged.length}`
        assert.equal(await send(`ask ${id}`), 'ok Hello.')
        acknowledged.push(id)
      }
    },
    pause: () => child.kill('SIGSTOP'),
    resume: () => child.kill('SIGCONT'),
    async kill() {
      child.kill('SIGKILL')
      await child.ended
    },
  }
}

/** Runs SQL in a process of its own, and gives the first column. */
async function query(world, sql, path = world.db) {
  const program = `const database = new sqlite.DatabaseSync(process.argv[1], { timeout: 10000 })
    const rows = database.prepare(process.argv[2]).all()
    database.close()
    console.log(JSON.stringify(rows.map((row) => Object.values(row)[0])))`
  const source = `const sqlite = require('node:sqlite'); ${program}`
  return JSON.parse(await world.ok(['-e', source, path, sql], { command: process.execPath }))
}

/** The ids of the finished turns, once the file has been found sound. */
export async function finishedTurns(world, path) {
  const sql = `SELECT * FROM pragma_integrity_check
    UNION ALL SELECT request_id FROM cairn_turns WHERE last_at IS NOT NULL`
  const [verdict, ...ids] = await query(world, sql, path)
  assert.equal(verdict, 'ok')
  return ids.sort()
}
