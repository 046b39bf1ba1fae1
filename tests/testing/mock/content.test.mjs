// The rules for PDFs and for structured output. Each case breaks one thing in a valid request.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { firstRequest, pdf, post } from '../../support/samples.mjs'

async function judge(provider, members) {
  const mock = scriptedModel('ok')
  await post(mock, provider, { ...firstRequest(provider), ...members })
  return mock.last
}

function withFile(provider, data, name) {
  const file = { filename: name, file_data: `data:application/pdf;base64,${data}` }
  const source = { type: 'base64', media_type: 'application/pdf', data }
  const part = {
    claude: { type: 'document', source, title: name },
    codex: { type: 'input_file', ...file },
    chat: { type: 'file', file },
  }[provider]
  return { [provider === 'codex' ? 'input' : 'messages']: [{ role: 'user', content: [part] }] }
}

function withOutput(provider, schema) {
  const [type, format] = ['json_schema', { name: 'answer', strict: true, schema }]
  return {
    claude: { output_config: { format: { type, schema } } },
    codex: { text: { format: { type, ...format } } },
    chat: { response_format: { type, json_schema: format } },
  }[provider]
}

const holding = (a, more) => ({
  type: 'object',
  properties: { a },
  required: ['a'],
  additionalProperties: false,
  ...more,
})
const string = { type: 'string' }

/** A schema, and how Anthropic and OpenAI refuse it, if they do. */
const SCHEMAS = [
  [holding(string)],
  [string, undefined, /type: "object"/],
  [holding(string, { additionalProperties: true }), /additionalProperties/, /additionalProperties/],
  [holding(string, { required: [] }), undefined, /every key/],
  [holding({ type: 'integer', minimum: 1 }), /'minimum'/],
  [holding({ type: 'array', items: string, minItems: 2 }), /minItems/],
  [holding({ oneOf: [string] }), /'oneOf'/, /'oneOf'/],
  [holding({ ...string, anyOf: [string] }), /anyOf/],
  [holding({ ...string, format: 'uri' }), undefined, /valid format/],
  [holding({}), /Empty schema/, /'type' key/],
  [holding({ type: 'array', items: { $ref: '#' } }), /Circular/],
]

for (const provider of PROVIDERS) {
  test(`${provider}: a PDF must be one, and its name is not empty`, async () => {
    const { files } = await judge(provider, withFile(provider, pdf(), 'a.pdf'))
    assert.deepEqual(files, [{ mimeType: 'application/pdf', data: pdf(), name: 'a.pdf' }])
    assert.match(
      (await judge(provider, withFile(provider, 'QUJD', 'a.pdf'))).rejection,
      /not valid/,
    )
    assert.match((await judge(provider, withFile(provider, pdf(), ''))).rejection, /title|filename/)
  })

  test(`${provider}: structured output takes only the vendor's part of JSON Schema`, async () => {
    for (const [schema, anthropic, openAi] of SCHEMAS) {
      const { rejection, output } = await judge(provider, withOutput(provider, schema))
      const refusal = provider === 'claude' ? anthropic : openAi
      if (refusal) assert.match(rejection, refusal)
      else assert.deepEqual(output, schema, rejection)
    }
  })
}
