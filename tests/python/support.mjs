// Workers in Python and in Node, on one database and one served mock.
//
// A worker reads lines of `{id, method, session?, args?, options?}`, and answers `{id, ok}` or
// `{id, error, kind}`. It also prints `{ran, session, call_id, context}` for each call of a tool, and
// `{reported}` for each error. A `slow` call waits for the file `released`.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { readLog } from '../kill/checks.mjs'
import { ROOT, setUp, until } from '../program/support.mjs'

export const PYTHON = join(ROOT, 'build/python/dev')

const COMMANDS = {
  Python: [PYTHON, '-W', 'error::DeprecationWarning', join(import.meta.dirname, 'worker.py')],
  Node: [process.execPath, join(import.meta.dirname, 'worker.mjs')],
}

export const LEASE_MS = 2000

/** A prompt names the tools to call, one in each reply, as in "pay slowly, refund". Others are echoed. */
function scriptWith(pause) {
  return ({ prompt, step, newResults, output }) => {
    if (prompt === 'talk') return { text: ['One, ', pause, 'two.'] }
    const [, name, slow] =
      /^(pay|look|refund|order|watch)( slowly)?$/.exec(prompt.split(', ')[step]) ?? []
    if (name) return { calls: [{ name, input: slow ? { slow: true } : {} }] }
    return output ? '{"total": 7}' : (newResults[0]?.text ?? `Heard ${prompt}`)
  }
}

function talkTo(child) {
  const lines = []
  const waiting = new Map()
  createInterface({ input: child.stdout }).on('line', (text) => {
    lines.push(JSON.parse(text))
    waiting.get(lines.at(-1).id)?.(lines.at(-1))
  })
  async function request(fields) {
    const id = waiting.size
    const answer = new Promise((resolve) => waiting.set(id, resolve))
    child.stdin.write(`${JSON.stringify({ id, ...fields })}\n`)
    const ending = child.ended.then(({ stderr }) => ({ error: `the worker ended: ${stderr}` }))
    const { ok, error, kind } = await Promise.race([answer, ending])
    if (error !== undefined) throw Object.assign(new Error(error), { kind })
    return ok
  }
  return {
    child,
    /** What it has printed with that field. */
    printed: (field) => lines.filter((line) => field in line),
    agent: (method, args, options) => request({ method, args, options }),
    call: (session, method, args, options) => request({ session, method, args, options }),
    ask: (session, prompt) => request({ session, method: 'ask', args: [prompt] }),
    send: (session, prompt, options) =>
      request({ session, method: 'send', args: [prompt], options }),
    async kill() {
      child.kill('SIGKILL')
      await child.ended
    },
    /** It must leave no warning and no unhandled error behind. */
    async close() {
      child.stdin.end()
      const { status, stderr } = await child.ended
      assert.deepEqual({ status, stderr }, { status: 0, stderr: '' })
    },
  }
}

/** On SQLite, or on `postgres`, which is what `openDatabase` gave. */
export async function openShop(t, postgres) {
  const pause = gate()
  const world = await setUp(t, scriptWith(pause))
  const place = postgres
    ? { database: postgres.url, schema: postgres.schema, lease_ms: LEASE_MS }
    : { database: world.db }
  const workers = []
  let front

  const shop = {
    ...world,
    /** An agent in this process that runs no turn. */
    front: () =>
      (front ??= (async () => {
        const sql = postgres?.sql() ?? new NodeSql(world.db)
        const agent = await createAgent({ name: 'shop', sql, drive: false, onError() {} })
        t.after(() => agent.close().then(() => sql.close?.()))
        return agent
      })()),
    async start(host, settings) {
      const [command, ...args] = COMMANDS[host]
      const given = JSON.stringify({ name: 'shop', ...place, ...settings })
      const worker = talkTo(world.start([...args, given], { command, input: null }))
      workers.push(worker)
      await worker.agent('open')
      return worker
    },
    /** Lets slow calls and replies go on. */
    release() {
      pause.release()
      world.write('released', '')
    },
    /** The calls that have run in any worker. */
    runs: () => workers.flatMap((worker) => worker.printed('ran')),
    async log(name) {
      const session = (await shop.front()).session(name)
      return readLog((...page) => session.page(...page))
    },
    /** A session's events of one type, once it has so many. */
    async events(name, type, count = 1) {
      let found
      let all
      await until(
        async () => {
          all = (await shop.log(name)).map(({ event }) => event)
          found = all.filter((event) => event.type === type)
          return found.length >= count
        },
        () => `${type} in ${name}: ${JSON.stringify(all)}`,
      )
      return found
    },
    /** The last message of a session's first turn. */
    async ending(name) {
      const [result] = await shop.events(name, 'result')
      assert.equal(result.status, 'completed', result.error)
      return result.ok.message
    },
  }
  return shop
}
