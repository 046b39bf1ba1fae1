// What the vendors refuse of a request's settings and tools, and the options that stand for an account.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { eventsOf, firstRequest, HEADERS, post } from '../../support/samples.mjs'

/** Gives the error for a first request with `fields` changed, or undefined if it is accepted. */
async function errorFor(provider, fields, options) {
  const body = { ...firstRequest(provider), ...fields }
  const response = await post(scriptedModel('ok', options), provider, body)
  if (response.ok) return undefined
  assert.equal(response.status, 400)
  return (await response.json()).error
}

const TOOLS = {
  claude: (input_schema) => ({ name: 'look', input_schema }),
  codex: (parameters) => ({ type: 'function', name: 'look', parameters }),
  chat: (parameters) => ({ type: 'function', function: { name: 'look', parameters } }),
}
const object = (properties, rest) => ({ type: 'object', properties, ...rest })
const array = (rest) => object({ list: { type: 'array', ...rest } })

// [name, schema, Anthropic's refusal, OpenAI's refusal]
const SCHEMAS = [
  ['a root without a type', { $ref: '#/$defs/a' }, /Field required/, /type: "None"/],
  ...['anyOf', 'oneOf', 'allOf'].map((union) => [
    `${union} at the root`,
    object({}, { [union]: [object({})] }),
    /at the top level/,
    /at the top level/,
  ]),
  ['not at the root', object({}, { not: { required: ['a'] } }), undefined, /at the top level/],
  ['a nested union', object({ a: { anyOf: [{ type: 'object' }, { type: 'null' }] } })],
  ['a root without properties', { type: 'object' }, undefined, /missing properties/],
  ['an array without items', array(), undefined, /\('properties', 'list'\), array schema/],
  ['only prefixItems', array({ prefixItems: [{}] }), undefined, /missing items/],
  ['an array of anything', array({ items: {} })],
  ['a draft-07 tuple', array({ items: [{ type: 'number' }] }), /2020-12/, /is not of type/],
  ['a boolean bound', object({ a: { minimum: 0, exclusiveMinimum: true } }), /2020-12/],
  ['an odd property name', object({ $filter: {} }), /Property keys/],
  ['an odd nested name', object({ a: object({ $filter: {} }) })],
  ['properties named like keywords', object({ anyOf: {}, items: {}, type: {} })],
]

for (const provider of PROVIDERS) {
  describe(`${provider} schemas`, () => {
    for (const [name, schema, anthropic, openai] of SCHEMAS) {
      const pattern = provider === 'claude' ? anthropic : openai
      test(`${pattern ? 'refuses' : 'accepts'} ${name}`, async () => {
        const error = await errorFor(provider, { tools: [TOOLS[provider](schema)] })
        if (pattern) assert.match(error.message, pattern)
        else assert.equal(error, undefined)
      })
    }
  })
}

const OLD = { model: 'gpt-4.1' }
const HAIKU = { model: 'claude-haiku-4-5' }
const BUDGET = { ...HAIKU, thinking: { type: 'enabled', budget_tokens: 1024 } }
const SUMMARY = { reasoning: { summary: 'auto' } }
const named = (name) => ({ type: 'function', function: { name } })

// [fields, message, param, options]
const REFUSED = {
  claude: [
    [{ ...BUDGET, temperature: 0 }, /only be set to 1/],
    [{ ...HAIKU, thinking: { type: 'disabled', display: 'omitted' } }, /disabled\.display/],
    [{ ...BUDGET, tool_choice: { type: 'any' } }, /Thinking may not be enabled/],
    [{ ...HAIKU, tool_choice: { type: 'tool', name: 'x' } }, /not found in provided tools/],
    [{ tools: undefined, tool_choice: { type: 'none' } }, /while providing tools/],
    [{ tool_choice: 'auto' }, /tool_choice\.type/],
    [{}, /4096 > 1000, which is the maximum/, undefined, { outputLimit: 1000 }],
    [{}, /\+ 4096 > 4096/, undefined, { contextWindow: 4096, reserveOutput: true }],
    [
      { thinking: { type: 'adaptive', display: 'omitted' } },
      /^thinking\.adaptive\.display: Extra/,
      undefined,
      { unknownFields: ['display'] },
    ],
  ],
  codex: [
    [{ ...OLD, include: ['reasoning.encrypted_content'] }, /^Encrypted content/, 'include'],
    [{ ...OLD, reasoning: { effort: 'low' } }, /not supported/, 'reasoning.effort'],
    [{ ...OLD, tools: [{ type: 'custom', name: 'run' }] }, /'custom'/, 'tools'],
    [{ temperature: 0 }, /not supported/, 'temperature'],
    [{ max_output_tokens: 15 }, />= 16/, 'max_output_tokens'],
    [{ max_output_tokens: 99 }, /<= 98/, 'max_output_tokens', { outputLimit: 98 }],
    [SUMMARY, /must be verified/, 'reasoning.summary', { unverified: true }],
    [{ tools: [], tool_choice: 'required' }, /must be specified with/, 'tool_choice'],
    [{ tool_choice: { type: 'function', name: 'x' } }, /not found/, 'tool_choice'],
    [{ tool_choice: { type: 'custom', name: 'look' } }, /not found/, 'tool_choice'],
    [{ tool_choice: 'any' }, /Supported values/, 'tool_choice'],
    [{}, /Unknown parameter/, 'store', { unknownFields: ['store'] }],
  ],
  chat: [
    [{ ...OLD, reasoning_effort: 'low' }, /Unrecognized request argument/, null],
    [{ ...OLD, max_completion_tokens: 32_769 }, /at most 32768/, 'max_tokens'],
    [{ model: 'gpt-4o-mini', max_tokens: 16_385 }, /at most 16384/, 'max_tokens'],
    [{ model: 'deepseek-chat', max_tokens: 9000 }, /\[1, 8192\]/, null, { outputLimit: 8192 }],
    [{ model: 'gpt-5.5', temperature: 0 }, /Only the default/, 'temperature'],
    [{ tools: undefined, tool_choice: 'none' }, /only allowed when/, 'tool_choice'],
    [{ tool_choice: named('x') }, /not found/, 'tool_choice'],
  ],
}

const ACCEPTED = {
  claude: [
    { ...HAIKU, temperature: 0, tool_choice: { type: 'tool', name: 'look' } },
    { model: 'claude-opus-4-6', thinking: { type: 'adaptive' }, tool_choice: { type: 'any' } },
  ],
  codex: [
    SUMMARY,
    { ...OLD, temperature: 0, tool_choice: { type: 'function', name: 'look' } },
    { model: 'gpt-5.5', reasoning: { effort: 'none' }, temperature: 0 },
  ],
  chat: [{ ...OLD, max_tokens: 32_768, temperature: 0, tool_choice: named('look') }],
}

for (const provider of PROVIDERS) {
  describe(`${provider} settings`, () => {
    for (const [fields, pattern, param, options] of REFUSED[provider]) {
      test(`refuses ${JSON.stringify({ ...fields, ...options })}`, async () => {
        const error = await errorFor(provider, fields, options)
        assert.match(error.message, pattern)
        assert.equal(error.param, param)
      })
    }
    for (const fields of ACCEPTED[provider]) {
      test(`accepts ${JSON.stringify(fields)}`, async () => {
        assert.equal(await errorFor(provider, fields), undefined)
      })
    }
  })
}

test('a key of several workspaces must name one', async () => {
  const options = { workspace: 'wrkspc_1' }
  assert.match(
    (await errorFor('claude', {}, options)).message,
    /anthropic-workspace-id is required/,
  )
  const headers = { ...HEADERS, 'anthropic-workspace-id': 'wrkspc_1' }
  assert.ok((await post(scriptedModel('ok', options), 'claude', undefined, { headers })).ok)
})

describe('tools that the provider runs', () => {
  const page = { url: 'https://example.com/', title: 'Example' }
  const reply = { search: { query: 'cairn', results: [page] }, text: 'Stones.', citations: [page] }
  const CASES = {
    claude: [
      { type: 'web_search_20250305', name: 'web_search' },
      /server_tool_use.*input_json_delta.*web_search_tool_result.*citations_delta/s,
    ],
    codex: [{ type: 'web_search' }, /web_search_call.*output_text\.annotation\.added/s],
  }
  for (const [provider, [tool, pattern]] of Object.entries(CASES)) {
    test(`${provider} takes one, runs it and cites its pages`, async () => {
      const mock = scriptedModel(reply)
      const response = await post(mock, provider, { ...firstRequest(provider), tools: [tool] })
      assert.match(await response.text(), pattern)
      assert.deepEqual([mock.last.tools, mock.last.providerTools], [[], [tool]])
    })
  }

  test('chat gives only the citations', async () => {
    const events = eventsOf(await (await post(scriptedModel(reply), 'chat')).text())
    assert.deepEqual(
      events.flatMap((event) => event.choices[0]?.delta.annotations ?? []),
      [{ type: 'url_citation', url_citation: { ...page, start_index: 0, end_index: 7 } }],
    )
  })
})
