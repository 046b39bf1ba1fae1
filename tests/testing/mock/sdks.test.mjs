// The official SDKs read the mock's replies, and the mock accepts the histories they build.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import Anthropic from '@anthropic-ai/sdk'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import OpenAI from 'openai'
import { firstRequest } from '../../support/samples.mjs'

const settings = (mock) => ({
  apiKey: 'key',
  baseURL: 'https://mock.invalid/v1',
  fetch: mock.fetch,
  maxRetries: 0,
})

/** Each sends `body`, appends the reply and its calls' results to it, and gives what it read. */
const CLIENTS = {
  async claude(mock, body) {
    const client = new Anthropic({ ...settings(mock), baseURL: 'https://mock.invalid' })
    const { content, usage, stop_reason } = await client.messages.stream(body).finalMessage()
    const calls = content.filter((block) => block.type === 'tool_use')
    const results = calls.map(({ id }) => ({
      type: 'tool_result',
      tool_use_id: id,
      content: 'seen',
    }))
    body.messages.push({ role: 'assistant', content }, { role: 'user', content: results })
    return {
      text: content.find((block) => block.type === 'text')?.text,
      inputs: calls.map((call) => call.input),
      tokens: [usage.input_tokens + usage.cache_read_input_tokens, usage.output_tokens],
      cut: stop_reason === 'max_tokens',
    }
  },
  async codex(mock, body) {
    const response = await new OpenAI(settings(mock)).responses.stream(body).finalResponse()
    if (response.error) throw new Error(response.error.message)
    const calls = response.output.filter((item) => item.status === 'completed' && item.call_id)
    const results = calls.map(({ type, call_id }) => ({
      type: `${type}_output`,
      call_id,
      output: 'seen',
    }))
    body.input.push(...response.output, ...results)
    return {
      text: response.output_text,
      inputs: calls.map((call) => call.input ?? JSON.parse(call.arguments)),
      tokens: [response.usage.input_tokens, response.usage.output_tokens],
      cut: response.incomplete_details?.reason === 'max_output_tokens',
    }
  },
  async chat(mock, body) {
    const { choices, usage } = await new OpenAI(settings(mock)).chat.completions
      .stream(body)
      .finalChatCompletion()
    const [{ message, finish_reason }] = choices
    const cut = finish_reason === 'length'
    const calls = cut ? [] : (message.tool_calls ?? [])
    body.messages.push(
      message,
      ...calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: 'seen' })),
    )
    return {
      text: message.content,
      inputs: calls.map((call) => JSON.parse(call.function.arguments)),
      tokens: [usage.prompt_tokens, usage.completion_tokens],
      cut,
    }
  },
}

for (const provider of PROVIDERS) {
  describe(provider, () => {
    const send = (mock, body = firstRequest(provider)) => CLIENTS[provider](mock, body)

    test('a tool loop with interleaved thinking', async () => {
      const blocks = [
        { thinking: ['Let me ', 'see.'] },
        { text: ['Look', 'ing 😀'] },
        { redacted: true },
        { call: { name: 'look', input: { at: '漢😀' } } },
        { call: { name: 'look', raw: 'text(1)' } },
      ]
      const step = { blocks, usage: { input: 100, cacheRead: 60, output: 7 } }
      const mock = scriptedModel([step, step, 'Done.'], { key: 'key' })
      const body = firstRequest(provider)
      const inputs = [{ at: '漢😀' }, provider === 'codex' ? 'text(1)' : { code: 'text(1)' }]
      assert.deepEqual(await send(mock, body), {
        text: 'Looking 😀',
        inputs,
        tokens: [100, 7],
        cut: false,
      })
      await send(mock, body)
      assert.equal((await send(mock, body)).text, 'Done.')
      assert.equal(mock.last.results.length, 4)
      assert.ok(mock.requests.every((request) => !request.aborted))
    })

    test('a search with citations ahead of thinking', async () => {
      const page = { url: 'https://example.com/', title: 'Example' }
      const blocks = [
        { search: { query: 'cairn', results: [page] } },
        { text: 'Stones.', citations: [page] },
        { thinking: 'Hm.' },
        { call: { name: 'look' } },
      ]
      const mock = scriptedModel([{ blocks }, 'Done.'])
      const body = firstRequest(provider)
      await send(mock, body)
      assert.equal((await send(mock, body)).text, 'Done.')
    })

    test('a length stop inside a call', async () => {
      const { cut, inputs } = await send(
        scriptedModel({ calls: [{ name: 'look', input: { at: 'a long way' } }], stop: 'length' }),
      )
      assert.equal(cut, true)
      assert.notEqual(inputs[0]?.at, 'a long way')
    })

    test('an error inside the stream', async () => {
      await assert.rejects(send(scriptedModel({ text: 'Half', error: 'overloaded' })), /Overloaded/)
    })

    test('an HTTP error with headers', async () => {
      await assert.rejects(
        send(scriptedModel({ http: 'rate_limit', headers: { 'retry-after': '30' } })),
        (error) => {
          assert.deepEqual([error.status, error.headers.get('retry-after')], [429, '30'])
          return /Rate limit/.test(error.message)
        },
      )
    })
  })
}
