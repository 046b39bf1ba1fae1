// PDFs and text files, in prompts, steers and results.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { PNG, pdf } from '../support/samples.mjs'
import { answer, openRoute, ROUTES } from './common.mjs'

const PDF = 'application/pdf'
const invoice = { mimeType: PDF, data: pdf(), name: 'Rechnung "März".pdf' }
const part = (file) => ({ type: 'file', ...file })
const ask = (file, text = 'What is the total?') => [part(file), { type: 'text', text }]
const fileOf = (bytes, mimeType, name) => ({
  mimeType,
  data: Buffer.from(bytes).toString('base64'),
  name,
})
const reading = (request) => (request.calls.length === 0 ? { calls: [{ name: 'read' }] } : 'Read.')
const giving = (...content) => ({ read: () => ({ content }) })
const summarising = (reply) => (request) =>
  /Write a summary/.test(request.system) ? 'Gist.' : reply

for (const route of ROUTES) {
  test(`${route}: a PDF goes with a prompt, a steer and a result`, async (t) => {
    const steered = { mimeType: PDF, data: pdf({ pages: 2 }) }
    const resource = { uri: 'https://x.test/a/report?id=1', mimeType: PDF, blob: pdf({ pages: 3 }) }
    const held = gate()
    const script = [{ calls: [{ name: 'read' }], hold: { gate: held } }, 'Read.']
    const tools = giving({ type: 'resource', resource })
    const session = await openRoute(t, route, script, { tools })
    const finished = session.finish(await session.submit(ask(invoice), 'one'))
    await held.reached
    await session.runtime.steer('steer', [part(steered)])
    held.release()
    assert.equal((await finished).ok.message, 'Read.')
    assert.deepEqual(session.mock.last.files, [
      invoice,
      { mimeType: PDF, data: resource.blob, name: route === 'claude' ? 'report' : 'report.pdf' },
      { ...steered, name: 'document.pdf' },
    ])
  })
}

for (const route of PROVIDERS) {
  test(`${route}: a failed result keeps its PDF`, async (t) => {
    const tools = { read: () => ({ content: [part(invoice)], isError: true }) }
    const session = await openRoute(t, route, reading, { tools })
    await answer(session)
    assert.deepEqual(session.mock.last.files, [invoice])
  })

  test(`${route}: a PDF outlives a reload, an export and a change of provider`, async (t) => {
    const first = await openRoute(t, route, { thinking: 'Hm.', text: 'Ten.' })
    await answer(first, ask(invoice))
    const sql = new NodeSql(':memory:')
    const importer = await first.reopen({ sql, scope: 'other' })
    await importer.runtime.import('test', (await first.runtime.export('test')).lines)
    for (const provider of PROVIDERS) {
      await answer(await first.reopen({ sql, provider }), 'And the date?')
      assert.deepEqual(first.mock.last.files, [invoice])
    }
  })

  for (const mockOptions of [{ noFiles: true }, { server: 'ollama' }, { server: 'llama.cpp' }]) {
    const settings = { mockOptions, config: { model: 'local' }, refusals: true }
    const label = `${route} ${JSON.stringify(mockOptions)}`

    test(`${label}: a question about a PDF fails at once, and the session goes on`, async (t) => {
      const session = await openRoute(t, route, 'Fine.', settings)
      await answer(session, 'Remember this.')
      const report = await session.run(ask(invoice))
      assert.deepEqual([report.status, report.kind], ['failed', 'invalid'])
      assert.equal(session.mock.requests.length, 2)
      await answer(session, 'Never mind.')
      assert.deepEqual(session.mock.last.prompts, ['Remember this.', 'Never mind.'])
    })

    test(`${label}: a tool's PDF is set aside, and all are told`, async (t) => {
      const tools = giving({ type: 'text', text: 'Found.' }, part(invoice))
      const session = await openRoute(t, route, reading, { ...settings, tools })
      assert.equal(await answer(session), 'Read.')
      assert.match(session.mock.last.results[0].text, /Found\.\s*\[Set aside.*Rechnung "März"/)
      assert.match(session.ofType('context.rewritten')[0].detail, /the latest images and PDFs/)
    })
  }
}

test('a summary keeps the last PDFs that fit, and names the others', async (t) => {
  const config = { context_window: 40_000 }
  const session = await openRoute(t, 'claude', summarising('word '.repeat(4000)), { config })
  await answer(session, ask({ mimeType: PDF, data: pdf({ pages: 7 }), name: 'long.pdf' }))
  await answer(session, ask(invoice))
  while (session.ofType('context.rewritten').length === 0) await answer(session, 'More.')
  await answer(await session.reopen(), 'And the date?')
  const { files, prompts } = session.mock.last
  assert.deepEqual(files, [invoice])
  assert.match(prompts[0], /Gist\.\s+\[Set aside, and no longer readable: long\.pdf\./)
  const summary = session.mock.requests.find(({ system }) => system)
  assert.match(summary.prompt, /\(a PDF, long\.pdf\)/)
})

test('a PDF takes room by its pages, not by its bytes', async (t) => {
  for (const [shape, fits] of [
    [{ pages: 2, padding: 3_000_000 }, true],
    [{ pages: 40 }, false],
  ]) {
    const tools = giving(part({ mimeType: PDF, data: pdf(shape) }))
    const config = { context_window: 40_000 }
    const session = await openRoute(t, 'claude', reading, { tools, config })
    await answer(session)
    assert.equal(session.mock.last.files.length, fits ? 1 : 0)
  }
})

test('a large PDF is stored once, and is not held to the limit on images', async (t) => {
  const data = pdf({ padding: 6 << 20 })
  const tools = giving(part({ mimeType: PDF, data }))
  const session = await openRoute(t, 'claude', reading, { tools })
  await answer(session, ask({ mimeType: PDF, data }))
  assert.ok(session.mock.last.files.every((file) => file.data === data))
  assert.equal(session.mock.last.files.length, 2)
  const query = 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size'
  const [[[bytes]]] = await session.sql.transaction('log', 'size', [[query]])
  assert.ok(bytes < data.length * 1.2, `${bytes} bytes`)
})

const TEXT = 'naïve;"€5"\r\n'
const utf16 = (text) => Buffer.from(text, 'utf16le')

test('a text file is sent as text under its name, whatever its encoding', async (t) => {
  const session = await openRoute(t, 'chat', 'Seen.')
  for (const [bytes, mimeType, text = TEXT] of [
    [TEXT, 'text/csv'],
    [`\ufeff${TEXT}`, 'Text/CSV; charset="ISO-8859-1"'],
    [TEXT, 'application/vnd.ms-excel'],
    [TEXT, 'application/ld+json; charset=utf-8'],
    [TEXT, 'application/xml'],
    [TEXT, ''],
    [utf16(`\ufeff${TEXT}😀語`), 'text/plain', `${TEXT}😀語`],
    [utf16(`\ufeff${TEXT}`).swap16(), 'text/markdown'],
    [utf16(TEXT).swap16(), 'text/plain;charset=UTF-16BE'],
    [
      Buffer.from('na\xefve \x80 \x81\x9f', 'latin1'),
      'text/csv; charset=windows-1252',
      'naïve € \x81Ÿ',
    ],
    ['GIF89a is a format.', 'text/plain', 'GIF89a is a format.'],
    ['', 'text/plain', ''],
  ]) {
    await answer(session, [part(fileOf(bytes, mimeType, 'a"\n.csv'))])
    assert.equal(session.mock.last.prompt, `<file name="a\\"\\n.csv">\n${text}\n</file>`, mimeType)
  }
})

test('an image or a PDF is known by its bytes', async (t) => {
  const session = await openRoute(t, 'claude', 'Seen.')
  const unknown = { ...invoice, mimeType: 'application/octet-stream' }
  await answer(session, [part({ mimeType: 'image/png', data: PNG }), part(unknown)])
  assert.deepEqual(session.mock.last.images, [{ mimeType: 'image/png', data: PNG }])
  assert.deepEqual(session.mock.last.files, [invoice])
})

const BAD = [
  [fileOf('<html>Not found', PDF, 'a.pdf'), /a\.pdf: its `data` is not a PDF/],
  [{ mimeType: PDF, data: `data:${PDF};base64,${pdf()}` }, /`data` is not base64/],
  [{ mimeType: 'text/plain', data: 5 }, /`data` is not base64/],
  [fileOf('PK', 'application/zip', 'a.zip'), /a\.zip: its `mimeType` is neither/],
  [fileOf([0x61, 0xe9, 0x61], 'text/plain', 'a.txt'), /a\.txt: its `data` is not text/],
  [fileOf([0x61, 0, 1], 'application/octet-stream'), /`data` is not text/],
  [fileOf(utf16('\ufeffa\ud83db'), 'text/plain'), /`data` is not text/],
  [fileOf(utf16('\ufeffa\ude00'), 'text/plain'), /`data` is not text/],
  [fileOf([0xff, 0xfe, 0x61], 'text/plain'), /`data` is not text/],
]

test('a prompt with a bad file is refused by name', async (t) => {
  const session = await openRoute(t, 'claude', [])
  for (const [file, message] of [
    ...BAD,
    [{ mimeType: PDF, data: pdf({ padding: 15 << 20 }) }, /over 20 MiB/],
    [{ ...invoice, name: 5 }, /`name`/],
    [{ ...invoice, filename: 'a.pdf' }, /filename/],
    [{ data: invoice.data }, /`mimeType`/],
  ]) {
    await assert.rejects(session.submit(ask(file)), { kind: 'invalid', message })
  }
})

test('in a result a bad file becomes a note, and a long text is clipped', async (t) => {
  const resource = { uri: 'file:///a.csv', mimeType: 'text/csv', blob: btoa('a,b') }
  const tools = giving(
    ...BAD.map(([file]) => part(file)),
    { type: 'resource', resource },
    part(fileOf(`${'x'.repeat(200_000)}end`, 'text/plain')),
  )
  const session = await openRoute(t, 'claude', reading, { tools })
  await answer(session)
  const { text } = session.mock.last.results[0]
  for (const [at, [, message]] of BAD.entries()) assert.match(text.split('\n')[at], message)
  assert.match(
    text,
    /<file name="a.csv">\na,b\n<\/file>\n<file>\nx+\n.*omitted.*\nx+end\n<\/file>$/,
  )
})
