import assert from 'node:assert/strict'
import { test } from 'node:test'
import { mcpTools } from 'cairn-agent'
import { z } from 'zod'
import { openSession } from '../support/session.mjs'
import { callThenEcho, startAgent } from './support.mjs'

const refunds = (...inputs) => callThenEcho(...inputs.map((input) => ({ name: 'refund', input })))

/** Sends a prompt and approves whatever asks. Gives what was shown, and the final message. */
async function approveAll(session) {
  const reply = await session.send('Go.')
  const shown = []
  for await (const { event } of reply.events()) {
    if (event.type !== 'approval.requested') continue
    const [{ approvals }] = await session.pending()
    assert.deepEqual(approvals.find(({ call_id }) => call_id === event.call_id).input, event.input)
    shown.push(event.input)
    await session.approve(event.call_id, { approved: true })
  }
  return { shown, text: await reply.text() }
}

test('an approval function decides by the checked input, and a doubt asks', async (t) => {
  const sessions = new Set()
  const approval = async ({ amount }, { session }) => {
    sessions.add(session)
    if (amount === 1) throw new Error('the policy is away')
    return amount === 2 ? undefined : amount > 100
  }
  const input = z.object({ amount: z.coerce.number() })
  const tools = { refund: { input, approval, run: ({ amount }) => `paid ${amount}` } }
  const script = refunds(...['5000', 50, 1, 2].map((amount) => ({ amount })))
  const { session, errors } = await startAgent(t, { script, tools })
  const { shown, text } = await approveAll(session)
  assert.deepEqual(shown.map(({ amount }) => amount).sort(), [1, 2, 5000])
  assert.equal(text, 'paid 5000\npaid 50\npaid 1\npaid 2')
  assert.deepEqual([...sessions], ['test'])
  assert.deepEqual(
    errors.map(({ message }) => message),
    ['the policy is away'],
  )
})

test('an approval function holds a call that a cell makes', async (t) => {
  const run = t.mock.fn(({ amount }) => amount)
  const input = z.object({ amount: z.number() })
  const tools = { refund: { input, approval: ({ amount }) => amount > 100, run } }
  const code = 'text(await tools.refund({amount: 5}) + await tools.refund({amount: 500}))'
  const script = callThenEcho({ name: 'exec', input: { code } })
  const { session } = await startAgent(t, { script, tools, code_mode: true })
  const { shown, text } = await approveAll(session)
  assert.deepEqual(shown, [{ amount: 500 }])
  assert.match(text, /505/)
})

test('a field that cairn does not know is refused by name, even if it is a function', async (t) => {
  const run = () => 'paid'
  const client = { listTools: async () => ({ tools: [{ name: 'a', inputSchema: {} }] }) }
  const cases = [
    [{ tools: { refund: { run, needsApproval: () => true } } }, /needsApproval/],
    [{ tools: { refund: { run, approval: 'always' } } }, /approval/],
    [{ tools: { refund: { run, approval: Promise.resolve(true) } } }, /approval/],
    [{ tools: { refund: { run, replay: () => 'safe' } } }, /replay/],
    [{ tools: { refund: { run, parameters: z.object({}) } } }, /goes in `input`/],
    [{ onApproval() {} }, /onApproval/],
    [{ published: true }, /published/],
    [{ limits: { steps: Number.NaN } }, /steps/],
  ]
  for (const [settings, message] of cases) {
    await assert.rejects(startAgent(t, settings), { message, kind: 'configuration' })
  }
  await assert.rejects(mcpTools(client, { needsApproval: true }), /needsApproval/)
  await assert.rejects(openSession(t, { tools: { a: { run, approval: () => true } } }), /approval/)
  const { session } = await startAgent(t, { script: ['Hi.'] })
  await assert.rejects(session.send('Go.', { onText() {} }), /onText/)
  await assert.rejects(session.send('Go.', { metadata: { tags: new Set(['a']) } }), /tags/)
  assert.equal(await session.latest(), null)
})

test('what is approved is what runs, with defaults and transforms', async (t) => {
  const input = z.object({
    order: z.number(),
    amount: z.number().default(999),
    key: z.string().default(() => crypto.randomUUID()),
    cents: z.number().transform((dollars) => dollars * 100),
    due: z.string().transform((text) => new Date(text)),
  })
  const run = t.mock.fn(() => 'paid')
  const script = refunds({ order: 7, cents: 3, due: '2030-01-02' })
  const { session } = await startAgent(t, {
    script,
    tools: { refund: { input, approval: true, run } },
  })
  const [shown] = (await approveAll(session)).shown
  const due = new Date('2030-01-02')
  assert.deepEqual(shown, { order: 7, amount: 999, key: shown.key, cents: 300, due: due.toJSON() })
  assert.deepEqual(run.mock.calls[0].arguments[0], { ...shown, due })
})

test('an approved input outlasts a deployment that changes the default', async (t) => {
  const deploy = (amount, more) => {
    const input = z.object({ amount: z.number().default(amount) })
    const refund = { input, approval: true, run: (checked) => `paid ${checked.amount}` }
    return startAgent(t, { name: 'shop', script: refunds({}), tools: { refund }, ...more })
  }
  const first = await deploy(5)
  let call_id
  for await (const { event } of (await first.session.send('Go.', { request_id: 'a' })).events()) {
    call_id = event.call_id
    if (event.type === 'approval.requested') break
  }
  await first.agent.close()
  const { session } = await deploy(999, { sql: first.sql })
  await session.approve(call_id, { approved: true })
  assert.equal(await (await session.send('Go.', { request_id: 'a' })).text(), 'paid 5')
})

test('an approval given before the input was checked counts only for that input', async (t) => {
  for (const [input, asks] of [
    [{ b: 2, a: 1 }, 0],
    [{ a: 1 }, 1],
  ]) {
    const tools = { refund: { approval: true, run: JSON.stringify } }
    const old = await openSession(t, { script: refunds(input), tools })
    await old.runtime.drive(await old.submit('Go.'))
    await old.runtime.approve('test', old.ofType('approval.requested')[0].call_id, {
      approved: true,
    })
    await old.runtime.dispose()
    const refund = { ...tools.refund, input: z.object({ a: z.number(), b: z.number().default(9) }) }
    const { session } = await startAgent(t, { sql: old.sql, mock: old.mock, tools: { refund } })
    await session.resume()
    const waiting = (await session.pending()).flatMap(({ approvals }) => approvals)
    assert.deepEqual(
      waiting.map((call) => call.input),
      asks ? [{ a: 1, b: 9 }] : [],
    )
  }
})

const AMOUNT = { type: 'integer', minimum: 1, maximum: 1e4 }
const PARAMETERS = {
  type: 'object',
  properties: {
    amount: { $ref: '#/$defs/amount' },
    lines: {
      type: 'array',
      items: { anyOf: [{ enum: ['a', 1.5] }, { type: 'null' }] },
      maxItems: 3,
    },
    note: { type: ['string', 'null'], maxLength: 2 },
  },
  required: ['amount'],
  additionalProperties: false,
  $defs: { amount: AMOUNT },
}

for (const approval of [true, () => true]) {
  test(`nobody is asked about an input that fails its JSON Schema (${typeof approval})`, async (t) => {
    const good = { amount: 10000, lines: ['a', 1.5, null], note: '茶😀' }
    const bad = [
      [{}, 'amount: is required'],
      [{ amount: '5,000' }, 'amount: must be of type "integer"'],
      [{ amount: 1.5 }, 'amount: must be of type "integer"'],
      [{ amount: 0 }, 'amount: must be at least 1'],
      [{ amount: 10001 }, 'amount: must be at most 10000'],
      [{ amount: 1, dry_run: true }, 'dry_run: is not allowed'],
      [{ amount: 1, note: 'abc' }, 'note: must have a length of at most 2'],
      [
        { amount: 1, lines: ['a', 'b'] },
        'lines.1: must be one of ["a",1.5], and no other form fits',
      ],
    ]
    const script = refunds(good, ...bad.map(([input]) => input))
    const tools = { refund: { parameters: PARAMETERS, approval, run: () => 'paid' } }
    const { shown, text } = await approveAll((await startAgent(t, { script, tools })).session)
    assert.deepEqual(shown, [good])
    assert.deepEqual(text.split('\n'), ['paid', ...bad.map(([, why]) => `Invalid input: ${why}`)])
  })
}

test('nobody is asked about an input that fails its schema, or that it would drop a part of', async (t) => {
  const input = z.object({
    order: z.number(),
    items: z.array(z.object({ id: z.number() })).optional(),
  })
  const run = t.mock.fn()
  const script = refunds(
    { order: 'x' },
    { order: 1, dry_run: true },
    { order: 1, items: [{ id: 1, keep: 2 }] },
  )
  const { session } = await startAgent(t, {
    script,
    tools: { refund: { input, approval: true, run } },
  })
  const { shown, text } = await approveAll(session)
  assert.deepEqual([shown, run.mock.callCount()], [[], 0])
  assert.match(text, /^Invalid input: order: .*\n.*dry_run: .*no such field\n.*items\.0\.keep: /)
})

test('a check that never answers fails its call, and a cancel does not wait for it', async (t) => {
  const tools = { refund: { approval: () => new Promise(() => {}), run: assert.fail } }
  const timed = await startAgent(t, { script: refunds({}), tools, limits: { tool_ms: 20 } })
  assert.match(await timed.ask('Go.'), /did not run: checking its input/)
  const reply = await (await startAgent(t, { script: refunds({}), tools })).session.send('Go.')
  for await (const { event } of reply.events()) if (event.type === 'tool.call') await reply.cancel()
  assert.equal((await reply.report()).status, 'cancelled')
})

test('a policy for a set of tools asks when it says nothing, and is refused if it reads an input', async (t) => {
  const client = {
    listTools: async () => ({ tools: [{ name: 'refund', inputSchema: {} }] }),
    callTool: async () => ({ content: [{ type: 'text', text: 'paid' }] }),
  }
  const script = refunds({ amount: 5 }, { amount: 500 })
  for (const [approval, asked] of [
    [(name) => ({ look: false })[name], 2],
    [(name) => !name.startsWith('re') || /x/.test(name), 0],
    [
      () =>
        ({ amount }) =>
          amount > 100,
      1,
    ],
  ]) {
    const { session } = await startAgent(t, { script, tools: await mcpTools(client, { approval }) })
    assert.equal((await approveAll(session)).shown.length, asked)
  }
  await assert.rejects(
    mcpTools(client, { approval: ({ amount }) => amount > 100 }),
    /reads `amount`/,
  )
  await assert.rejects(startAgent(t, { tools: { a: { run() {}, approval: null } } }), /null/)
})

test('an approver sees what a schema has wrapped in a class', async (t) => {
  class Money {
    #amount
    constructor(amount) {
      this.#amount = amount
    }
    pay = () => `paid ${this.#amount}`
  }
  const input = z.object({ amount: z.number().transform((amount) => new Money(amount)) })
  const tools = { refund: { input, approval: true, run: ({ amount }) => amount.pay() } }
  const { session } = await startAgent(t, { script: refunds({ amount: 5000 }), tools })
  assert.deepEqual(await approveAll(session), { shown: [{ amount: 5000 }], text: 'paid 5000' })
})
