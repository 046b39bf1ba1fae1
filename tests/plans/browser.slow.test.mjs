import assert from 'node:assert/strict'
import { after, describe, test } from 'node:test'
import { bundlePage, launchChromium, openPage, servePages } from '../support/chromium.mjs'

const files = await bundlePage(`${import.meta.dirname}/page`)
const serve = (policy) => servePages({ files, headers: { 'content-security-policy': policy } })
const site = await serve("default-src 'self'; script-src 'self' 'wasm-unsafe-eval'")
const browser = await launchChromium()
after(() => Promise.all([browser.close(), site.close()]))

async function show(t, executorId, code, input) {
  const { page, problems } = await openPage(t, browser, site.url)
  page.setDefaultTimeout(20_000)
  await page.evaluate(async (args) => mount(await load(...args)), [executorId, code, input])
  return { page, problems }
}

const logOf = (page) => page.evaluate(() => log.splice(0))
const shows = (page, text) => page.getByText(text, { exact: true }).waitFor()

for (const executorId of ['quickjs-browser', 'jailjs']) {
  describe(`${executorId}, under a policy that forbids eval`, () => {
    test('a form calls tools and handles input and clicks, and markup in data stays text', async (t) => {
      const markup = `<img src=x onerror="document.title='run'"><b>&amp;</b>"'`
      const code = `const data = await tools.echo(input.markup)
        let draft = '', saved = []
        const save = async (event) => { saved = [...saved, await tools.echo(event.fields.name)]; draft = '' }
        return () => html\`<p class=\${data}>\${data}</p>
          <form onsubmit=\${save}>
            <label for="name">Name</label>
            <input id="name" name="name" value=\${draft} oninput=\${(e) => { draft = e.target.value }}>
            <button disabled=\${!draft}>Save</button>
          </form>
          <button value="1" onclick=\${(e) => { saved = [e.target.value] }}><span>Reset</span></button>
          <em>Saved: \${saved.join()}</em>\``
      const { page, problems } = await show(t, executorId, code, { markup })
      assert.equal(await page.evaluate(() => canCompile), false)
      assert.equal(await page.textContent('p'), markup)
      assert.equal(await page.locator('img, b').count(), 0)
      assert.ok(await page.getByRole('button', { name: 'Save' }).isDisabled())
      await page.getByLabel('Name').pressSequentially('Zoë')
      await page.getByRole('button', { name: 'Save' }).click()
      await shows(page, 'Saved: Zoë')
      assert.equal(await page.inputValue('#name'), '')
      await page.getByText('Reset').click()
      await shows(page, 'Saved: 1')
      assert.deepEqual(problems, [])
    })

    test('a render that throws goes to onError, and so does a handler', async (t) => {
      const code = `let n = 0
        return () => { if (n === 2) throw new Error('render')
          return html\`<button onclick=\${() => { if (++n === 1) throw new Error('click') }}>Go</button>\` }`
      const { page } = await show(t, executorId, code)
      await page.click('button')
      assert.deepEqual(await logOf(page), [
        'render',
        'start click',
        'error Error: click (line 3)',
        'render',
        'end error',
      ])
      await page.click('button')
      assert.deepEqual(await logOf(page), [
        'start click',
        'error Error: render (line 2)',
        'end done',
      ])
      assert.ok(await page.isDisabled('button'))
      await page.evaluate(async (id) => mount(await load(id, 'return () => null.x')), executorId)
      assert.match((await logOf(page)).join(), /^error TypeError/)
    })
  })
}

const QUICK = 'quickjs-browser'

test('focus, caret and typed text survive renders that change the page around them', async (t) => {
  const code = `let text = ''
    return () => html\`\${text.length % 2 ? html\`<p>Odd</p>\` : ''}
      <p><input name="a" value=\${text} oninput=\${(e) => { text = e.target.value }}></p>
      <p><textarea name="b"></textarea><input type="checkbox"></p>
      <select><option>x</option><option>y</option></select>
      <details><summary>More</summary>\${text}</details>\``
  const { page } = await show(t, QUICK, code)
  await page.fill('textarea', 'kept')
  await page.check('[type=checkbox]')
  await page.selectOption('select', 'y')
  await page.click('summary')
  await page.click('[name=a]')
  await page.keyboard.type('ad')
  await page.keyboard.press('ArrowLeft')
  await page.keyboard.type('bc')
  const ime = await page.context().newCDPSession(page)
  for (const text of ['ｎ', 'に']) {
    await ime.send('Input.imeSetComposition', { text, selectionStart: 1, selectionEnd: 1 })
  }
  await ime.send('Input.insertText', { text: '荷' })
  const values = ['[name=a]', 'textarea', 'select'].map((selector) => page.inputValue(selector))
  assert.deepEqual(await Promise.all(values), ['abc荷d', 'kept', 'y'])
  assert.equal(
    await page.locator('[name=a]:focus, [type=checkbox]:checked, details[open]').count(),
    3,
  )
})

test('a slow input handler does not undo what was typed since', async (t) => {
  const code = `let text = ''
    return () => html\`<input value=\${text} oninput=\${async (e) => { await tools.wait(); text = e.target.value }}><p>\${text}</p>\``
  const { page } = await show(t, QUICK, code)
  await page.locator('input').pressSequentially('ab')
  await page.evaluate(() => waiting.shift()())
  await shows(page, 'a')
  assert.equal(await page.inputValue('input'), 'ab')
})

test('a click lands though its press causes a render, and rows keep their fields when moved', async (t) => {
  const code = `let ids = ['a', 'b', 'c'], on = false
    return () => html\`\${ids.map((id) => html\`<p id=\${id}><input onchange=\${() => { ids.reverse() }}></p>\`)}
      <input id="toggle" type="checkbox" checked=\${on} onclick=\${() => { on = !on }}>
      <button onclick=\${() => { ids = ids.filter((id) => id !== 'c'); on = false }}>Drop</button>\``
  const { page } = await show(t, QUICK, code)
  await page.check('#toggle')
  await page.locator('#a input').pressSequentially('mine')
  await page.keyboard.press('Enter')
  assert.equal(await page.locator('#a:last-of-type input:focus').count(), 1)
  await page.keyboard.type('!')
  await page.click('button')
  assert.deepEqual(
    await page.$$eval('p', (rows) => rows.map((row) => row.id + row.firstChild.value)),
    ['amine!', 'b'],
  )
  assert.equal(await page.isChecked('#toggle'), false)
})

test('what the policy accepts reaches the page, and no form leaves it', async (t) => {
  const markup = `<form><p id="title">1 &lt; 2</p><input name="action" placeholder="Total: 3" aria-label="a: b" required=""></form><table><tbody><tr><td colspan="2"><a href="/a?b=1&amp;c">a</a></td></tr></tbody></table><svg viewBox="0 0 1 1"><title>t</title><path d="M0 0" fill="url(#a)"></path></svg>`
  const { page } = await show(t, QUICK, `return html\`${markup}\``)
  assert.equal(await page.innerHTML('#app'), markup)
  await page.evaluate(() => addEventListener('submit', (event) => log.push(event.defaultPrevented)))
  await page.fill('input', 'x')
  await page.keyboard.press('Enter')
  assert.deepEqual(await logOf(page), ['render', true])
})

test('DOMPurify catches what bypasses the compiler, and without it nothing renders', async (t) => {
  const { page } = await openPage(t, browser, site.url)
  const html = '<p style="color:red" onclick="x()">a</p><img src="/x"><a href="javascript:x">b</a>'
  const mountRaw = (options) =>
    page.evaluate(
      ([html, options]) => {
        mount({ render: () => ({ isErr: () => false, value: { html } }), destroy() {} }, options)
        return document.querySelector('#app').innerHTML
      },
      [html, options],
    )
  assert.equal(await mountRaw(), '<p>a</p><a>b</a>')
  assert.equal(await mountRaw({ purifier: { isSupported: false } }), '')
  assert.match((await logOf(page)).at(-1), /DOMPurify is not supported/)
})

test('update and destroy end a running action without a render or an error', async (t) => {
  const code = 'return html`<button onclick=${() => tools.wait()}>${input.name}</button>`'
  const { page, problems } = await show(t, QUICK, code, { name: 'First' })
  await page.click('button')
  await logOf(page)
  await page.evaluate(
    async (args) => session.update(await load(...args)),
    [QUICK, code, { name: 'Second' }],
  )
  assert.deepEqual(await logOf(page), ['render', 'end error'])
  await page.getByText('Second').click()
  await logOf(page)
  await page.evaluate(() => session.destroy())
  assert.deepEqual([await logOf(page), await page.innerHTML('#app'), problems], [[], '', []])
})

test('QuickJS fails to start, and says why, under a policy that forbids WebAssembly', async (t) => {
  const strict = await serve("default-src 'self'")
  t.after(strict.close)
  const { page } = await openPage(t, browser, strict.url)
  const failure = await page.evaluate(
    (id) => load(id, '').catch((e) => `${e.code} ${e.message}`),
    QUICK,
  )
  assert.match(failure, /^executor_initialization_failed .*Content Security/i)
})

test("a plan's label or button cannot work the page's own controls", async (t) => {
  const code = `return html\`<label for="erase">Next</label><button>Send</button><input type="reset">
    <label for="own">Own</label><input id="own" type="checkbox">\``
  const { page } = await show(t, QUICK, code)
  await page.evaluate(() => {
    const form = document.body.appendChild(document.createElement('form'))
    const erase = Object.assign(document.createElement('button'), { id: 'erase', type: 'button' })
    form.append(erase, document.querySelector('#app'))
    erase.onclick = () => log.push('erased')
    form.onreset = () => log.push('reset')
    form.onsubmit = () => !log.push('submitted')
  })
  for (const each of ['[for=erase]', '#app button', '[type=reset]', '[for=own]'])
    await page.click(each)
  assert.deepEqual(await logOf(page), ['render'])
  assert.ok(await page.isChecked('#own'))
})

test('a field gives back the very text that it was shown', async (t) => {
  const texts = ['a --> b', 'x[a[1]>2]', '</title></textarea>', ' javascript:go ', '<b>{{a}}</b>']
  const lines = '\n\n  indented <b>\n'
  const code = `return html\`\${input.texts.map((text) => html\`<input value=\${text}>\`)}
    <textarea>\${input.lines}</textarea><pre>\${input.lines}</pre>\``
  const { page } = await show(t, QUICK, code, { texts, lines })
  const values = await page.$$eval('input', (fields) => fields.map(({ value }) => value))
  assert.deepEqual(
    [...values, await page.inputValue('textarea'), await page.textContent('pre')],
    [...texts, lines, lines],
  )
})
