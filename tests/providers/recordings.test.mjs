// What llama-server and Ollama really sent, played through the runtime. See recordings/README.md.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { answer, openRoute, streamed } from './common.mjs'

const PROVIDERS = { chat: 'chat', messages: 'claude', responses: 'codex' }
const SETTINGS = {
  tools: { weather: () => 'Sunny.' },
  limits: { attempts: 1 },
  mockOptions: { foreignSignatures: true },
}

function checkUsage(session, { tokens }) {
  const { usage } = session.ofType('usage')[0]
  assert.deepEqual(
    { input: usage.input_tokens, cache_read: usage.cache_read_tokens, output: usage.output_tokens },
    tokens,
  )
}

/** The reply is taken as it is, and the mock accepts it back. */
async function checkWhole(t, provider, reply, expected) {
  const session = await openRoute(t, provider, [reply, 'Next.'], SETTINGS)
  await answer(session)
  const { call, text } = expected
  const calls = call ? [[call.name, JSON.parse(call.input)]] : []
  const pairs = (list) => list.map(({ name, input }) => [name, input])
  assert.equal(streamed(session), call ? `${text}Next.` : text)
  assert.deepEqual(pairs(session.calls), calls)
  checkUsage(session, expected)

  if (!call) await answer(session)
  const sentBack = session.mock.last.messages.find((message) => message.role === 'assistant')
  assert.deepEqual([sentBack.text, pairs(sentBack.calls)], [text, calls])
}

/** The reply is read. What the turn does next depends on a history that a recording lacks. */
async function checkCut(t, provider, reply, expected) {
  const script = (request) => (request.index === 0 ? reply : 'Next.')
  const session = await openRoute(t, provider, script, SETTINGS)
  await session.run('Go.')
  assert.equal(streamed(session).replaceAll('Next.', ''), expected.text)
  checkUsage(session, expected)
}

async function checkError(t, provider, body, { status, message }, kind) {
  const session = await openRoute(t, provider, { http: { status, body } }, SETTINGS)
  const report = await session.run('Go.')
  assert.deepEqual([report.status, report.kind], ['failed', kind])
  assert.ok(report.error.includes(message), report.error)
}

const STREAMS = { text: checkWhole, call: checkWhole, 'window-full': checkCut, overflow: checkCut }
const KINDS = { overflow: 'context', 'no-tools': 'configuration' }

for (const server of ['llama', 'ollama']) {
  const read = (file) =>
    readFileSync(new URL(`recordings/${server}/${file}`, import.meta.url), 'utf8')
  for (const [file, expected] of Object.entries(JSON.parse(read('expected.json')))) {
    const [, api, label] = file.match(/^(\w+)-(.+)\./)
    test(`${server}/${file}`, async (t) => {
      if (expected.status) return checkError(t, PROVIDERS[api], read(file), expected, KINDS[label])
      for (const chunk of ['whole', 'event', 1]) {
        await STREAMS[label](t, PROVIDERS[api], { raw: read(file), chunk }, expected)
      }
    })
  }
}
