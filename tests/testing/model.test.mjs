import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { call, toolOf } from './support.mjs'

async function ask(t, options) {
  const agent = await createAgent({ sql: new NodeSql(':memory:'), ...options })
  t.after(() => agent.close())
  return (await agent.session('s').send('Go.')).text()
}

for (const provider of PROVIDERS) {
  test(`${provider}: its settings are all that an agent needs`, async (t) => {
    const script = [call('double', { n: 4 }), ({ newResults }) => `It is ${newResults[0].text}.`]
    const { settings, requests } = scriptedModel(script, { provider, key: 'secret' })
    const tools = { double: toolOf(({ n }) => n * 2) }
    assert.equal(await ask(t, { ...settings, tools, instructions: 'Count.' }), 'It is 8.')
    assert.deepEqual(
      requests.map((request) => [request.provider, request.prompt, request.system]),
      Array(2).fill([provider, 'Go.', 'Count.']),
    )
  })
}

test("its settings take the place of an application's own way to its models", async (t) => {
  const { settings, requests } = scriptedModel([{ http: 'quota' }, 'Hello.'], { model: 'first' })
  const production = {
    provider: 'codex',
    base_url: 'https://first.invalid',
    api_key: 'a-real-key',
    fallbacks: [{ model: 'second', provider: 'chat', base_url: 'https://second.invalid' }],
    fetch: () => assert.fail('a request left the process'),
  }
  assert.equal(await ask(t, { ...production, ...settings }), 'Hello.')
  assert.deepEqual(
    requests.map(({ model }) => model),
    ['first', 'second'],
  )
  assert.doesNotMatch(JSON.stringify(requests.map(({ headers }) => headers)), /a-real-key/)
})

test('a script that runs out or throws fails the turn, and says why', async (t) => {
  await assert.rejects(ask(t, scriptedModel([]).settings), /the script has no reply/)
  const { settings } = scriptedModel(() => assert.fail('wrong prompt'))
  await assert.rejects(ask(t, settings), /wrong prompt/)
})

test('a mistake in a script or an option is refused at once, by name', () => {
  const refuses = (script, options, message) =>
    assert.throws(() => scriptedModel(script, options), { kind: 'configuration', message })
  refuses(['Hi.', { txet: 'a' }], {}, /script\[1\] has no option `txet`/)
  refuses([{ calls: [{ input: {} }] }], {}, /script\[0\]\.calls\[0\]\.name must be a string/)
  refuses([{ calls: { name: 'a' } }], {}, /calls must be a list/)
  refuses([undefined], {}, /script\[0\] must be a string, or an object/)
  refuses({ http: 'down' }, {}, /script\.http must be one of .*overloaded/)
  refuses('Hi.', { provider: 'openai' }, /provider must be one of claude, codex, chat/)
  refuses('Hi.', { modle: 'a' }, /no option `modle`/)
})
