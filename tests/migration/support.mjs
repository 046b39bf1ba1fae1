// The database that release 0.1.0 wrote, and today's agents on it.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { AgentRuntime, createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { temporaryFolder, wasm } from '../support/session.mjs'
import { AGENTS, agentOf, appSettings } from './app.mjs'
import { assertGoesOn, assertSameLog, UNFINISHED } from './checks.mjs'
import { readJson, restoreDatabase } from './fixtures.mjs'
import { onRuntime } from './reading.mjs'

/** What that release read from it. */
export const stored = readJson('database.json')

export const oldFile = (t) => restoreDatabase(join(temporaryFolder(t), 'agent.db'))

export function openFile(t, path) {
  const sql = new NodeSql(path, { sync: false })
  t.after(() => sql.close())
  return sql
}

export async function openRuntime(t, sql) {
  const runtime = await AgentRuntime.instantiate(wasm, sql)
  t.after(() => runtime.dispose())
  return runtime
}

export const isWrite = (statements) => statements.some(([text]) => !text.startsWith('SELECT'))

/** `write(run, count)` stands in for each transaction that writes, from 1. */
export function interceptWrites(sql, write) {
  let count = 0
  return {
    transaction(kind, operation, statements) {
      const run = () => sql.transaction(kind, operation, statements)
      return isWrite(statements) ? write(run, ++count) : run()
    },
  }
}

/** Opens the database if nobody has, and compares it with what the old release read. */
export async function assertWhole(runtime) {
  assert.deepEqual(await runtime.scopes(), stored.scopes)
  for (const [name, session] of Object.entries(stored.sessions)) {
    await assertSameLog(onRuntime(runtime, name), session)
    for (const view of session.turns) {
      assert.partialDeepStrictEqual(await runtime.turn(name, view.report.request_id), view)
    }
  }
}

export function assertIntact(path) {
  using database = new DatabaseSync(path)
  assert.equal(database.prepare('PRAGMA integrity_check').get().integrity_check, 'ok')
}

/** Starts each agent of the application. `app(name)` is the one that has that session. */
export async function startAgents(t, sql, options) {
  const [apps, runs, errors] = [{}, [], []]
  const onError = (error, session) => errors.push(`${session}: ${error.message}`)
  for (const name of Object.keys(AGENTS)) {
    const { mock, settings } = appSettings(name, { runs })
    const agent = await createAgent({ ...settings, sql, onError, ...options })
    t.after(() => agent.close())
    apps[name] = { mock, agent }
  }
  const close = () => Promise.all(Object.values(apps).map(({ agent }) => agent.close()))
  return { app: (name) => apps[agentOf(name)], runs, errors, close }
}

export async function assertAllGoOn(t, sql) {
  const { app, runs, close } = await startAgents(t, sql)
  for (const name of UNFINISHED)
    await assertGoesOn(name, app(name).agent.session(name), stored.sessions[name], () => runs)
  await close()
}
