// The same random commands go to SQLite and to Postgres, and every answer must be the same.
//
//   SEEDS=1-500 scripts/test-js tests/postgres/random.test.mjs
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { callThenEcho, exported, startAgent } from '../agent/support.mjs'
import { randomOf } from '../messages/random.mjs'
import { openDatabase } from '../support/postgres.mjs'

const [FIRST, LAST = FIRST] = (process.env.SEEDS ?? '1-3').split('-').map(Number)
const STEPS = 150
const HOUR = 3_600_000

const RANDOM_ID = /call_\w{22}|\w{8}(-\w{4}){3}-\w{12}/g
const NAMES = ['a', 'B', "o'é"]
const IDS = ['1', '2', '3', 'x', 'Y', '"\\']
const PROMPTS = ['Hi.', 'Hi\0 北京.', 'Long. '.repeat(20_000), 'Fail.', 'pay', 'ask', 'look']

const tools = {
  pay: { approval: true, run: () => 'Paid.' },
  ask: {},
  look: { run: () => 'Seen.' },
}

function script(request) {
  const { prompt, prompts } = request
  if (prompt === 'Fail.') return { http: 'quota' }
  if (prompt in tools) return callThenEcho({ name: prompt })(request)
  return prompts.map(({ length }) => length).join()
}

const waiting = async (session, kind) =>
  (await session.pending())[0]?.[kind]?.[0]?.call_id ?? 'none'

const send = ({ session, id, prompt }) => session.submit({ request_id: id, prompt })

/** Each is given the same choices on both sides. */
const COMMANDS = Object.entries({
  send,
  sendMore: send,
  sendNew: ({ session, step, prompt }) => send({ session, id: `step ${step}`, prompt }),
  later: ({ session, id, prompt }) =>
    session.submit({ request_id: id, prompt, at: Date.now() + HOUR }),
  cancel: ({ session, id }) => session.cancel(id),
  steer: ({ session, id }) => session.steer(`steer ${id}`, 'Also.'),
  approve: async ({ session, flag }) =>
    session.approve(await waiting(session, 'approvals'), { approved: flag }),
  resolve: async ({ session }) =>
    session.resolve(await waiting(session, 'suspended'), { output: 1 }),
  retry: ({ session, id }) => session.submitRetry(id),
  rewind: ({ session, id }) => session.rewind(id),
  fork: async ({ session, other, id, flag }) =>
    (await session.fork(other, flag ? id : undefined)).messages(),
  import: async ({ agent, session, other }) =>
    (await agent.import(other, await exported(session))).pending(),
  remove: ({ session, flag }) => flag && session.remove(),
  prune: ({ agent, count }) => agent.prune({ before: Date.now() - count * 10 * HOUR }),
  turn: ({ session, id }) => Promise.all([session.turn(id), session.latest(), session.pending()]),
  messages: ({ session, id, count, flag }) =>
    session.messages({ limit: count, before: flag ? id : undefined }),
  page: ({ session, id, count, flag }) => session.page(count * 3, count * 4, flag ? id : undefined),
  usage: ({ session }) => session.usage(),
  sessions: ({ agent, count, flag }) => agent.sessions({ limit: count, unfinished: flag }),
  async approvals({ agent }) {
    const first = await agent.approvals({ limit: 1 })
    const all = [...first, ...(await agent.approvals({ after: first[0] }))]
    // Sessions that ask in the same millisecond may do so in any order.
    const place = ({ session }) => NAMES.indexOf(session)
    return all.sort((a, b) => (a.created_at === b.created_at ? place(a) - place(b) : 0))
  },
})

/** Ids that are drawn at random become their order of appearance. */
function comparable(value, drawn) {
  const number = (id) => `#${drawn.get(id) ?? drawn.set(id, drawn.size).get(id)}`
  const text = JSON.stringify(value ?? null).replaceAll(RANDOM_ID, number)
  return JSON.parse(text.replaceAll(/(Long\. )+/g, ({ length }) => `(${length} long)`))
}

/** Commands go to an agent that does not drive, and then a new worker does all that can be done. */
async function* answersOn(t, sql, seed, clock) {
  const { pick, chance } = randomOf(seed)
  const settings = { name: 'shop', script, tools, sql, resume: false }
  const { agent } = await startAgent(t, { ...settings, drive: false })
  const drawn = new Map()
  for (let step = 0; step < STEPS; step++) {
    const [command, run] = pick(COMMANDS)
    const [name, other, id, prompt, count] = [NAMES, NAMES, IDS, PROMPTS, [1, 2, 5]].map(pick)
    const session = agent.session(name)
    const given = { agent, session, other, id, prompt, count, step, flag: chance(0.5) }
    clock.now += HOUR / 4
    const answer = await (async () => run(given))().catch(({ kind, message }) => ({
      kind,
      message,
    }))
    yield { step, command, name, answer: comparable(answer, drawn) }
    if (chance(0.6)) continue
    const worker = await startAgent(t, { ...settings, concurrency: 1 })
    await worker.agent.resume()
    await worker.agent.close()
    yield { step, errors: worker.errors.map(String) }
  }
  for (const name of NAMES) yield comparable(await agent.session(name).page(0, 1000), drawn)
}

for (let seed = FIRST; seed <= LAST; seed++) {
  test(`seed ${seed}`, async (t) => {
    const clock = {}
    const { now } = Date
    Date.now = () => clock.now
    t.after(() => Object.assign(Date, { now }))
    const answers = (sql) => {
      clock.now = Date.UTC(2030, 0)
      return Array.fromAsync(answersOn(t, sql, seed, clock))
    }
    const expected = await answers(new NodeSql(':memory:'))
    const actual = await answers((await openDatabase(t)).sql())
    for (const [index, answer] of expected.entries()) assert.deepEqual(actual[index], answer)
    assert.ok(JSON.stringify(expected).includes('"completed"'), 'no turn was driven')
  })
}
