import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { gate } from 'cairn-agent/testing'
import * as v from 'valibot'
import { z } from 'zod'
import { until } from '../http/client.mjs'
import { eventsOf, startAgent } from './support.mjs'

const even = () => z.object({ n: z.number().refine(async (n) => n % 2 === 0, 'must be even') })
const answers = (...numbers) => numbers.map((n) => JSON.stringify({ n }))

test('object() gives what the schema makes of the answer, and the report what the model wrote', async (t) => {
  const { session } = await startAgent(t, { script: '{"day":"2030-01-02"}' })
  const day = new Date('2030-01-02')
  for (const [output, expected] of [
    [z.object({ day: z.string().transform((text) => new Date(text)) }), { day }],
    [v.object({ day: v.string(), n: v.optional(v.number(), 1) }), { day: '2030-01-02', n: 1 }],
    [{ type: 'object', properties: { day: { type: 'string' } } }, { day: '2030-01-02' }],
  ]) {
    const reply = await session.send('When?', { output })
    assert.deepEqual(await reply.object(), expected)
    assert.deepEqual((await reply.report()).ok.output, { day: '2030-01-02' })
  }
  await assert.rejects((await session.send('When?')).object(), /without `output`/)
})

test('a refinement asks for a repair, and the text marks the answer that it refused', async (t) => {
  const { session, mock } = await startAgent(t, { script: answers(1, 2) })
  const reply = await session.send('A number.', { output: even() })
  assert.equal((await Array.fromAsync(reply)).join(''), '{"n":1}\n[rejected]\n{"n":2}')
  assert.deepEqual(await reply.object(), { n: 2 })
  assert.match(mock.last.prompt, /n: must be even/)
})

test('repairs are bounded, and a retry can be given the schema again', async (t) => {
  const { session } = await startAgent(t, { script: answers(1, 3, 5, 6), limits: { repairs: 1 } })
  const reply = await session.send('A number.', { output: even() })
  await assert.rejects(reply.object(), { kind: 'output', message: /must be even/ })
  await assert.rejects(session.retry(reply.request_id, { output: {} }), /`output`/)
  assert.deepEqual(await (await session.retry(reply.request_id, { output: even() })).object(), {
    n: 6,
  })
})

test('a retry keeps the refinements of the turn that failed', async (t) => {
  const { session } = await startAgent(t, { script: answers(1, 3, 5, 6), limits: { repairs: 1 } })
  const reply = await session.send('A number.', { output: even() })
  await reply.report()
  assert.deepEqual(await (await session.retry(reply.request_id)).object(), { n: 6 })
})

test("a worker with `outputs` asks for repairs in another agent's turn", async (t) => {
  const { sql } = await startAgent(t, { name: 'job', script: answers(1, 2), outputs: [even()] })
  const { session } = await startAgent(t, { name: 'job', sql, drive: false })
  assert.deepEqual(await (await session.send('A number.', { output: even() })).object(), { n: 2 })
  await assert.rejects(startAgent(t, { outputs: [even(), even()] }), /`outputs` has two/)
  await assert.rejects(startAgent(t, { outputs: [{ type: 'object' }] }), /`outputs` must be/)
})

test('sessions with the same request_id keep their own schemas, and a conflict replaces none', async (t) => {
  const held = gate()
  const script = ({ prompts }) => ({ text: answers(prompts.length)[0], hold: { gate: held } })
  const { agent } = await startAgent(t, { script })
  const any = z.object({ n: z.number() })
  const send = (name, output, prompt = 'Go.') =>
    agent.session(name).send(prompt, { request_id: 'r', output })
  const replies = [await send('a', even()), await send('b', any)]
  await assert.rejects(send('a', any, 'Other.'), { kind: 'conflict' })
  held.release()
  assert.deepEqual(await Promise.all(replies.map((reply) => reply.object())), [{ n: 2 }, { n: 1 }])
})

test('after a restart, refinements repair a turn that is sent again, and else fail object()', async (t) => {
  const web = await startAgent(t, { name: 'job', drive: false })
  const send = (agent, name) => agent.session(name).send('Go.', { request_id: 'r', output: even() })
  await send(web.agent, 'resent')
  const unknown = await send(web.agent, 'unknown')
  const script = ({ prompts }) => answers(prompts.length)[0]
  const { agent } = await startAgent(t, { name: 'job', sql: web.sql, script, resume: false })
  const resent = await send(agent, 'resent')
  assert.deepEqual(await resent.object(), { n: 2 })
  assert.equal((await eventsOf(resent, 'output.rejected')).length, 1)
  await agent.resume()
  await assert.rejects(unknown.object(), { kind: 'output', message: /must be even/ })
})

test('a refinement that throws fails the turn', async (t) => {
  const output = z.object({ n: z.number() }).refine(() => assert.fail('no ledger'))
  const { session } = await startAgent(t, { script: answers(1) })
  await assert.rejects((await session.send('Go.', { output })).text(), {
    kind: 'output',
    message: /no ledger/,
  })
})

test('a schema is let go once its turn has ended, here or unheard', async (t) => {
  setFlagsFromString('--expose-gc')
  const gc = runInNewContext('gc')
  const { agent, sql } = await startAgent(t, { script: '{"n":2}' })
  const other = await startAgent(t, { name: 'other', sql, drive: false })
  const send = async (name, at) => {
    const output = { '~standard': even()['~standard'] }
    const reply = await agent.session(name).send('Go.', { output, at })
    await (at ? other.agent.session(name).remove() : reply.object())
    return new WeakRef(output)
  }
  const isKept = async (schema) => {
    await new Promise(setImmediate)
    gc()
    return schema.deref() !== undefined
  }
  assert.equal(await isKept(await send('ended')), false)
  const unheard = await send('unheard', Date.now() + 60_000)
  for (let n = 0; n < 70; n++) await send(`more ${n}`, Date.now() + 60_000)
  await until(async () => !(await isKept(unheard)))
})
