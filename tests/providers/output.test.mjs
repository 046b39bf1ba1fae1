// Typed output on each API: what is asked, what is bound, and how an answer is repaired.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { z } from 'zod'
import { startAgent } from '../agent/support.mjs'
import { answer, echo, openRoute, ROUTES, runTyped, submitTyped } from './common.mjs'

const json = JSON.stringify
const of = (schema, options) => z.toJSONSchema(schema, { io: 'input', ...options })
const ORDER = of(z.object({ id: z.string().regex(/^A\d+$/), count: z.int().min(1) }))
const order = { id: 'A1', count: 2 }

const address = z.object({ city: z.string(), zip: z.string().optional() })
const tree = z.object({
  get children() {
    return z.array(tree)
  },
})
const pet = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('cat'), lives: z.int().max(9).optional() }),
  z.object({ kind: z.literal('dog'), lives: z.null() }),
])

/** A schema, what a bound model says, the value, and whether the request is bound. */
const SHAPES = [
  [ORDER, order],
  [of(z.array(z.string()).min(2).max(3)), { value: ['a', 'b'] }, ['a', 'b']],
  [of(z.enum(['yes', 'no'])), { value: 'no' }, 'no'],
  [{ enum: [1, 'two', null] }, { value: null }, null],
  [of(z.boolean()), { value: false }, false],
  [of(z.object({ value: z.number() })), { value: 1.5 }],
  [of(address), { city: 'Oslo', zip: null }, { city: 'Oslo' }],
  [of(z.object({ note: z.string().nullish() })), { note: null }],
  [of(pet), { value: { kind: 'cat', lives: null } }, { kind: 'cat' }],
  [of(pet), { value: { kind: 'dog', lives: null } }, { kind: 'dog', lives: null }],
  [
    of(z.object({ from: address, to: z.array(address) }), { reused: 'ref' }),
    { from: { city: 'A', zip: '1' }, to: [{ city: 'B', zip: null }] },
    { from: { city: 'A', zip: '1' }, to: [{ city: 'B' }] },
  ],
  [{ $ref: '#/definitions/order', definitions: { order: ORDER } }, order],
  [{ type: 'string', format: 'date', nullable: true }, { value: '2024-02-29' }, '2024-02-29'],
  [
    of(z.object({ at: z.iso.datetime(), site: z.url() })),
    { at: '2027-01-01T10:00:00Z', site: 'a:b' },
  ],
  [of(z.record(z.string(), z.number())), { a: 1 }, { a: 1 }, false],
  [of(z.object({ any: z.unknown() })), { any: [{}] }, { any: [{}] }, false],
  [of(z.tuple([z.string(), z.int()])), { value: ['a', 1] }, ['a', 1], false],
  [of(tree), { children: [{ children: [] }] }, { children: [{ children: [] }] }, false],
]

for (const route of ROUTES) {
  test(`${route}: schemas of every shape are asked for in a form that it takes`, async (t) => {
    const session = await openRoute(t, route, [], { config: { instructions: 'Be brief.' } })
    for (const [schema, said, value = said, isBound = true] of SHAPES) {
      session.mock.script([{ thinking: 'Hm.', text: json(said) }])
      const report = await runTyped(session, schema)
      assert.deepEqual(report.ok?.output, value, report.error)
      const { system, output } = session.mock.last
      assert.ok(system.startsWith('Be brief.\n\n') && system.endsWith(json(schema)))
      assert.equal(output !== undefined, isBound, json(schema))
      if (isBound) z.fromJSONSchema(output).parse(route === 'claude' ? withoutZip(said) : said)
    }
    session.mock.script('Plain.')
    assert.equal(await answer(session), 'Plain.')
    assert.deepEqual([session.mock.last.system, session.mock.last.output], ['Be brief.', undefined])
  })
}

/** Claude has optional members, so it leaves them out. */
function withoutZip(said) {
  return JSON.parse(json(said).replace(/,"zip":null|(?<="cat"),"lives":null/, ''))
}

const calling = (...answers) => [{ calls: [{ name: 'echo' }] }, ...answers]

for (const route of PROVIDERS) {
  test(`${route}: a known model is bound beside its tools and its effort`, async (t) => {
    const config = { thinking: 'low', ...(route === 'chat' && { model: 'gpt-5.5' }) }
    const session = await openRoute(t, route, calling(json(order)), { tools: { echo }, config })
    assert.deepEqual((await runTyped(session, ORDER)).ok.output, order)
    for (const { output, tools, effort } of session.mock.requests)
      assert.deepEqual([output.required, tools.length, effort], [['id', 'count'], 1, 'low'])
  })

  test(`${route}: another model that has tools is bound only for a repair`, async (t) => {
    const settings = { tools: { echo }, config: { model: 'local' } }
    const session = await openRoute(t, route, calling('Two of A1.', json(order)), settings)
    assert.deepEqual((await runTyped(session, ORDER)).ok.output, order)
    const bound = session.mock.requests.map(({ output }) => output !== undefined)
    assert.deepEqual(bound, [false, false, true])
  })

  const field = { claude: 'output_config', codex: 'format', chat: 'response_format' }[route]
  for (const settings of [
    { mockOptions: { unknownFields: [field] } },
    { config: { model: route === 'claude' ? 'claude-3-5-haiku' : 'gpt-4-turbo' } },
  ]) {
    test(`${route}: ${json(settings)} refuses structured output once`, async (t) => {
      const first = await openRoute(t, route, json(order), { ...settings, refusals: true })
      assert.deepEqual((await runTyped(first, ORDER)).ok.output, order)
      assert.match(first.ofType('request.adapted')[0].detail, /structured output was refused/)
      assert.ok(first.mock.last.system.endsWith(json(ORDER)))
      await runTyped(await first.reopen({ scope: 'other' }), { ...ORDER, title: 'Another' })
      assert.equal(first.mock.rejections.length, 1)
    })
  }

  test(`${route}: a crash in mid-repair repeats only the request in flight`, async (t) => {
    const held = gate()
    const script = [json({ ...order, id: 'B' }), { text: 'Lost', hold: { gate: held, at: 'end' } }]
    const first = await openRoute(t, route, script)
    const id = await submitTyped(first, ORDER)
    first.finish(id).catch(() => {})
    await held.reached
    await first.crash()

    first.mock.script([json({ ...order, id: 'C' }), json(order)])
    const second = await first.reopen()
    assert.deepEqual((await second.finish(id)).ok.output, order)
    const [, cut, again, last] = first.mock.requests
    assert.deepEqual(again.body, cut.body)
    assert.match(last.prompt, /not accepted: id: must match/)
    assert.equal(first.mock.requests.length, 4)
  })

  test(`${route}: repairs are bounded across a crash, and the session goes on`, async (t) => {
    const held = gate()
    const first = await openRoute(t, route, ['{}', '{}', { text: '{}', hold: { gate: held } }])
    const id = await submitTyped(first, ORDER)
    first.finish(id).catch(() => {})
    await held.reached
    await first.crash()

    first.mock.script(['{"id":"A1"}', 'Fine.'])
    const second = await first.reopen()
    const report = await second.finish(id)
    assert.deepEqual([report.status, report.kind], ['failed', 'output'])
    assert.match(report.error, /limits.repairs is 2.*count: is required/)
    assert.equal(await answer(second), 'Fine.')
  })
}

test('a schema that is refused costs other schemas nothing', async (t) => {
  const wide = (letter) => ({
    type: 'object',
    properties: Object.fromEntries(
      Array.from({ length: 30 }, (_, at) => [letter + at, { type: 'string' }]),
    ),
  })
  const session = await openRoute(t, 'claude', json(order), { refusals: true })
  for (const schema of [wide('a'), wide('a'), wide('b'), ORDER])
    assert.deepEqual((await runTyped(session, schema)).ok.output, order)
  assert.equal(session.mock.rejections.length, 2)
  assert.ok(session.mock.last.output)
})

test('a summary is asked for in words', async (t) => {
  const script = ({ output }) => (output ? json({ ...order, note: 'x '.repeat(3000) }) : 'Gist.')
  const session = await openRoute(t, 'codex', script, { config: { context_window: 8000 } })
  while (session.ofType('context.rewritten').every(({ reason }) => reason !== 'summary'))
    assert.equal((await runTyped(session, ORDER)).status, 'completed')
  assert.match(session.mock.last.prompts[0], /Gist\./)
  assert.doesNotMatch(session.mock.requests.at(-2).system, /JSON/)
})

for (const route of PROVIDERS) {
  test(`${route}: createAgent repairs what only a refinement rejects`, async (t) => {
    const mock = scriptedModel(['{"low":2,"high":1}', '{"low":1,"high":2,"unit":null}'])
    const { session } = await startAgent(t, { mock, ...mock.config(route) })
    const output = z
      .object({ low: z.int(), high: z.int(), unit: z.string().default('kg') })
      .refine(({ low, high }) => low < high, 'low is not below high')
    const reply = await session.send('Go.', { output })
    assert.deepEqual(await reply.object(), { low: 1, high: 2, unit: 'kg' })
    assert.match(mock.last.prompt, /low is not below high/)
    assert.deepEqual(mock.rejections, [])
  })
}
