// Render and event closures, which stay in the sandbox.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createGeneratedUi, createHtmlTag } from 'cairn-agent/plans/ui'
import { createRunner } from './plans.mjs'

async function mount(code, { limits, ...options } = {}) {
  const { result } = await createRunner(limits)
  const view = await result(code, { ui: { html: createHtmlTag() }, ...options })
  const ui = createGeneratedUi(view).unwrap()
  return {
    ui,
    text: () =>
      ui
        .render()
        .unwrap()
        .html.replace(/<[^>]*>/g, ''),
  }
}

const button = (handler) => `let count = 0, kept
  return () => html\`<button onclick=\${${handler}}>\${count}</button>\``

test('closures keep their state while other plans come and go', async () => {
  const views = []
  for (let i = 0; i < 40; i++) views.push(await mount(button(`() => { count += ${i} }`)))
  for (const clicks of [0, 1, 2]) {
    for (const [i, { ui, text }] of views.entries()) {
      assert.equal(text(), String(i * clicks))
      ui.runHandler('h0')
    }
  }
  for (const { ui } of views) ui.destroy()
})

test('many templates, each used many times, keep their own text', async () => {
  const ids = Array.from({ length: 40 }, (_, id) => id)
  const { text } =
    await mount(`const kinds = [${ids.map((id) => `(n) => html\`<p>${id}:\${n} </p>\``)}]
    return html\`\${[1, 2].map((n) => kinds.map((kind) => [kind(n), kind(n)]))}\``)
  const expected = [1, 2].flatMap((n) => ids.map((id) => `${id}:${n} `.repeat(2)))
  assert.equal(text(), expected.join(''))
})

test('a handler gets a copy of its event, can prevent the default and can await tools', async (t) => {
  const handler = `async (event) => {
    event.preventDefault()
    count = await tools.double(event.target.value) }`
  const { ui, text } = await mount(button(handler), { tools: { double: (n) => n * 2 } })
  const preventDefault = t.mock.fn()
  text()
  const done = ui.runHandler('h0', { target: { value: 21 }, preventDefault })
  assert.equal(preventDefault.mock.callCount(), 1)
  await done
  assert.equal(text(), '42')
})

test('what a handler returns by accident need not be data', async () => {
  const { ui, text } = await mount(button('() => (count++, (kept = [() => 1, new WeakMap()]))'))
  text()
  assert.equal(await ui.runHandler('h0'), undefined)
  assert.equal(text(), '1')
})

test('a handler that throws leaves the UI working', async () => {
  const { ui, text } = await mount(button('() => { count++; null.x }'))
  text()
  await assert.rejects(async () => ui.runHandler('h0'), /TypeError.*line 2/)
  assert.equal(text(), '1')
})

test('the handlers of replaced and failed renders are freed', async () => {
  const code = `let renders = 0
    return () => {
      const ballast = new ArrayBuffer(1e5)
      return html\`<p onclick=\${() => ballast}>\${++renders % 2 ? renders : Symbol()}</p>\`
    }`
  const { ui, text } = await mount(code, { limits: { memoryLimitBytes: 1024 * 1024 } })
  for (let renders = 1; renders < 200; renders += 2) {
    assert.equal(text(), String(renders))
    assert.throws(() => ui.render().unwrap(), /symbol/)
  }
})

test('each render and event has a budget of its own, and passing it ends the UI', async (t) => {
  t.mock.method(performance, 'now', () => 5)
  const handler = '(turns) => { for (let i = 0; i < turns; i++); count++ }'
  const { ui, text } = await mount(button(handler), { limits: { timeoutMs: 5 } })
  for (let clicks = 0; clicks < 50; clicks++) {
    assert.equal(text(), String(clicks))
    ui.runHandler('h0', 20_000)
  }
  await assert.rejects(async () => ui.runHandler('h0', Number.POSITIVE_INFINITY), /time limit/)
  assert.throws(text, /time limit/)
})

test('a handler may wait for a later click, but not for nothing', async () => {
  const handler = `async (step) => {
    if (step === 'ask') count = await new Promise((resolve) => { kept = resolve })
    else if (step === 'answer') kept(7)
    else await new Promise(() => {}) }`
  const { ui, text } = await mount(button(handler))
  text()
  const asked = ui.runHandler('h0', 'ask')
  await assert.rejects(ui.runHandler('h0', 'hang'), /nothing can settle/)
  await ui.runHandler('h0', 'answer')
  await asked
  assert.equal(text(), '7')
})

test('destroying the UI cancels a handler that waits for a tool', async (t) => {
  const started = Promise.withResolvers()
  const answer = Promise.withResolvers()
  const slow = () => {
    started.resolve()
    return answer.promise
  }
  const later = t.mock.fn()
  const { ui, text } = await mount(button('async () => tools.later(await tools.slow())'), {
    tools: { slow, later },
  })
  text()
  const done = ui.runHandler('h0')
  await started.promise
  ui.destroy()
  answer.resolve(1)
  await assert.rejects(done, /destroyed/)
  assert.throws(text, /destroyed/)
  await new Promise(setImmediate)
  assert.equal(later.mock.callCount(), 0)
})
