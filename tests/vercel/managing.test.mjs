// A turn's options and a session's commands, through the inbox and the replicas.
import assert from 'node:assert/strict'
import { describe, mock, test } from 'node:test'
import { inflateRawSync } from 'node:zlib'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { z } from 'zod'
import { until } from '../http/client.mjs'
import { deploy, finish, run, tool } from './support.mjs'

const echo = (request) => `Heard ${request.prompt}`
const callOnce = (request) =>
  request.step === 0 ? { calls: [{ name: 'look' }] } : `Got ${request.newResults[0].text}`
const textsOf = async (session) =>
  (await session.messages()).map(({ parts }) => parts.map(({ text = '' }) => text).join(''))
const entryOf = (payload) => JSON.parse(inflateRawSync(payload.subarray(4)))

// The local world prints each wake that a dead instance fails.
mock.method(console, 'error', () => {})

describe('a session on the local world', { concurrency: true, timeout: 120_000 }, () => {
  test('a context reaches instructions, keys and tools, and is stored only in the journal', async (t) => {
    const provider = scriptedModel(callOnce)
    const server = await serve(provider)
    t.after(() => server.close())
    const seen = new Set()
    const noting = (place, value) => (given) => {
      seen.add(`${place} ${given.session} ${given.context.user}`)
      return value
    }
    const harness = {
      dispatch: undefined,
      endpoint: undefined,
      base_url: server.url,
      instructions: noting('instructions', 'Be brief.'),
      api_key: noting('key', 'mock-key'),
      tools: { look: tool((_, given) => noting('tool', 'it')(given)) },
    }
    const deployment = deploy(t, { harness })
    const { session, close } = deployment.start()
    const reply = await session.send('Go.', { context: { user: 'ann-4711' } })
    assert.equal(await reply.text(), 'Got it')
    assert.deepEqual(
      [...seen],
      ['instructions', 'key', 'tool'].map((place) => `${place} chat ann-4711`),
    )
    const shown = [await Array.fromAsync(session.export()), await session.page(0, 100)]
    assert.doesNotMatch(JSON.stringify([shown, provider.last.body]), /ann-4711/)
    await close()

    const holders = new Set()
    for (const { eventData = {} } of (await deployment.runs())[0].events) {
      const { input, result, payload, output, ...plain } = eventData
      assert.doesNotMatch(JSON.stringify(plain), /ann-4711/)
      for (const entry of [input, result, payload, output].filter(Boolean).map(entryOf)) {
        if (JSON.stringify(entry).includes('ann-4711')) holders.add(entry.type)
      }
    }
    assert.deepEqual([...holders], ['message', 'batch'])
  })

  test('typed output is repaired, and read in another instance', async (t) => {
    const deployment = deploy(t, { script: ['{"total":"seven"}', '{"total":7}'] })
    const options = { request_id: 'a', output: z.object({ total: z.number() }) }
    for (const { session } of [deployment.start(), deployment.start()]) {
      assert.deepEqual(await (await session.send('Sum.', options)).object(), { total: 7 })
    }
    assert.equal(deployment.mock.requests.length, 2)
  })

  test('fallbacks go through the gateway, and one elsewhere gets none of its key', async (t) => {
    const [gateway, elsewhere] = [scriptedModel(() => ({ http: 'quota' })), scriptedModel('Spare.')]
    const servers = await Promise.all([serve(gateway), serve(elsewhere)])
    t.after(() => Promise.all(servers.map((server) => server.close())))
    const harness = {
      ...{ dispatch: undefined, endpoint: undefined, model: 'claude-sonnet-5-5' },
      env: { AI_GATEWAY_BASE_URL: servers[0].url, AI_GATEWAY_API_KEY: 'gateway-key' },
      fallbacks: [
        { model: 'claude-haiku-5-5' },
        { model: 'gpt-6.1-sol', provider: 'codex' },
        { model: 'local', provider: 'chat', base_url: servers[1].url },
      ],
    }
    const { session } = deploy(t, { harness }).start()
    assert.equal((await run(session, 'Go.')).ok.message, 'Spare.')
    assert.deepEqual(
      gateway.requests.map(({ body }) => body.model),
      ['anthropic/claude-sonnet-5.5', 'anthropic/claude-haiku-5.5', 'openai/gpt-6.1-sol'],
    )
    assert.match(JSON.stringify(gateway.last.headers), /gateway-key/)
    assert.doesNotMatch(JSON.stringify(elsewhere.last.headers), /gateway-key/)
    assert.ok((await session.usage()).local.output_tokens > 0)
  })

  test('a retry, a rewind and an edited approval outlast moves to new runs', async (t) => {
    const script = (request) => {
      if (request.prompt === 'Look.') return callOnce(request)
      return deployment.mock.requests.length === 1 ? { http: 'bad_request' } : echo(request)
    }
    const parameters = { type: 'object', properties: { n: { type: 'number' } } }
    const tools = { look: tool(({ n }) => `number ${n}`, { approval: true, parameters }) }
    const deployment = deploy(t, { script, harness: { tools }, run_events: 10 })
    const one = deployment.start()
    assert.equal((await run(one.session, 'One.', 'one')).status, 'failed')
    assert.equal(await (await one.session.retry('one')).text(), 'Heard One.')
    await run(one.session, 'Wrong.', 'wrong')
    assert.equal(await one.session.rewind('wrong'), true)
    await one.session.submit({ request_id: 'look', prompt: 'Look.' })
    const { call_id } = await until(async () => (await one.session.turn('look')).approvals[0])
    await assert.rejects(one.session.rewind('one'), { kind: 'conflict' })
    const { length } = await deployment.runs()
    while ((await deployment.runs()).length === length) await one.session.cancel('none')
    const before = [await one.session.messages(), await one.session.usage()]
    await one.close()

    const { session } = deployment.start()
    assert.deepEqual([await session.messages(), await session.usage()], before)
    assert.equal(await session.rewind('wrong').catch(() => false), false)
    await session.approve(call_id, { approved: true, input: { n: 2 }, by: 'maria' })
    assert.match((await finish(session, 'look')).ok.message, /number 2/)
    assert.deepEqual(deployment.mock.last.prompts, ['One.', 'Look.'])
    assert.ok(!(await textsOf(session)).includes('Wrong.'))
  })

  test('a fork goes its own way, and takes no name that is in use', async (t) => {
    const deployment = deploy(t, { script: echo })
    const { agent, session } = deployment.start()
    await assert.rejects(session.fork('copy'), { kind: 'invalid', message: /"chat"/ })
    await run(session, 'One.', 'one')
    await run(session, 'Two.')
    await session.fork('copy', 'one')
    await assert.rejects(session.fork('copy'), { kind: 'invalid', message: /"copy"/ })
    await run(agent.session('copy'), 'Other.')
    assert.deepEqual(deployment.mock.last.prompts, ['One.', 'Other.'])
    assert.deepEqual(await textsOf(session), ['One.', 'Heard One.', 'Two.', 'Heard Two.'])
  })

  test("an import of another agent's session, in parts, takes up its turn", async (t) => {
    const tools = { look: tool(() => 'it', { approval: true }) }
    const harness = { tools, context_window: 10_000_000 }
    const deployment = deploy(t, { script: callOnce, harness })
    const { session } = deployment.start({ name: 'old' })
    await session.submit({ request_id: 'a', prompt: 'word '.repeat(300_000) })
    const { call_id } = await until(async () => (await session.turn('a')).approvals[0])

    const { agent } = deployment.start()
    await assert.rejects(agent.import('copy', 'nonsense'), { kind: 'invalid' })
    await agent.import('copy', session.export())
    assert.equal(await agent.session('copy').approve(call_id, { approved: true }), true)
    assert.equal((await finish(agent.session('copy'), 'a')).ok.message, 'Got it')
  })

  for (const [which, run_events] of [
    ['in its first run', 600],
    ['that has moved', 10],
  ]) {
    test(`removing a session ${which} stops its turn, ends its runs and frees its name`, async (t) => {
      const started = Promise.withResolvers()
      const look = tool((_, { signal }) => new Promise(() => started.resolve(signal)))
      const script = (request) => (request.prompt === 'Look.' ? callOnce(request) : echo(request))
      const deployment = deploy(t, { script, harness: { tools: { look } }, run_events })
      const [one, other] = [deployment.start(), deployment.start()]
      for (const prompt of ['One.', 'Two.']) await run(one.session, prompt)
      await one.session.send('Look.')
      const signal = await started.promise

      assert.equal(await other.session.remove(), true)
      assert.equal(await other.session.remove(), false)
      await until(() => signal.aborted)
      assert.deepEqual(await one.session.messages(), [])
      await until(async () => (await deployment.runs()).every((r) => r.status === 'completed'))
      await run(one.session, 'Anew.')
      assert.deepEqual(await textsOf(other.session), ['Anew.', 'Heard Anew.'])
      assert.deepEqual(deployment.errors, [])
    })
  }

  test('instances that have not heard of a removal read and write its successor', async (t) => {
    const deployment = deploy(t, { script: echo })
    const first = deployment.start()
    await run(first.session, 'Old.')
    await first.close()
    const [remover, writer, reader] = [1, 2, 3].map(() => deployment.start().session)
    for (const session of [writer, reader]) await session.pending()
    await remover.remove()
    await run(writer, 'Anew.')
    assert.deepEqual(await textsOf(reader), ['Anew.', 'Heard Anew.'])
  })

  test('a removal that a crash cuts short is finished by the next', async (t) => {
    const deployment = deploy(t, { script: echo, run_events: 10 })
    const one = deployment.start()
    while ((await deployment.runs()).length < 2) await run(one.session, 'More.')
    await one.close()
    const doomed = deployment.start()
    doomed.faults.intercept = (_, write) => {
      doomed.faults.dead = true
      return write()
    }
    await assert.rejects(doomed.session.remove())

    const { session } = deployment.start()
    assert.deepEqual(await session.messages(), [])
    await assert.rejects(session.send('Lost?'), { kind: 'storage' })
    assert.equal(await session.remove(), true)
    assert.equal((await run(session, 'Anew.')).ok.message, 'Heard Anew.')
  })

  test('a session that does not exist refuses wrong fields, and creates nothing', async (t) => {
    const deployment = deploy(t)
    const { session } = deployment.start()
    assert.deepEqual([await session.messages(), await session.usage()], [[], {}])
    assert.equal(await session.resolve('call', { output: 1 }), false)
    await assert.rejects(session.resolve('call', { outptu: 1 }), { message: /outptu/ })
    await assert.rejects(session.send('Go.', { context: { roles: new Set() } }), {
      kind: 'invalid',
      message: /roles/,
    })
    await assert.rejects(session.retry('a'), { kind: 'invalid' })
    await assert.rejects(Array.fromAsync(session.export()), { message: /"chat"/ })
    assert.deepEqual(await deployment.runs(), [])
  })

  test('what would need a list of sessions says so, and shows the way', async (t) => {
    const { agent } = deploy(t).start()
    for (const call of [agent.approvals(), agent.prune({ before: new Date() }), agent.sessions()]) {
      await assert.rejects(call, { kind: 'unsupported', message: /onRest/ })
    }
  })
})
