// Gives the tests, which run their code with `page.evaluate`, the package and a scripted model.
import * as cairn from 'cairn-agent'
import { BrowserSql } from 'cairn-agent/browser'
import { scriptedModel } from 'cairn-agent/testing'

/** Opens the scope `main` with a model that follows `script`, and a tool for each function. */
async function openRuntime(sql, script, tools = {}) {
  const mock = scriptedModel(script)
  const runtime = await cairn.AgentRuntime.instantiate(await cairn.loadModule(), sql)
  const definitions = Object.keys(tools).map((name) => ({
    name,
    description: name,
    parameters: { type: 'object' },
  }))
  await runtime.open(
    { ...mock.config('claude'), scope: 'main', tools: definitions },
    { dispatch: mock.dispatch, tools: { call: (name, input) => tools[name](input) } },
  )
  return runtime
}

/** Runs statements, and gives the rows of the last as text. */
async function query(sql, ...statements) {
  const results = await sql.transaction('store', 'test', statements)
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true })
  return results.at(-1).map((row) => row.map((cell) => cell && decoder.decode(cell)))
}

const failure = (action) =>
  Promise.try(action).then(
    () => null,
    ({ kind, message }) => ({ kind, message }),
  )

Object.assign(globalThis, { ...cairn, BrowserSql, scriptedModel, openRuntime, query, failure })
