// Valid requests for the tests of the scripted model, built from what it sent, and sample files.
import { endpointConfig, scriptedModel } from 'cairn-agent/testing'

export const HEADERS = { 'content-type': 'application/json', 'anthropic-version': '2023-06-01' }
export const PNG = 'iVBORw0KGgo='
const PATHS = { claude: '/v1/messages', codex: '/v1/responses', chat: '/v1/chat/completions' }
const TOOL = { name: 'look', description: 'Looks.' }

export function firstRequest(provider) {
  const common = { model: endpointConfig(provider).model, stream: true }
  const prompt = { role: 'user', content: 'Hi' }
  const parameters = { type: 'object', properties: {} }
  if (provider === 'claude') {
    return {
      ...common,
      max_tokens: 4096,
      system: 'Be brief.',
      tools: [{ ...TOOL, input_schema: parameters }],
      messages: [prompt],
    }
  }
  if (provider === 'codex') {
    return {
      ...common,
      store: false,
      instructions: 'Be brief.',
      tools: [{ type: 'function', ...TOOL, parameters }],
      input: [prompt],
    }
  }
  return {
    ...common,
    stream_options: { include_usage: true },
    tools: [{ type: 'function', function: { ...TOOL, parameters } }],
    messages: [{ role: 'system', content: 'Be brief.' }, prompt],
  }
}

export function post(
  mock,
  provider,
  body = firstRequest(provider),
  { headers = HEADERS, signal } = {},
) {
  const bytes = body instanceof Uint8Array ? body : new TextEncoder().encode(JSON.stringify(body))
  return mock.dispatch(
    {
      endpoint: `https://mock.invalid${PATHS[provider]}`,
      headers: Object.entries(headers),
      body: bytes,
    },
    signal,
  )
}

export function eventsOf(text) {
  return [...text.matchAll(/^data: (\{.*)$/gm)].map((match) => JSON.parse(match[1]))
}

const CONTINUATIONS = {
  claude(body, text) {
    const { signature } = eventsOf(text).find((event) => event.delta?.signature).delta
    const calls = ['a', 'b'].map((id) => ({ type: 'tool_use', id, name: 'look', input: {} }))
    const results = ['a', 'b'].map((id) => ({
      type: 'tool_result',
      tool_use_id: id,
      content: `saw ${id}`,
    }))
    body.messages.push(
      { role: 'assistant', content: [{ type: 'thinking', thinking: 'Hm.', signature }, ...calls] },
      { role: 'user', content: results },
    )
  },
  codex(body, text) {
    const results = ['a', 'b'].map((id) => ({
      type: 'function_call_output',
      call_id: id,
      output: `saw ${id}`,
    }))
    body.input.push(...eventsOf(text).at(-1).response.output, ...results)
  },
  chat(body, text) {
    const signature = /"signature":"([^"]+)"/.exec(text)[1]
    const tool_calls = ['a', 'b'].map((id) => ({
      id,
      type: 'function',
      function: { name: 'look', arguments: '{}' },
    }))
    body.messages.push(
      {
        role: 'assistant',
        content: null,
        reasoning_details: [{ type: 'reasoning.text', text: 'Hm.', signature }],
        tool_calls,
      },
      ...['a', 'b'].map((id) => ({ role: 'tool', tool_call_id: id, content: `saw ${id}` })),
    )
  },
}

/** A prompt, a reply with signed thinking and the calls `a` and `b`, and their results. */
export async function secondRequest(provider) {
  const calls = ['a', 'b'].map((id) => ({ id, name: 'look' }))
  const mock = scriptedModel({ thinking: 'Hm.', calls }, { chatReasoning: 'reasoning_details' })
  const body = firstRequest(provider)
  CONTINUATIONS[provider](body, await (await post(mock, provider, body)).text())
  return body
}

/** A PDF in base64, with so many empty pages and so many bytes of comment. */
export function pdf({ pages = 1, padding = 0 } = {}) {
  const kids = Array.from({ length: pages }, (_, at) => `${at + 3} 0 R`).join(' ')
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Kids [${kids}] /Count ${pages} >>`,
    ...Array(pages).fill('<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] >>'),
  ]
  const body = objects.map((object, at) => `${at + 1} 0 obj\n${object}\nendobj\n`).join('')
  return btoa(`%PDF-1.4\n%${'x'.repeat(padding)}\n${body}trailer\n<< /Root 1 0 R >>\n%%EOF\n`)
}
