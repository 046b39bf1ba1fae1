import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { describe, test } from 'node:test'
import { BOTTOMLESS, DEEP, ENDLESS, GREEDY } from './hostile.mjs'
import { createRunner } from './plans.mjs'

const MIB = 1024 * 1024
const { run, result, failure } = await createRunner()

/** Makes the sandbox's clock say what `now` does. */
const setClock = (t, now) => t.mock.method(performance, 'now', now)

describe('memory', async () => {
  const small = await createRunner({ memoryLimitBytes: 4 * MIB })

  for (const [name, code] of Object.entries(GREEDY)) {
    test(`the cap stops ${name}`, async () => {
      assert.match(await small.failure(code), /out of memory.*4194304 bytes/)
    })
  }

  test('a plan can use most of its memory, and no more', async () => {
    let held = 0
    const code = 'const all = []; for (;;) await tools.held(all.push(new ArrayBuffer(1 << 20)))'
    await failure(code, { tools: { held: (count) => (held = count) } })
    assert.equal(held, 15)
  })

  test('garbage does not count, even in cycles', async () => {
    const code = `for (let i = 0; i < 100; i++) { const o = { b: new ArrayBuffer(5e5) }; o.o = o }
      return 'done'`
    assert.equal(await small.result(code), 'done')
  })

  test('holes in the heap cannot grow the instance far past the cap', async (t) => {
    const module = new WebAssembly.Module(
      readFileSync(new URL(import.meta.resolve('cairn-agent/sandbox.wasm'))),
    )
    const created = t.mock.method(WebAssembly, 'Instance')
    const own = await createRunner({ module, memoryLimitBytes: 8 * MIB })
    const code = `const pins = []
      for (let size = 1024; ; size *= 2) {
        const blocks = []
        for (let held = 0; held < 4e6; held += size) {
          blocks.push(new ArrayBuffer(size))
          pins.push(new ArrayBuffer(300))
        }
      }`
    assert.match(await own.failure(code), /out of memory/)
    const { memory } = created.mock.calls[0].result.exports
    assert.ok(memory.buffer.byteLength <= 18 * MIB, `${memory.buffer.byteLength} bytes`)
  })

  test('a tool result that cannot fit fails that call', async () => {
    const tools = { big: () => 'x'.repeat(5 * MIB) }
    const message = await small.result('return tools.big().catch((e) => e.message)', { tools })
    assert.match(message, /passes the memory limit/)
  })

  test("a result is held to its own plan's limit, not to an earlier plan's", async () => {
    const tools = { big: () => 'x'.repeat(0.75 * MIB) }
    const [least, most] = await Promise.all([
      createRunner({ memoryLimitBytes: MIB / 2 }),
      createRunner(),
    ])
    assert.equal(await most.result('return (await tools.big()).length', { tools }), 0.75 * MIB)
    const message = await least.result('return tools.big().catch((e) => e.message)', { tools })
    assert.match(message, /passes the memory limit/)
  })

  test("a result whose parts repeat cannot flood the host's memory", async () => {
    const code = 'return Array(1000).fill(Array(500).fill({}))'
    assert.match(await small.failure(code), /out of memory/)
  })

  test('endless logging is cut short, not fatal', async () => {
    const levels = []
    const onEvent = ({ type, level }) => type === 'plan.console' && levels.push(level)
    await small.result(`for (let i = 0; i < 1000; i++) console.log('x'.repeat(1e4))`, { onEvent })
    assert.ok(levels.length < 200)
    assert.equal(levels.at(-1), 'warn')
  })
})

describe('time', async () => {
  const brief = await createRunner({ timeoutMs: 20 })

  for (const [name, code] of Object.entries(ENDLESS)) {
    test(`the budget stops ${name} while the clock is frozen`, async (t) => {
      setClock(t, () => 5)
      assert.match(await brief.failure(code), /time limit of 20 ms/)
    })
  }

  test('the budget stops a loop by the real clock', async () => {
    assert.match((await brief.run('for (;;);')).error, /time limit of 20 ms/)
  })

  test('a clock that moves decides, however few steps were taken', async (t) => {
    let now = 0
    setClock(t, () => (now += 3))
    const tools = { work: () => 1 }
    assert.equal(await brief.result('return tools.work()', { tools }), 1)
    const code = 'for (let i = 0; i < 10; i++) await tools.work()'
    assert.match(await brief.failure(code, { tools }), /time limit/)
  })

  test('short runs between tool calls add up while the clock is frozen', async (t) => {
    setClock(t, () => 5)
    const code = 'for (;;) { for (let i = 0; i < 4000; i++); await tools.work() }'
    assert.match(await brief.failure(code, { tools: { work: () => 1 } }), /time limit/)
  })

  test('time spent in tools is not counted', async (t) => {
    let now = 0
    setClock(t, () => now)
    const code = 'await tools.slow(); for (let i = 0; i < 1e5; i++); return tools.slow()'
    assert.equal(await brief.result(code, { tools: { slow: () => (now += 60_000) } }), 120_000)
  })

  test('a plan that is stopped starts none of the calls it had just made', async (t) => {
    setClock(t, () => 5)
    const send = t.mock.fn()
    await brief.failure('tools.send(); for (;;);', { tools: { send } })
    assert.equal(send.mock.callCount(), 0)
  })
})

describe('stack', () => {
  for (const [name, code] of Object.entries(DEEP)) {
    test(`${name} recurses 1,000 deep`, async () => {
      assert.equal(await result(code), 1000)
    })
  }

  for (const [name, code] of Object.entries(BOTTOMLESS)) {
    test(`${name} without end: a stack overflow`, async () => {
      assert.match(await failure(code), /stack overflow/)
    })
  }

  test('a plan can catch an overflow and go on, and a smaller stack is honoured', async () => {
    const code = 'let depth = 0; const f = () => f(depth++) + 1; try { f() } catch { return depth }'
    const shallow = await createRunner({ maxStackBytes: 64 * 1024 })
    const [deep, less] = [await result(code), await shallow.result(code)]
    assert.ok(less > 100 && less < deep / 4, `${less} of ${deep}`)
  })
})

describe('waiting', () => {
  test('a promise that nothing can settle fails at once', async () => {
    const tools = { work: () => 1 }
    for (const code of [
      'await new Promise(() => {})',
      'await new Promise((resolve) => { globalThis.kept = resolve })',
      'await Promise.all([tools.work(), new Promise(() => {})])',
      'return { then() {} }',
    ]) {
      assert.match(await failure(code, { tools }), /nothing can settle/)
    }
  })

  test('the error names a rejection that may be the cause', async () => {
    const code = `await new Promise(async (resolve) => {
      resolve(missing) })`
    assert.match(await failure(code), /nothing can settle.*ReferenceError.*missing.*line 2/)
  })

  test('a promise that a tool may yet settle is waited for', async () => {
    const code = 'return new Promise((resolve) => { tools.work().then(resolve) })'
    const work = () => new Promise((resolve) => setImmediate(resolve, 7))
    assert.equal(await result(code, { tools: { work } }), 7)
  })

  test('an abort ends a plan whose tool never answers', async () => {
    const controller = new AbortController()
    const hang = () => new Promise(() => controller.abort())
    const outcome = await run('await tools.hang()', { tools: { hang }, signal: controller.signal })
    assert.equal(outcome.errorCode, 'executor_aborted')
  })
})

test("errors give the name or value, and the plan's own line", async () => {
  assert.match(await failure('\n\nnull.x'), /^TypeError: .*null \(line 3\)$/)
  assert.match(await failure('let a\r\nlet = = 1'), /^SyntaxError: .* \(line 2\)$/)
  assert.match(await failure('throw { code: 42 }'), /\{"code":42\}/)
})

test('failures of every kind, repeated, harm neither a waiting plan nor the next', async () => {
  const small = await createRunner({ memoryLimitBytes: MIB })
  const gate = Promise.withResolvers()
  const waiting = small.result('const kept = [1]; kept.push(await tools.wait()); return kept', {
    tools: { wait: () => gate.promise },
  })
  for (let round = 0; round < 15; round++) {
    for (const code of [GREEDY.buffers, ...Object.values(BOTTOMLESS), '(', 'throw 1']) {
      await small.failure(code)
    }
  }
  gate.resolve(2)
  assert.deepEqual(await waiting, [1, 2])
})
