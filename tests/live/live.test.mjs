// cairn, with no tuning, against real servers. See README.md.
import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { APIS, ask, filler, readStream } from './apis.mjs'
import { calling, completion, HOSTS, holdPayment, setUpWorld } from './hosts.mjs'
import { startProxy } from './proxy.mjs'
import { MODEL, SERVERS } from './servers.mjs'

const ROUTES = ['llama/chat', 'llama/messages', 'llama/responses', 'ollama/chat']
const OTHER_ROUTES = ['ollama/messages', 'ollama/responses']
const OUTAGE_MS = 20_000

async function startServer(t, name, settings) {
  const server = await SERVERS[name](settings)
  t.after(() => server[Symbol.asyncDispose]())
  return server
}

/** One test for each route and host, each with a server of its own. */
function scenario(name, run, { routes = ROUTES, direct = false } = {}) {
  for (const route of routes) {
    for (const [hostName, host] of Object.entries(HOSTS)) {
      test(`${route} ${hostName} ${name}`, async (t) => {
        const [serverName, api] = route.split('/')
        const server = await startServer(t, serverName)
        const { url, exchanges } = direct ? server : await startProxy(t, server)
        const world = await setUpWorld(t, api, url)
        await run({ t, server, api, host, world, exchanges })
      })
    }
  }
}

/** The model may ask to pay again, which is not cairn repeating a call. */
function assertPaidOncePerCall(world, results) {
  assert.equal(new Set(results.map((result) => result.call_id)).size, results.length)
  const payments = results.filter((result) => result.status !== 'failed')
  assert.equal(world.read('ledger'), 'paid\n'.repeat(payments.length))
}

scenario(
  'tool: a turn with a call completes',
  async ({ api, host, world, exchanges }) => {
    const turn = await completion(host.start(world, host.payment))
    const results = turn.ofType('tool.result')
    assert.equal(results[0]?.status, 'completed', `no call ran. The model said: ${turn.message}`)
    assertPaidOncePerCall(world, results)

    assert.deepEqual(
      new Set(exchanges.map(({ path, status }) => `${status} ${path}`)),
      new Set([`200 ${APIS[api].path}`]),
    )
    assert.match(exchanges.at(-1).sent, /Receipt 4711/)
    const replies = exchanges.map(({ received }) => readStream(api, received))
    assert.equal(turn.message, replies.at(-1).text)
    assert.deepEqual(
      turn.ofType('usage').map(({ usage }) => ({
        input: usage.input_tokens,
        cache_read: usage.cache_read_tokens,
        output: usage.output_tokens,
      })),
      replies.map((reply) => reply.tokens),
    )
  },
  { routes: [...ROUTES, ...OTHER_ROUTES] },
)

scenario('kill: a call that was cut short is not repeated', async (setting) => {
  const { api, host, world, exchanges } = setting
  const child = await holdPayment(world, host)
  child.kill('SIGKILL')
  await child.ended
  rmSync(world.path('hold'))

  const before = exchanges.length
  const results = (await completion(host.start(world))).ofType('tool.result')
  assert.equal(results[0].status, 'unknown')
  const { id } = readStream(api, exchanges[before - 1].received).call
  const [, , result] = exchanges[before].sent.split(id)
  assert.match(result, /unknown/)
  assertPaidOncePerCall(world, results)
})

// With no proxy, so that cairn meets the closed port and the server that is still loading.
scenario(
  'outage: a turn outlasts a stopped server',
  async ({ server, host, world }) => {
    const child = await holdPayment(world, host)
    await server.stop()
    rmSync(world.path('hold'))
    await Promise.race([sleep(OUTAGE_MS), child.ended])
    await server.start()

    const turn = await completion(child)
    assert.ok(turn.ofType('retrying').length > 0, 'no event told of the wait')
    assertPaidOncePerCall(world, turn.ofType('tool.result'))
  },
  { direct: true },
)

/** The exchanges of a turn whose replies it kept: the calls that it sent back, and the answer. */
function acceptedOf(api, exchanges) {
  function isSentBack({ status, received }) {
    const call = status === 200 && readStream(api, received).call
    return call && exchanges.some(({ sent }) => sent.includes(call.id))
  }
  return [...exchanges.filter(isSentBack), exchanges.at(-1)]
}

scenario('window: a long conversation loses no prompt', async (setting) => {
  const { t, server, api, host, world, exchanges } = setting
  const { window } = server
  let turns = 0
  let total = 0
  let left = window

  async function converse(size, padding) {
    const path = `note-${++turns}.txt`
    const prompt = `${filler(padding)}\n${calling('read', { path })}`.trim()
    world.write(path, filler(size))
    const before = exchanges.length
    const turn = await completion(host.start(world, prompt))
    const accepted = acceptedOf(api, exchanges.slice(before))
    assert.equal(accepted.length > 1, turn.ofType('tool.call').length > 0)
    for (const { sent, received, truncated } of accepted) {
      assert.ok(sent.includes(JSON.stringify(prompt).slice(1, -1)), `${path}: no prompt was sent`)
      assert.ok(!truncated, `${path}: cairn accepted a reply to a truncated prompt`)
      const { tokens } = readStream(api, received)
      left = window - tokens.input - tokens.output
      assert.ok(left > 0, `${path}: cairn accepted a reply that the window cut`)
    }
    const isRead = turn.ofType('tool.result').some((result) => result.status === 'completed')
    total += padding + (isRead ? size : 0)
    return isRead
  }

  /** The model does not always do as it is told. */
  async function read(size) {
    for (let tries = 1; !(await converse(size, 0)); tries++) {
      assert.ok(tries < 4, 'the model no longer calls the tool')
    }
  }

  await read(100)
  // Unless cairn makes room, these two leave too little of the window for the next call.
  await read(left - 300)
  await converse(100, Math.max(0, Math.min(left - 40, 300)))
  await read(window * 1.5)
  while (total < window * 3) await read(window / 2)

  const refused = exchanges.filter(({ status }) => status !== 200).length
  t.diagnostic(`${total} tokens, ${turns} turns, ${exchanges.length} requests, ${refused} refused`)
})

test('ollama/chat proxy: both kinds of truncation are noticed', async (t) => {
  const { url, exchanges } = await startProxy(t, await startServer(t, 'ollama', { window: 256 }))
  for (const texts of [[filler(200), 'Yes.', filler(100)], [filler(300)], ['Hi.', 'Yes.', 'Hi.']]) {
    await ask(url, 'chat', texts, { limit: 1 })
  }
  assert.deepEqual(
    exchanges.map((exchange) => exchange.truncated),
    [true, true, false],
  )
})

for (const [name, listed] of [
  ['llama', `${MODEL}.gguf`],
  ['ollama', `${MODEL}:latest`],
]) {
  test(`${name}/chat program only-model: it needs no --model`, async (t) => {
    const { url, exchanges } = await startProxy(t, await startServer(t, name))
    const world = await setUpWorld(t, 'chat', url)
    await completion(world.start(['run', '--yes', '--json', HOSTS.program.payment]))
    assert.equal(JSON.parse(exchanges.at(-1).sent).model, listed)
  })
}

test('ollama/chat program no-tools: it chats with a model that takes none', async (t) => {
  const server = await startServer(t, 'ollama', { tools: false })
  assert.equal((await ask(server.url, 'chat', ['Hi.'], { tools: true })).status, 400)
  const { url, exchanges } = await startProxy(t, server)
  const world = await setUpWorld(t, 'chat', url)
  await completion(HOSTS.program.start(world, 'Say hello.'))

  const before = exchanges.length
  await completion(HOSTS.program.start(world, 'Say goodbye.'))
  assert.match(exchanges.at(-1).sent, /Say hello.*Say goodbye/)
  const refused = exchanges.slice(before).filter(({ status }) => status === 400)
  assert.deepEqual(refused, [], 'the refusal was not remembered')
})
