import { createAgent } from 'cairn-agent'
import { scriptedModel } from 'cairn-agent/testing'
import { storage } from '../support/storage.mjs'

/** An agent on the mock, which is closed when the test `t` ends. `errors` has what `onError` got. */
export async function startAgent(t, { script, mock = scriptedModel(script), ...options } = {}) {
  const errors = []
  const sql = options.sql ?? (await storage.open(t))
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

/** The first event of a type among those of a reply or a session. */
export async function firstEvent(source, type) {
  for await (const { event } of source.events()) if (event.type === type) return event
  throw new Error(`the turn ended without ${type}`)
}

/** A reply's events of one type, once the turn has ended. */
export async function eventsOf(reply, type) {
  const logged = await Array.fromAsync(reply.events())
  return logged.map(({ event }) => event).filter((event) => event.type === type)
}

export const exported = async (session) => (await Array.fromAsync(session.export())).join('')

/** By where a call is made: the settings for that, and a script that makes it there and echoes its result. */
export const PLACES = {
  'a reply': { settings: {}, script: callThenEcho },
  'a cell': {
    settings: { code_mode: true },
    script:
      ({ name, input = {} }) =>
      ({ newResults }) => {
        const code = `text(await tools.${name}(${JSON.stringify(input)}))`
        return newResults[0]?.text ?? { calls: [{ name: 'exec', input: { code } }] }
      },
  },
  'a subagent': {
    settings: { subagents: true },
    script: (call) => (request) => {
      const { prompts, step, newResults } = request
      if (prompts[0] === 'Help.') return callThenEcho(call)(request)
      if (step === 0) return { calls: [{ name: 'spawn_agent', input: { task: 'Help.' } }] }
      if (step === 2) return JSON.parse(newResults[0].text).agents[0].message
      const agent_ids = newResults[0].text.match(/a\d+/)
      return { calls: [{ name: 'wait_agent', input: { agent_ids } }] }
    },
  },
}
