// examples/extract, killed twice.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { runExample } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'

const EXAMPLE = resolve('examples/extract')

/** What a model that can read would find in the request's document. */
function readInvoice({ files, prompts }) {
  const text = files[0] ? atob(files[0].data).replace(/^\(|\) Tj T\*$/gm, '') : prompts.join('\n')
  const field = (label) => RegExp(`${label} (.*)`).exec(text)[1]
  const cents = (price) => Number(price.replace(/\D/g, ''))
  const items = Array.from(text.matchAll(/Item: (.*), (.*)/g), ([, name, price]) => ({
    name,
    cents: cents(price),
  }))
  return {
    number: field('Invoice'),
    vendor: field('From:'),
    due: field('Due:'),
    items,
    total_cents: cents(field('Total:')),
  }
}

/** Of every ten documents one needs the fallback and one a repair. Document 15 also needs a retry. */
function answer(request, invoice) {
  const n = Number(invoice.number.slice('INV-'.length))
  if (n % 10 === 0 && request.model.includes('haiku')) return { http: 'overloaded' }
  const answers = request.messages.filter(({ role }) => role === 'assistant').length
  const isWrong = n % 10 === 5 && answers < (n === 15 ? 3 : 1)
  const text = JSON.stringify({ ...invoice, total_cents: invoice.total_cents + (isWrong ? 1 : 0) })
  return { text, usage: { input: 1000, output: 100 } }
}

test('it keeps to ten requests, and repeats only those in flight', async (t) => {
  const answered = []
  const held = []
  let stop
  let open = 0
  let mostOpen = 0
  const mock = scriptedModel(async (request) => {
    const invoice = readInvoice(request)
    mostOpen = Math.max(mostOpen, ++open)
    if (answered.length >= stop.after) {
      if (held.push(request) % 10 === 0) stop.isFull.resolve()
      await stop.killed.promise
      open--
      return 'Too late.'
    }
    const reply = answer(request, invoice)
    answered.push({ key: `${invoice.number} ${request.model} ${request.messages.length}`, reply })
    await sleep(2)
    open--
    return reply
  })
  const provider = await serve(mock)
  t.after(() => provider.close())
  const cwd = temporaryFolder(t)
  const { env } = provider
  await runExample(cwd, `${EXAMPLE}/generate.ts`)

  for (const after of [45, 150]) {
    stop = { after, isFull: Promise.withResolvers(), killed: Promise.withResolvers() }
    const child = spawn(process.execPath, [`${EXAMPLE}/extract.ts`], { cwd, env, stdio: 'inherit' })
    t.after(() => child.kill('SIGKILL'))
    const exit = once(child, 'exit')
    await Promise.race([stop.isFull.promise, exit])
    await sleep(200) // An eleventh request would come now.
    child.kill('SIGKILL')
    assert.deepEqual(await exit, [null, 'SIGKILL'])
    stop.killed.resolve()
  }
  stop = { after: Number.POSITIVE_INFINITY }
  const report = await runExample(cwd, `${EXAMPLE}/extract.ts`, { env })

  assert.deepEqual([mostOpen, held.length, mock.rejections], [10, 20, []])
  assert.equal(new Set(answered.map(({ key }) => key)).size, answered.length)
  assert.ok(mock.requests.some(({ files }) => files[0]?.mimeType === 'application/pdf'))
  const invoices = JSON.parse(readFileSync(`${cwd}/invoices.json`, 'utf8'))
  assert.deepEqual(
    invoices.map(({ number }) => number),
    Array.from({ length: 200 }, (_, at) => `INV-${at + 1}`),
  )
  assert.match(report, /^200 of 200 invoices/)
  for (const model of ['claude-haiku-5-5', 'claude-sonnet-5-5']) {
    const count = answered.filter(({ key, reply }) => key.includes(model) && reply.usage).length
    const tokens = `${count * 1000} tokens in, ${count * 100} out`
    assert.match(report, RegExp(`^${model}: \\d+ documents, ${tokens}, \\$0\\.\\d*[1-9]`, 'm'))
  }

  const requests = mock.requests.length
  assert.equal(await runExample(cwd, `${EXAMPLE}/extract.ts`, { env }), report)
  assert.equal(mock.requests.length, requests)
  t.diagnostic(report)
})
