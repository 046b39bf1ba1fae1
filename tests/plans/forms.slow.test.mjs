// What the user has typed, chosen and focused in a generated UI, as its renders come and go.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { bundlePage, launchChromium, openPage, servePages } from '../support/chromium.mjs'

const site = await servePages({ files: await bundlePage(`${import.meta.dirname}/page`) })
const browser = await launchChromium()
after(() => Promise.all([browser.close(), site.close()]))

const mountPlan = (page, code, executorId = 'quickjs-browser') =>
  page.evaluate(async (args) => mount(await load(...args)), [executorId, code])

async function show(t, code, executorId) {
  const { page } = await openPage(t, browser, site.url)
  page.setDefaultTimeout(20_000)
  await mountPlan(page, code, executorId)
  return page
}

/** Lets the oldest `tools.wait` return, and waits for the end of its action. */
async function finishAction(page) {
  await page.waitForFunction(() => waiting.length > 0)
  await page.evaluate(() => {
    log.length = 0
    waiting.shift()()
  })
  await page.waitForFunction(() => log.some((entry) => entry.startsWith('end')))
}

const notes = (form) => `let notes = [], draft = '', busy = false
  const type = (event) => { draft = event.target.value }
  async function add(event) {
    busy = true
    await tools.wait()
    notes = [...notes, event.fields.text]
    draft = ''
    busy = false
  }
  return () => html\`${form}<p>\${notes.join()}</p><em>\${draft}</em>\``

const CLEARED = {
  'a new form': '<form id="f${notes.length}" onsubmit=${add}><input name="text"></form>',
  'a new field': '<form onsubmit=${add}><input id="f${notes.length}" name="text"></form>',
  'a new value': '<form onsubmit=${add}><input name="text" value=${draft} oninput=${type}></form>',
}

for (const [way, form] of Object.entries(CLEARED)) {
  test(`the focus, and text typed while a submit runs, outlast ${way}`, async (t) => {
    const page = await show(t, notes(form))
    await page.locator('input').pressSequentially('rope\nte')
    await finishAction(page)
    assert.equal(await page.inputValue('input'), 'te')
    if (form.includes('oninput')) assert.equal(await page.textContent('em'), 'te')
    await page.keyboard.type('nt\n')
    await finishAction(page)
    await page.keyboard.type('map')
    assert.equal(await page.textContent('p'), 'rope,tent')
    assert.equal(await page.inputValue('input'), 'map')
  })
}

for (const [away, form] of Object.entries({
  disabled: '<form onsubmit=${add}><input name="text" disabled=${busy}></form>',
  removed: '${busy ? "Saving" : html`<form onsubmit=${add}><input name="text"></form>`}',
})) {
  test(`a field that is ${away} while its handler runs gets the focus back, unless it has moved`, async (t) => {
    const page = await show(t, notes(`${form}<textarea></textarea>`))
    const focused = () => page.evaluate(() => document.activeElement.localName)
    await page.locator('input').press('Enter')
    await page.waitForFunction(() => document.activeElement === document.body)
    await finishAction(page)
    assert.equal(await focused(), 'input')

    await page.keyboard.press('Enter')
    await page.click('textarea')
    await finishAction(page)
    assert.equal(await focused(), 'textarea')
  })
}

test('a field whose handler is still running keeps that handler as others appear', async (t) => {
  const page = await show(
    t,
    `let text = '', erased = 0
    const type = async (event) => { text = event.target.value.toUpperCase(); await tools.wait() }
    return () => html\`\${text && html\`<button onclick=\${() => { erased++ }}>Erase</button>\`}
      <input value=\${text} oninput=\${type}><p>\${text} \${erased}</p>\``,
  )
  await page.locator('input').pressSequentially('ab')
  assert.equal(await page.textContent('p'), 'AB 0')
})

test('a choice whose handler fails is taken back', async (t) => {
  const page = await show(
    t,
    `const fail = () => { throw new Error('not saved') }
    return html\`<div onchange=\${fail}><input type="checkbox">
      <input type="radio" name="r" value="a" checked><input type="radio" name="r" value="b">
      <select><option>x</option><option selected>y</option></select></div>\``,
  )
  await page.click('[type=checkbox]')
  await page.click('[value=b]')
  await page.selectOption('select', 'x')
  const chosen = await page.$$eval(':checked', (all) => all.map(({ value }) => value))
  assert.deepEqual(chosen, ['a', 'y'])
})

test('a select and a text area show the value that they are given', async (t) => {
  const page = await show(
    t,
    `let size = 'M'
    return () => html\`<textarea value=\${size} /><button onclick=\${() => { size = 'L' }}>Up</button>
      <select value=\${size}>\${['S', 'M', 'L'].map((each) => html\`<option>\${each}</option>\`)}</select>\``,
  )
  const values = () => page.$$eval('textarea, select', (all) => all.map(({ value }) => value))
  assert.deepEqual(await values(), ['M', 'M'])
  await page.click('button')
  assert.deepEqual(await values(), ['L', 'L'])
})

test('a second mount on an element ends the first, whose handlers no longer run', async (t) => {
  const page = await show(t, 'return html`<button onclick=${() => tools.wait()}>Pay</button>`')
  await mountPlan(page, 'return html`<button onclick=${() => {}}>Look</button>`')
  await page.evaluate(() => log.splice(0))
  await page.click('button')
  assert.deepEqual(await page.evaluate(() => log), ['start click', 'render', 'end done'])
})

test('a mistyped option is refused by name', async (t) => {
  const page = await show(t, 'return html`<p></p>`')
  const mounting = (options, callbacks) =>
    page.evaluate(
      async (args) => mount(await load('quickjs-browser', 'return html``'), ...args),
      [options, callbacks],
    )
  await assert.rejects(mounting({ purify: 1 }), /no option "purify"/)
  await assert.rejects(mounting({}, { onerror: 1 }), /no option "onerror"/)
})

for (const executorId of ['quickjs-browser', 'jailjs']) {
  test(`${executorId}: a failed render keeps what was typed, and a correction ends it`, async (t) => {
    const page = await show(
      t,
      `let text = '', sent = 0
      return () => html\`<form onsubmit=\${() => { sent++ }}><textarea></textarea>
        <input oninput=\${(event) => { text = event.target.value }}><button>Send</button></form>
        <a href="/\${text}">\${JSON.parse(text.startsWith('{') ? text : '0')} \${sent}</a>\``,
      executorId,
    )
    await page.fill('textarea', 'A long letter')
    // The first makes the closure throw, and the second gives markup that is refused.
    for (const wrong of ['{', '/']) {
      await page.locator('input').pressSequentially(`${wrong}\n`)
      assert.equal(await page.locator('button:disabled').count(), 1)
      await page.keyboard.press('Backspace')
      assert.equal(await page.locator('button:enabled').count(), 1)
    }
    assert.equal(await page.inputValue('textarea'), 'A long letter')
    await page.click('button')
    assert.equal(await page.textContent('a'), '0 1')
  })
}
