// Builds the examples of docs/generated-ui.md into pages, and uses them in Chromium.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { after, test } from 'node:test'
import { compile } from 'svelte/compiler'
import { bundlePage, launchChromium, openPage, servePages } from '../support/chromium.mjs'
import { codeBlocks, scratchFolder } from '../support/docs.mjs'

const browser = await launchChromium()
after(() => browser.close())

const svelte = {
  name: 'svelte',
  transform: (source, id) => (id.endsWith('.svelte') ? compile(source, {}).js.code : undefined),
}

const PRELUDE = "import code from './plan.js?raw'; const target = document.querySelector('#app')"
const ENTRIES = {
  'the plain DOM': undefined,
  React: `import { StrictMode } from 'react'
    import { createRoot } from 'react-dom/client'
    import { Plan } from './Plan.jsx'
    const root = createRoot(target)
    root.render(<StrictMode><Plan code={code} /></StrictMode>)
    window.unmount = () => root.unmount()`,
  Svelte: `import { mount, unmount } from 'svelte'
    import Plan from './Plan.svelte'
    const plan = mount(Plan, { target, props: { code } })
    window.unmount = () => unmount(plan)`,
}

for (const [name, entry] of Object.entries(ENTRIES)) {
  test(`the notes example works from ${name}`, async (t) => {
    const root = scratchFolder(t)
    for (const { code } of codeBlocks('docs/generated-ui.md')) {
      writeFileSync(`${root}/${code.match(/\w+\.\w+/)[0]}`, code)
    }
    const script = entry ? 'entry.jsx' : 'main.js'
    if (entry) writeFileSync(`${root}/entry.jsx`, `${PRELUDE}\n${entry}`)
    writeFileSync(
      `${root}/index.html`,
      `<div id="app"></div><script type="module" src="./${script}"></script>`,
    )
    const site = await servePages({ files: await bundlePage(root, { plugins: [svelte] }) })
    t.after(site.close)

    const { page, problems } = await openPage(t, browser, site.url)
    await page.getByLabel('Note').fill('<b>Pack</b>')
    await page.getByRole('button', { name: 'Add' }).click()
    await page.locator('li').nth(1).waitFor()
    assert.deepEqual(await page.locator('li').allTextContents(), ['Buy rope', '<b>Pack</b>'])
    assert.equal(await page.inputValue('input'), '')

    await page.getByLabel('Note').focus()
    for (const note of ['Map', 'Tent']) {
      await page.keyboard.type(`${note}\n`)
      await page.getByRole('listitem').getByText(note).waitFor()
    }
    assert.equal(await page.locator('input:focus').inputValue(), '')
    if (entry) {
      const host = await page.$('#app > div')
      await page.evaluate(() => unmount())
      assert.equal(await host.innerHTML(), '')
    }
    assert.deepEqual(problems, [])
  })
}
