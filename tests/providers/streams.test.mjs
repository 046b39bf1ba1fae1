// Streams with known results, through the WebAssembly build. tests/c/provider_test.c runs the same files natively.
import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { openRoute, streamed } from './common.mjs'

const FOLDERS = {
  fixtures: new URL('fixtures/', import.meta.url),
  recordings: new URL('../../../shared/streams/', import.meta.url),
}
const APIS = { anthropic: 'claude', responses: 'codex', chat: 'chat' }

const isResult = (item) => item.role === 'tool' || /_call_output$/.test(item.type)

/** What a request carries of the reply to its first message. */
function replayOf({ body }) {
  const rest = (body.input ?? body.messages).slice(1)
  const end = rest.findIndex((item) => item.role === 'user' || isResult(item))
  const reply = end < 0 ? rest : rest.slice(0, end)
  // Chat's `null` for no text goes back as the empty string.
  if (reply[0]?.content === '') reply[0].content = null
  return 'max_tokens' in body ? (reply[0]?.content ?? []) : reply
}

function checkEnding(session, report, expected) {
  if (expected.outcome === 'error') {
    assert.equal(report.status, 'failed')
    assert.ok(report.error.includes(expected.error.message), report.error)
  } else if (expected.outcome === 'refusal') {
    assert.equal(report.kind, 'policy')
    assert.ok(report.error.includes(expected.refusal), report.error)
  } else if (expected.replay.some(({ type }) => type === 'mcp_approval_request')) {
    assert.match(report.error, /asks for an approval/)
  } else {
    // The turn ends at an empty reply: this one, or the one after it.
    const isLast = session.mock.requests.length === 1 && expected.text !== ''
    assert.equal(report.kind, isLast ? undefined : 'empty', report.error)
    assert.equal(streamed(session), expected.text)
    assert.equal(streamed(session, 'reasoning.delta'), expected.reasoning)
  }
}

async function check(t, route, reply, expected) {
  const calls = expected.tool_calls.filter((call) => call.complete)
  const nameOf = (call) => call.name ?? call.kind.replace(/_call$/, '')
  const session = await openRoute(t, route, [reply, { blocks: [] }], {
    tools: Object.fromEntries(calls.map((call) => [nameOf(call), () => 'ok'])),
    limits: { attempts: 1 },
    mockOptions: { foreignSignatures: true },
  })
  checkEnding(session, await session.run('Go.'), expected)
  assert.deepEqual(
    session.calls.map(({ name, input }) => [name, input]),
    calls.map((call) => [
      nameOf(call),
      call.kind === 'custom' ? { input: call.input } : call.input,
    ]),
  )
  const usage = session.ofType('usage')[0]?.usage
  for (const field of ['input', 'cache_read', 'cache_write', 'output', 'reasoning']) {
    assert.equal(usage?.[`${field}_tokens`] ?? 0, expected.tokens?.[field] ?? 0, field)
  }
  if (session.mock.requests.length === 1) await session.run('Next.')
  assert.deepEqual(replayOf(session.mock.requests[1]), expected.replay)
  await session.runtime.dispose()
}

for (const [label, folder] of Object.entries(FOLDERS)) {
  test(label, { skip: !existsSync(folder) }, async (t) => {
    for (const [api, provider] of Object.entries(APIS)) {
      const files = readdirSync(new URL(api, folder)).filter((file) => file.endsWith('.sse'))
      assert.ok(files.length > 0)
      for (const name of files.map((file) => `${api}/${file}`)) {
        await t.test(name, async (t) => {
          const raw = readFileSync(new URL(name, folder))
          const expected = JSON.parse(
            readFileSync(new URL(name.replace(/sse$/, 'expected.json'), folder)),
          )
          for (const chunk of ['whole', 'event', 1])
            await check(t, provider, { raw, chunk }, expected)
          if (provider === 'codex') await check(t, 'socket', { raw }, expected)
        })
      }
    }
  })
}
