// Opens a runtime on the mock provider and collects its events.
//
//   const session = await openSession(t, { provider: 'codex', script: ['Hello.'] })
//   const report = await session.run('Hi.')
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { AgentRuntime } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'

export const wasm = new WebAssembly.Module(
  readFileSync(new URL(import.meta.resolve('cairn-agent/cairn.wasm'))),
)

/** A folder that is removed when the test `t` ends. */
export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'cairn-'))
  t.after(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** A tool is a function `(input, signal, {call_id})`, or `{run, ...}` with more of its definition. */
function defineTool([name, { run: _run, ...definition }]) {
  return {
    name,
    description: `The ${name} tool.`,
    parameters: { type: 'object', properties: {} },
    ...definition,
  }
}

/**
 * Every setting is optional: `provider`, `script` or `mock`, `sql`, `scope`, `tools` by name, and `config` and
 * `options` to merge into those of `open`. The runtime is disposed of when the test `t` ends.
 */
export async function openSession(t, settings = {}) {
  const { provider = 'claude', scope = 'test', tools = {}, config, options } = settings
  const { mock = scriptedModel(settings.script), sql = new NodeSql(':memory:') } = settings
  const events = []
  const calls = []
  let arrival = Promise.withResolvers()
  let dead = false

  const mortalSql = {
    value_limit: sql.value_limit,
    postgres_schema: sql.postgres_schema,
    shared: sql.shared,
    transaction(...request) {
      if (dead) throw new Error('the process is dead')
      return sql.transaction(...request)
    },
  }
  const runtime = await AgentRuntime.instantiate(wasm, mortalSql, {
    published(batch) {
      events.push(...batch)
      arrival.resolve()
      arrival = Promise.withResolvers()
    },
  })
  t.after(() => runtime.dispose())

  const call = (name, input, signal, context) => {
    calls.push({ name, input, ...context })
    return (tools[name].run ?? tools[name])(input, signal, context)
  }
  await runtime.open(
    { ...mock.config(provider), scope, tools: Object.entries(tools).map(defineTool), ...config },
    { dispatch: mock.dispatch, socket: mock.socket, tools: { call }, ...options },
  )

  const session = {
    runtime,
    mock,
    sql,
    scope,
    /** Everything published, and every tool call made, by this runtime. */
    events,
    calls,
    /** The bodies of the published events of one type. */
    ofType: (type) => events.map(({ event }) => event).filter((event) => event.type === type),
    /** Resolves with the body of the `count`th event of a type, once it is published. */
    async waitFor(type, count = 1) {
      while (session.ofType(type).length < count) await arrival.promise
      return session.ofType(type)[count - 1]
    },
    /** Queues a turn and gives its id. */
    async submit(prompt, request_id = crypto.randomUUID()) {
      const { submitted } = await runtime.submit(scope, { request_id, prompt, metadata: {} })
      if (submitted !== 'accepted') throw new Error(`the turn was not accepted: ${submitted}`)
      return request_id
    },
    /** Drives a turn to its end and gives its report. */
    async finish(request_id) {
      const result = await runtime.drive(request_id)
      if (!result.finished) throw new Error(`the turn did not finish: ${JSON.stringify(result)}`)
      return result.finished.report
    },
    run: async (prompt, request_id) => session.finish(await session.submit(prompt, request_id)),
    /** The scope's whole log, read from the database. */
    async log() {
      const logged = []
      for (let page = { next_cursor: 0, has_more: true }; page.has_more; ) {
        page = await runtime.page(scope, page.next_cursor, 1000)
        logged.push(...page.events)
      }
      return logged
    },
    /** Stops as a killed process would: nothing more reaches the database. */
    async crash() {
      dead = true
      await runtime.dispose()
    },
    /** Another runtime on the same database and mock, with some settings changed. */
    reopen: (changes) => openSession(t, { ...settings, mock, sql, ...changes }),
  }
  return session
}
