import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { createMock } from '../mock/index.mjs'

/** An agent on the mock, which is closed when the test `t` ends. `errors` has what `onError` got. */
export async function startAgent(t, { script, mock = createMock(script), ...options } = {}) {
  const errors = []
  const sql = options.sql ?? new NodeSql(':memory:')
  const agent = await createAgent({
    ...mock.config('claude'),
    dispatch: mock.dispatch,
    env: {},
    onError: (error) => errors.push(error),
    ...options,
    sql,
  })
  t.after(() => agent.close())
  const ask = async (prompt, name = 'test') => (await agent.session(name).send(prompt)).text()
  return { agent, session: agent.session('test'), mock, sql, errors, ask }
}

/** A script that makes the calls and then replies with their results, one to a line. */
export function callThenEcho(...calls) {
  return (request) =>
    request.step === 0 ? { calls } : request.newResults.map(({ text }) => text).join('\n')
}
