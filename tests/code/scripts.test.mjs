// One rule for what a script means and when it is done, for plans and cells on every executor.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { jail, quick, run } from '../plans/support.mjs'
import { startExecutor } from './program.mjs'
import {
  EXACT,
  FAILING,
  FOREIGN,
  GIVING,
  HELPED,
  ID,
  MISTAKEN,
  PASSING,
  REFUSED,
  ROUNDED,
} from './script-cases.mjs'
import { accept, openCode, printed } from './support.mjs'

const onPlans = (executor) => async () => async (code) => {
  const inputs = []
  const handlers = {
    echo: ({ input, ok }) => inputs.push(input) && ok(input),
    fail: ({ err }) => err({ code: 'no', message: 'It failed' }),
  }
  const { result, error, events } = await run(executor, code, { handlers })
  const logs = events.flatMap(({ args }) => args?.join(' ') ?? [])
  return { inputs, error, result: [...logs, String(result)].join('\n') }
}

const tools = { echo: (input) => input, fail: () => Promise.reject(new Error('It failed')) }

const onCells = (settingsOf) => async (t) => {
  const session = await openCode(t, { tools, ...(await settingsOf?.(t)) })
  return async (code) => {
    const before = session.calls.length
    const told = await session.cell(code)
    const inputs = session.calls.slice(before).map(({ input }) => input)
    return told.startsWith('Script completed')
      ? { inputs, result: printed(told) }
      : { inputs, error: told }
  }
}

async function inProgram(t) {
  const executor = accept(await (await startExecutor(t)).dial())
  return { config: { remote: true }, remote: () => executor }
}

for (const [place, open] of [
  ['a plan on QuickJS', onPlans(quick)],
  ['a plan on JailJS', onPlans(jail)],
  ['a cell', onCells()],
  ['a cell in the program', onCells(inProgram)],
]) {
  describe(place, () => {
    test('does all its work and gives its result, however it is wrapped', async (t) => {
      const runScript = await open(t)
      for (const code of GIVING) {
        const { inputs, result, error } = await runScript(code)
        const expected = [code, [{ n: 1 }, { n: 2 }], '7', undefined]
        assert.deepEqual([code, inputs, result, error], expected)
      }
      const filled = 'const all = []; [1].forEach(async (n) => all.push(await tools.echo({ n })))'
      assert.notEqual((await runScript(`${filled}; return all`)).result.replace('[]', ''), '')
    })

    test('fails if its work is never called', async (t) => {
      const runScript = await open(t)
      for (const [code, expected] of REFUSED) {
        const { inputs, error } = await runScript(code)
        assert.match(`${error}`, expected, `${code}\n${error}`)
        assert.deepEqual(inputs, [], code)
      }
    })

    test('may have a helper that it does not use', async (t) => {
      const runScript = await open(t)
      for (const code of HELPED) {
        const { inputs, result, error } = await runScript(code)
        assert.deepEqual([code, inputs, result, error], [code, [], '6', undefined])
      }
    })

    test('fails if it forgets an await, or gives a tool a second argument', async (t) => {
      const runScript = await open(t)
      for (const [code, expected] of MISTAKEN) {
        const { inputs, error } = await runScript(code)
        assert.match(`${error}`, expected, `${code}\n${error}`)
        assert.ok(
          inputs.every((input) => input === 1),
          code,
        )
      }
    })

    test('may give a tool to map and the like', async (t) => {
      const runScript = await open(t)
      for (const code of PASSING) {
        const { inputs, error } = await runScript(code)
        assert.deepEqual([code, inputs, error], [code, [{ n: 1 }], undefined])
      }
    })

    test('can test for a tool, and is told the name of one that is missing', async (t) => {
      const runScript = await open(t)
      const { result } = await runScript(`const found = []
        for (const name of ['echo', 'ech', 'refund']) {
          if (tools[name]) found.push(name)
          found.push(typeof tools[name], !tools[name], tools[name] ? 1 : 0, (tools[name] && 1) || 0)
        }
        if (tools.refund) await tools.refund({})
        return found.join()`)
      assert.equal(result, `echo,function,false,1,1${',undefined,true,0,0'.repeat(2)}`)
      for (const code of ['await tools.refund({})', 'const { refund } = tools; await refund({})'])
        assert.match((await runScript(code)).error, /no tool (named )?"refund"/)
    })

    test('has the whole console', async (t) => {
      const runScript = await open(t)
      const { result, error } = await runScript(`const { count } = console
        console.group('Rows'); console.table('row', ['column']); console.dir(1, { depth: null })
        console.groupEnd(); console.group(); console.assert(true, 'no'); console.assert(0, 'yes')
        count(); count(); console.countReset(); count(); console.time('t'); console.timeEnd('t')
        return typeof console.other`)
      const counted = 'default: 1\ndefault: 2\ndefault: 1'
      const expected = `^Rows\nrow\n1\nAssertion failed: yes\n${counted}\nt: \\d+ms\nundefined$`
      assert.match(result ?? error, RegExp(expected))
    })

    test('fails if work that it did not await fails', async (t) => {
      const runScript = await open(t)
      for (const code of FAILING)
        assert.match(`${(await runScript(code)).error}`, /It failed/, code)
    })

    test('is told what to write in place of syntax that it lacks', async (t) => {
      const runScript = await open(t)
      for (const [line, expected] of FOREIGN) {
        const { inputs, error } = await runScript(`await tools.echo({});\r\n${line}`)
        assert.match(`${error}`, expected, `${line}\n${error}`)
        assert.deepEqual(inputs, [], line)
      }
      assert.match((await runScript('await import("node:fs")')).error, /import/)
      const thrown = await runScript('JSON.parse("{"); const a = { as: 1 }, b = a ? (1) : {}')
      assert.doesNotMatch(thrown.error, /TypeScript/)
    })

    test('keeps a long integer exact, or gives it to no tool', async (t) => {
      const runScript = await open(t)
      for (const code of EXACT) assert.equal((await runScript(code)).result, ID, code)
      for (const code of ROUNDED) {
        const { inputs, error } = await runScript(code)
        assert.match(`${error}`, RegExp(`a Number cannot hold ${ID}`), code)
        assert.ok(inputs.every((input) => 'text' in input))
      }
      const plain =
        "JSON.parse('[9007199254740991, 1000000000000000000, 1.5e300, 0.1234567890123456789]')"
      const { result } = await runScript(`return ${plain}.every((n) => typeof n === 'number')`)
      assert.equal(result, 'true')
    })
  })
}

test('a cell reads dates as V8 does', async (t) => {
  const runScript = await onCells()(t)
  const { result } = await runScript('return [Date.parse("Q3 2024"), +new Date("1/2/70 1:00 PM")]')
  assert.equal(result, '[null,133200000]')
})

describe('a cell that has returned', () => {
  const sleep = 'const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))\n'

  test('waits for the timers that hold work, and for their time', async (t) => {
    const now = () => Date.now()
    const session = await openCode(t, { tools: { now } })
    const told = await session.cell(`${sleep} const start = Date.now()
      void (async () => { for (const ms of [30, 60]) { await sleep(30); text(await tools.now() - start >= ms) } })()
      setTimeout(() => text('last'), 100)`)
    assert.deepEqual(printed(told).split('\n').sort(), ['last', 'true', 'true'])
    assert.match(await session.cell('setTimeout(() => null.x, 1)'), /^Script failed.*TypeError/s)
  })

  test('does not wait for the timeout of a race that is over', async (t) => {
    const session = await openCode(t, { tools })
    const told = await session.cell(`${sleep}
      const timeout = sleep(1e9).then(() => { throw new Error('Too late') })
      return Promise.race([tools.echo({ n: 1 }), timeout])`)
    assert.equal(printed(told), '{"n":1}')
  })
})
