// The core projects a reply, and the HTTP layer streams it. A client must end up with the same.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { chatClient } from '../http/client.mjs'
import { serveAgent } from '../http/support.mjs'
import { randomOf } from './random.mjs'
import { call, messagesOf, startAgent } from './support.mjs'

const SEEDS = Number(process.env.SEEDS ?? 25)
const PAGES = [{ url: 'https://example.invalid/', title: 'A' }]

const TOOLS = {
  look: { run: () => ({ seen: '"it"' }) },
  fail: { run: () => Promise.reject(new Error('It broke.')) },
  count: {
    async *run() {
      yield* [1, 2, 3]
    },
  },
  refund: { approval: true, run: () => 'paid' },
  ask: { description: 'Asks the page.' },
  sign: { description: 'Asks twice.', approval: true },
}
const NAMES = Object.keys(TOOLS)

function replyOf({ pick, chance }) {
  const reply = { text: chance(0.6) ? ['Some', ' "text"\n', '山'] : undefined }
  if (chance(0.3)) reply.thinking = ['Let me', ' think.']
  if (chance(0.15)) return { ...reply, text: ['Broken', '.'], pace: 1, error: 'overloaded' }
  if (chance(0.07)) return { http: 'auth' }
  if (chance(0.2)) reply.search = { query: 'q', results: PAGES }
  if (reply.text && chance(0.2)) reply.citations = PAGES
  if (chance(0.25)) return { ...reply, text: 'Done.' }
  const nested = () => `text(await tools.${pick(NAMES)}({}).catch(String))`
  if (chance(0.3)) return { ...reply, calls: [call('exec', { code: `${nested()}; ${nested()}` })] }
  return { ...reply, calls: Array.from({ length: pick([1, 1, 2, 3]) }, () => call(pick(NAMES))) }
}

/** A suspended call may not show its approval. No chunk takes it away, and none gives it back. */
function comparable(messages) {
  const copy = JSON.parse(JSON.stringify(messages))
  for (const part of copy.flatMap(({ parts }) => parts)) {
    if (part.type === 'tool-sign' && part.approval?.approved) delete part.approval
  }
  return copy
}

const isSuspended = ({ state, providerExecuted }) =>
  state === 'input-available' && !providerExecuted

async function answerAll(chat, { chance }) {
  for (const part of chat.lastMessage.parts) {
    const { toolCallId, approval } = part
    if (part.state === 'approval-requested') {
      const reason = chance(0.5) ? 'So "be" it.' : undefined
      await chat.addToolApprovalResponse({ id: approval.id, approved: chance(0.6), reason })
    } else if (isSuspended(part)) {
      const answer = chance(0.7)
        ? { output: { n: 1 } }
        : { state: 'output-error', errorText: 'No.' }
      await chat.addToolOutput({ toolCallId, ...answer })
    }
  }
  await chat.sendMessage()
}

test('a client that follows the stream, with or without reloads, has the same messages', async (t) => {
  let random
  const script = () => replyOf(random)
  const limits = { steps: 6, attempts: 9 }
  const { agent } = await startAgent(t, { script, tools: TOOLS, code_mode: true, limits })
  const host = await serveAgent(t, agent, { show_errors: true })
  const seen = new Set()
  for (let seed = 1; seed <= SEEDS; seed++) {
    random = randomOf(seed)
    const user = randomOf(-seed)
    const id = `s${seed}`
    let chat = chatClient(host, { id })
    for (let turn = 0; turn < 2; turn++) {
      await chat.sendMessage({ text: 'Go.' })
      for (;;) {
        const messages = await messagesOf(agent.session(id))
        assert.deepEqual(comparable(chat.messages), comparable(messages), `seed ${seed}`)
        const { metadata, parts } = messages.at(-1)
        for (const { type, state = type } of parts) seen.add(state)
        seen.add(metadata.status)
        // After an error, the SDK's `sendMessage()` would send that turn's answers again.
        if (chat.error || user.chance(0.4)) chat = chatClient(host, { id, messages })
        if (metadata.status !== 'running') break
        await answerAll(chat, user)
      }
    }
  }
  const expected = 'failed source-url approval-requested input-available output-denied output-error'
  for (const each of expected.split(' ')) assert.ok(seen.has(each), each)
})
