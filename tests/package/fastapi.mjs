// Runs examples/fastapi in a project of python.mjs, and calls it as its clients would.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, existsSync, globSync, mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { setTimeout as sleep } from 'node:timers/promises'
import { freePort } from '../support/port.mjs'

export const EXAMPLE = 'examples/fastapi'
const SECRET = 'a secret that is long enough for the example'

/** Gives the project the example's source, and installs its requirements along with any others. */
export async function installExample(project, ...others) {
  for (const file of globSync(['*.py', 'requirements.txt'], { cwd: EXAMPLE })) {
    copyFileSync(join(EXAMPLE, file), join(project.folder, file))
  }
  await project.install([...others, '--requirement', 'requirements.txt'])
}

/** The server-sent events of a response, as `{id, event, data}`. */
async function* eventsOf(response) {
  assert.equal(response.status, 200)
  let rest = ''
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + text).split('\n\n')
    rest = blocks.pop()
    for (const block of blocks.filter((each) => !each.startsWith(':'))) {
      const fields = Object.fromEntries(block.split('\n').map((line) => line.split(/: (.*)/s, 2)))
      yield { ...fields, data: JSON.parse(fields.data) }
    }
  }
}

/** Reads through an event of that type, and hangs up. */
export async function readUntil(type, response) {
  const events = []
  for await (const event of eventsOf(await response)) {
    events.push(event)
    if (event.event === type) return events
  }
  assert.fail(`the stream ended without ${type}: ${JSON.stringify(events)}`)
}

export const textsOf = (events, type = 'assistant.message') =>
  events.filter(({ event }) => event === type).map(({ data }) => data.text)

/** A server with data of its own, until the test `t` ends. `settings` join its environment. */
export async function startShop(t, project, settings) {
  const cwd = mkdtempSync(join(project.folder, 'data-'))
  const env = { SECRET, PORT: await freePort(), ...settings }
  let child
  const shop = {
    env,
    cwd,
    log: '',
    async start() {
      shop.log = ''
      const stdio = ['ignore', 'ignore', 'pipe']
      child = spawn(project.python, [join(project.folder, 'app.py')], { cwd, env, stdio })
      child.stderr.setEncoding('utf8').on('data', (text) => {
        shop.log += text
      })
      shop.ended = once(child, 'close')
      await shop.logged(/Uvicorn running/)
    },
    stop(signal) {
      child.kill(signal)
      return shop.ended
    },
    async logged(pattern) {
      while (!pattern.test(shop.log)) {
        assert.equal(child.exitCode ?? child.signalCode, null, `the server ended:\n${shop.log}`)
        await sleep(20)
      }
    },
    /** Gives a function that GETs a path with this token, or POSTs a body to it. */
    client: (token) => (path, body, headers) =>
      fetch(`http://127.0.0.1:${env.PORT}${path}`, {
        method: body ? 'POST' : 'GET',
        headers: {
          authorization: `Bearer ${token}`,
          'content-type': 'application/json',
          connection: 'close',
          ...headers,
        },
        body: body && JSON.stringify(body),
      }),
    token: async (role, name) => (await project.run(['access.py', role, name], { SECRET })).trim(),
    /** The refunds that were paid, as `[customer, order]`. */
    refunds() {
      if (!existsSync(join(cwd, 'shop.db'))) return []
      using ledger = new DatabaseSync(join(cwd, 'shop.db'))
      return ledger.prepare('SELECT customer, number FROM refunds').all().map(Object.values)
    },
  }
  t.after(() => shop.stop('SIGKILL'))
  project.tokens ??= Promise.all([shop.token('customer', 'ada'), shop.token('staff', 'mia')])
  const [[ada, mia]] = await Promise.all([project.tokens, shop.start()])
  return Object.assign(shop, { ada: shop.client(ada), mia: shop.client(mia) })
}

/** The staff decide on the one call that waits. Gives the decision. */
export async function decide(shop, answer) {
  const waiting = await (await shop.mia('/approvals')).json()
  assert.equal(waiting.length, 1)
  const decision = { session: waiting[0].session, call_id: waiting[0].call_id, ...answer }
  assert.equal((await shop.mia('/approvals', decision)).status, 204)
  return decision
}

/** Asks for a refund of order 7, kills the server as it waits, and approves. Gives the reply's events. */
export async function assertRefundAfterKill(shop, text = 'Please refund order 7.') {
  const before = await readUntil('approval.requested', shop.ada('/messages', { id: 'one', text }))
  assert.deepEqual(before.at(-1).data, { tool: 'refund', input: { order: 7 } })
  await shop.stop('SIGKILL')
  assert.deepEqual(shop.refunds(), [])

  await shop.start()
  const resumed = await shop.ada('/messages/one/reply', null, { 'last-event-id': before.at(-1).id })
  await decide(shop, { approved: true })
  const events = [...before, ...(await readUntil('result', resumed))]
  assert.deepEqual(events.at(-1).data, { status: 'completed' }, shop.log)
  assert.deepEqual(shop.refunds(), [['ada', 7]])
  // The two streams together lack nothing, and have nothing twice.
  assert.deepEqual(await readUntil('result', shop.ada('/messages/one/reply')), events)
  return events
}
