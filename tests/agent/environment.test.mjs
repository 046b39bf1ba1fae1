// The program and createAgent each choose a service from the environment. One table binds both.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { test } from 'node:test'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { setUp } from '../program/support.mjs'

/** In a URL, `~` stands for the test's server. Every case names a URL, so no default is dialled. */
const anthropic = { ANTHROPIC_API_KEY: 'a-key', ANTHROPIC_BASE_URL: '~/a' }
const openai = { OPENAI_API_KEY: 'o-key', OPENAI_BASE_URL: '~/o' }
const gateway = { AI_GATEWAY_API_KEY: 'g-key', AI_GATEWAY_BASE_URL: '~/g' }
const token = { ANTHROPIC_AUTH_TOKEN: 'token', ANTHROPIC_BASE_URL: '~/a' }
const azure = { AZURE_OPENAI_API_KEY: 'z-key', AZURE_OPENAI_ENDPOINT: '~/z/' }
const withUrl = (url) => ({ ...anthropic, ANTHROPIC_BASE_URL: url })

/** The environment, the provider that is asked for, the request or the refusal, and a model. */
const CASES = [
  [{ ...anthropic, ...openai, ...gateway }, undefined, '/a/v1/messages a-key'],
  [{ ...anthropic, ...openai, ...gateway }, 'codex', '/o/v1/responses Bearer o-key'],
  [{ ...anthropic, ...openai }, 'chat', '/o/v1/chat/completions Bearer o-key'],
  [{ ...openai, ...gateway }, undefined, '/g/v1/messages Bearer g-key'],
  [{ ...anthropic, ...gateway }, 'codex', '/g/v1/responses Bearer g-key'],
  [{ ...anthropic, ...openai, ANTHROPIC_API_KEY: ' ' }, undefined, '/o/v1/responses Bearer o-key'],
  [{ OPENAI_BASE_URL: '~/v1beta/openai' }, undefined, '/v1beta/openai/chat/completions none'],
  [{ ...openai, OPENAI_BASE_URL: '~/v1/\r' }, undefined, '/v1/responses Bearer o-key'],
  [{ ...anthropic, ANTHROPIC_API_KEY: ' a-key\r\n' }, undefined, '/a/v1/messages a-key'],
  ...['~', '~/', '~/v1', ' ~/v1/\r'].map((url) => [withUrl(url), undefined, '/v1/messages a-key']),
  [withUrl('~/v2/anthropic'), undefined, '/v2/anthropic/v1/messages a-key'],
  [withUrl('~/v1/messages'), undefined, '/v1/messages a-key'],
  [withUrl('~/?version=1'), undefined, '/v1/messages?version=1 a-key'],

  [{ ...anthropic, ...openai }, undefined, '/o/v1/responses Bearer o-key', 'gpt-6.1-sol'],
  [{ ...anthropic, ...openai }, undefined, '/o/v1/responses Bearer o-key', 'o3'],
  [{ ...anthropic, ...openai }, undefined, '/a/v1/messages a-key', 'claude-opus-5-5'],
  [anthropic, undefined, '/a/v1/messages a-key', 'gpt-6.1-sol'],
  [openai, undefined, '/o/v1/responses Bearer o-key', 'claude-opus-5-5'],

  [{ ...token }, undefined, '/a/v1/messages Bearer token'],
  [{ ...token, ...anthropic }, undefined, '/a/v1/messages a-key'],
  [{ ...anthropic, ANTHROPIC_WORKSPACE_ID: 'w' }, undefined, '/a/v1/messages a-key w'],
  [
    {
      ...anthropic,
      ANTHROPIC_CUSTOM_HEADERS: 'X-Api-Key: other\r\n\r\nAnthropic-Workspace-Id:w:1\r\n',
    },
    undefined,
    '/a/v1/messages other w:1',
  ],
  [{ ...openai, OPENAI_ORG_ID: 'org' }, undefined, '/o/v1/responses Bearer o-key org'],
  [azure, undefined, '/z/openai/v1/responses api-key=z-key'],
  [
    { ...azure, OPENAI_API_VERSION: '1' },
    undefined,
    '/z/openai/responses?api-version=1 api-key=z-key',
  ],
  [
    { ...azure, AZURE_OPENAI_ENDPOINT: '~/openai/v1/' },
    undefined,
    '/openai/v1/responses api-key=z-key',
  ],
  [
    { ...azure, AZURE_OPENAI_ENDPOINT: '~/?api-version=2' },
    undefined,
    '/openai/responses?api-version=2 api-key=z-key',
  ],
  [
    { ...azure, AZURE_OPENAI_ENDPOINT: '~/openai/deployments/d/chat/completions?api-version=2' },
    'chat',
    '/openai/deployments/d/chat/completions?api-version=2 api-key=z-key',
  ],
  [{ ...azure, OPENAI_BASE_URL: '~/o' }, undefined, '/o/v1/chat/completions none'],
  [
    {
      OPENAI_BASE_URL: '~/openai/deployments/d?api-version=1',
      OPENAI_CUSTOM_HEADERS: 'api-key: z-key',
    },
    undefined,
    '/openai/deployments/d/chat/completions?api-version=1 api-key=z-key',
  ],

  [
    { ANTHROPIC_BASE_URL: '~' },
    undefined,
    /no API key: set ANTHROPIC_API_KEY, OPENAI_API_KEY or AI_/,
  ],
  [{ ...gateway, ANTHROPIC_BASE_URL: '~' }, undefined, /no API key: set ANTHROPIC_API_KEY/],
  [{ ...anthropic, OPENAI_BASE_URL: '~' }, 'codex', /no API key: set OPENAI_API_KEY/],
  [{ ...anthropic, ANTHROPIC_API_KEY: 'a\r\nb: c' }, undefined, /ANTHROPIC_API_KEY holds a space/],
  [withUrl('nothing'), undefined, /ANTHROPIC_BASE_URL must be a URL that begins with https/],
  [withUrl('~#top'), undefined, /ANTHROPIC_BASE_URL must not hold a fragment/],
  [{ ...anthropic, ANTHROPIC_CUSTOM_HEADERS: 'x-team=a' }, undefined, /must be "Name: value"/],
  [{ ...anthropic, ANTHROPIC_CUSTOM_HEADERS: 'Host: a' }, undefined, /host cannot be set/],
  [withUrl('http://me:secret@127.0.0.1:0'), undefined, /must not hold a user name or password/],
  [anthropic, 'other', /unknown provider "other": use claude, codex or chat/],
]

/** Each runs a turn, and gives the error that it ends with. */
const HOSTS = {
  async 'the program'(t) {
    const { cairn, server } = await setUp(t)
    const unset = Object.fromEntries(Object.keys(server.env).map((name) => [name, undefined]))
    return async (env, provider, model) => {
      const flags = ['--model', model, ...(provider ? ['--provider', provider] : [])]
      return (await cairn(['run', ...flags, 'Hi.'], { env: { ...unset, ...env } })).stderr
    }
  },
  createAgent: (t) => async (env, provider, model) => {
    try {
      const agent = await createAgent({
        sql: new NodeSql(':memory:'),
        model,
        env,
        provider,
      })
      t.after(() => agent.close())
      return await (await agent.session('test').send('Hi.')).text()
    } catch (error) {
      return error.message
    }
  },
}

for (const [name, prepare] of Object.entries(HOSTS)) {
  test(`${name} chooses the provider, its URL and its key from the environment`, async (t) => {
    const requests = []
    const server = createServer(({ url, headers }, response) => {
      const azureKey = headers['api-key'] && `api-key=${headers['api-key']}`
      const more = [azureKey, headers['anthropic-workspace-id'], headers['openai-organization']]
      const sent = [headers['x-api-key'], headers.authorization, ...more].filter(Boolean)
      requests.push(`${url} ${sent.join(' ') || 'none'}`)
      response.writeHead(401).end()
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    t.after(() => server.close())
    const origin = `http://127.0.0.1:${server.address().port}`

    const run = await prepare(t)
    for (const [variables, provider, expected, model = 'small'] of CASES) {
      const env = JSON.parse(JSON.stringify(variables).replaceAll('~', origin))
      const error = await run(env, provider, model)
      if (expected instanceof RegExp) assert.match(error, expected)
      assert.deepEqual(requests.splice(0), expected instanceof RegExp ? [] : [expected], error)
    }
  })
}
