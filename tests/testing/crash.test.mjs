import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setImmediate as tick } from 'node:timers/promises'
import { crashAtEachStep, PROVIDERS } from 'cairn-agent/testing'
import { call, toolOf } from './support.mjs'

class Bank {
  #payments = new Map()
  receipts = new Set()

  async pay(key = crypto.randomUUID()) {
    await tick()
    this.#payments.set(key, 5)
  }

  get count() {
    return this.#payments.size
  }
}

const paysOnce = (bank) => assert.equal(bank.count, 1)
const safe = { replay: 'safe' }
const keyed = (bank) => toolOf((_input, { call_id }) => bank.pay(call_id), safe)
const keyless = (bank) => toolOf(() => bank.pay(), safe)

/** `makeTool` gives the tool `pay`, at each start. */
function sweep(makeTool, { options, ...rest } = {}) {
  return crashAtEachStep({
    prompt: 'Pay.',
    script: [call('pay'), 'Paid.'],
    world: () => new Bank(),
    agent: (bank) => ({ tools: { pay: makeTool(bank) }, ...options }),
    check: paysOnce,
    ...rest,
  })
}

for (const provider of PROVIDERS) {
  test(`${provider}: a safe tool passes, and every run ends with the script's last reply`, async () => {
    const runs = await sweep(keyed, { options: { provider } })
    assert.deepEqual(new Set(runs.map(({ report }) => report.ok.message)), new Set(['Paid.']))
    assert.ok(runs.every(({ requests }) => requests.every((each) => each.provider === provider)))
    const at = (step) => runs.find((run) => run.step === step)
    assert.equal(runs[0].step, undefined)
    assert.equal(at('before the prompt was stored').calls[0].runs, 1)
    assert.equal(at('before pay ran').calls[0].runs, 1)
    assert.equal(at('in a tool, before world.pay() is called').calls[0].runs, 2)
    assert.equal(at('after pay ran').calls[0].runs, 2)
    assert.ok(
      runs.some(({ requests }) => requests.length === 3),
      'a request was repeated',
    )
  })
}

describe('a tool that is wrongly marked safe is caught', () => {
  const caught =
    /^With a crash after pay ran; pay ran again, since it has replay: 'safe': .*2 !== 1/s

  test('with no idempotency key', async () => {
    await assert.rejects(sweep(keyless), (error) => {
      assert.match(error.message, caught)
      return error.cause instanceof assert.AssertionError
    })
  })

  test('if it remembers its calls only in memory', () => {
    const remembering = (bank) => {
      const done = new Set()
      return toolOf(async (_input, { call_id }) => {
        if (!done.has(call_id)) await bank.pay()
        done.add(call_id)
      }, safe)
    }
    return assert.rejects(sweep(remembering), { message: caught })
  })

  test('if it pays first and records that afterwards, even in a `finally`', () => {
    const recording = (bank) =>
      toolOf(async (_input, { call_id }) => {
        if (bank.receipts.has(call_id)) return
        try {
          await bank.pay()
          bank.receipts.add(call_id)
        } finally {
          bank.receipts.add(call_id)
        }
      }, safe)
    return assert.rejects(
      sweep(recording),
      /crash in a tool, before world.receipts.add\(\) is called;/,
    )
  })

  test('if it records first, and so may never pay', () => {
    const recording = (bank) =>
      toolOf(async () => {
        if (bank.receipts.done) return
        bank.receipts.done = true
        await bank.pay()
      }, safe)
    return assert.rejects(sweep(recording), /before world.pay\(\) is called;.*0 !== 1/s)
  })

  test('if it is a generator', () => {
    const reporting = (bank) =>
      toolOf(async function* () {
        yield 'Paying.'
        await bank.pay()
        yield 'Paid.'
      }, safe)
    // The commit of its progress may be the first step after the payment.
    return assert.rejects(sweep(reporting), /pay ran again.*2 !== 1/s)
  })

  test('if it is an instance of a class', () => {
    class Pay {
      #bank
      description = 'Pays.'
      constructor(bank) {
        this.#bank = bank
      }
      get replay() {
        return 'safe'
      }
      run() {
        return this.#bank.pay()
      }
    }
    return assert.rejects(
      sweep((bank) => new Pay(bank)),
      { message: caught },
    )
  })

  test('if `check` compares and does not throw', () =>
    assert.rejects(sweep(keyless, { check: (bank) => bank.count === 1 }), /`check` gave false/))
})

describe('in cells and subagents too', () => {
  const subagentScript = ({ prompts, step }) => {
    if (prompts[0] === 'Pay for me.') return [call('pay'), 'Done.'][step]
    return prompts.length + step === 1 ? call('spawn_agent', { task: 'Pay for me.' }) : 'Paid.'
  }
  const ways = {
    cell: {
      script: [call('exec', { code: 'await tools.pay({})' }), 'Paid.'],
      options: { code_mode: true },
    },
    subagent: { script: subagentScript, options: { subagents: true } },
  }
  for (const [name, way] of Object.entries(ways)) {
    test(name, async () => {
      const runs = await sweep(keyed, way)
      assert.ok(runs.every(({ report }) => report.ok.message === 'Paid.'))
      await assert.rejects(sweep(keyless, way), /pay ran again/)
    })
  }
})

test('a tool that is not marked never runs twice, and the model is told what is unknown', async () => {
  const script = [call('pay'), ({ newResults }) => (newResults[0].isError ? 'Unsure.' : 'Paid.')]
  const seen = new Set()
  const check = (bank, { calls: [{ status, runs }], report }) =>
    seen.add(`${status} ${runs} ${bank.count} ${report.ok.message}`)
  const unmarked = (bank) => toolOf(() => bank.pay())
  await sweep(unmarked, { script, check })
  assert.deepEqual([...seen].sort(), [
    'completed 1 1 Paid.',
    'unknown 0 0 Unsure.',
    'unknown 1 0 Unsure.',
    'unknown 1 1 Unsure.',
  ])
  await assert.rejects(sweep(unmarked), /before pay ran; the outcome of pay was unknown/)
})

test('each of several calls has its steps, and those in flight end before the restart', async () => {
  let running = 0
  const slow = (bank) => {
    assert.equal(running, 0)
    return toolOf(async ({ n }, { call_id }) => {
      running++
      try {
        for (let i = 0; i < n; i++) await tick()
        await bank.pay(call_id)
      } finally {
        running--
      }
    }, safe)
  }
  const calls = [1, 50].map((n) => ({ name: 'pay', input: { n } }))
  const runs = await sweep(slow, {
    script: [{ calls }, call('pay', { n: 0 }), 'Paid.'],
    check: (bank) => assert.equal(bank.count, 3),
  })
  assert.deepEqual(
    runs.map(({ step }) => step).filter((step) => step?.startsWith('after')),
    ['after pay ran', 'after pay ran (#2)', 'after pay ran (#3)'],
  )
})

test('approvals and suspended calls are answered, with the context and the session given', async () => {
  const agent = (bank) => ({
    tools: {
      ask: toolOf(),
      pay: toolOf(
        async ({ n }, { call_id, context, session }) => {
          await bank.pay(call_id)
          return `${n} for ${context.user} in ${session}`
        },
        { ...safe, approval: true },
      ),
    },
  })
  const whole = {
    agent,
    script: [call('ask'), call('pay', { n: 9 }), 'Paid.'],
    send: { context: { user: 'Åse' } },
    session: 'shop',
    approve: ({ input }) => ({ approved: true, input: { n: input.n - 1 } }),
    resolve: () => ({ output: 'Yes.' }),
  }
  for (const { calls } of await sweep(undefined, whole)) {
    assert.deepEqual(
      calls.map(({ output }) => output),
      ['Yes.', '8 for Åse in shop'],
    )
  }
  await assert.rejects(sweep(undefined, { ...whole, approve: undefined }), /pay asks .* `approve`/)
  await assert.rejects(sweep(undefined, { ...whole, resolve: undefined }), /ask has .* `resolve`/)
})

test('a frozen world, its bound methods and its data work as they are', async () => {
  const world = () => {
    const bank = new Bank()
    return Object.freeze({ api: Object.freeze({ bank }), list: [{ at: new Date(0) }], bank })
  }
  const listing = ({ api, bank, list }) => {
    const pay = api.bank.pay.bind(api.bank)
    return toolOf(async (_input, { call_id }) => {
      await pay(call_id)
      return [api.bank === bank, list.includes(list[0]), bank instanceof Bank, list]
    }, safe)
  }
  const runs = await sweep(listing, { world, check: ({ bank }) => paysOnce(bank) })
  assert.deepEqual(runs[0].calls[0].output, [true, true, true, [{ at: new Date(0).toJSON() }]])
  assert.ok(runs.some(({ step }) => step === 'in a tool, before world.bank.pay() is called'))
})

test("an application's own database and way to its model are not used", async () => {
  const unused = () => assert.fail('it was used')
  const options = { sql: { transaction: unused }, dispatch: unused, drive: false, name: 'shop' }
  assert.ok((await sweep(keyed, { options })).length > 5)
})

test('a test that could prove nothing is refused', async () => {
  const refuses = (changes, message) => assert.rejects(sweep(keyed, changes), { message })
  await refuses({ check: undefined }, /needs a function as `check`/)
  await refuses({ chek() {} }, /no option `chek`/)
  await refuses({ script: [call('pya'), 'Paid.'], check() {} }, /was refused.*no tool named/)
  await refuses({ script: [call('pay')] }, /^With no crash: .*the script has no reply/)
  await refuses({ script: undefined }, /script must be a string/)
  await refuses({ agent() {} }, /`agent` needs the options of createAgent/)
  await refuses({ options: { tool: {} } }, /tool/)

  let isFirst = true
  const once = (bank) =>
    toolOf(async () => {
      const pays = isFirst
      isFirst = false
      if (pays) await bank.pay()
    }, safe)
  await assert.rejects(sweep(once, { check() {} }), /each run must begin alike/)
})

test('a misspelt call is refused, though another tool ran', async () => {
  const script = [call('pay'), call('refnd'), 'Paid.']
  await assert.rejects(sweep(keyed, { script }), /the call of refnd was refused/)
})
