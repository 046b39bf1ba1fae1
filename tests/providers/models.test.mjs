// The model table, as requests show it.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { answer, openRoute } from './common.mjs'

/** The output limit of a first request, which is sent only to a model that the table has. */
async function outputLimit(t, provider, config, prompt) {
  const session = await openRoute(t, provider, 'Hi.', { config, mockOptions: { strict: false } })
  await answer(session, prompt)
  await session.runtime.dispose()
  return session.mock.last.maxOutput
}

function sdkModels(file, type) {
  const source = readFileSync(new URL(`../../node_modules/${file}`, import.meta.url), 'utf8')
  const [union] = new RegExp(`export type ${type} =[^;]+;`).exec(source)
  return Array.from(union.matchAll(/'([^']+)'/g), ([, id]) => id)
}

test('the table has every model that the official SDKs name', async (t) => {
  const ids = [
    ...sdkModels('@anthropic-ai/sdk/resources/messages/messages.d.ts', 'Model'),
    ...sdkModels('openai/resources/shared.d.ts', 'ChatModel'),
    ...sdkModels('openai/resources/shared.d.ts', 'ResponsesModel'),
  ]
  assert.ok(ids.length > 100)
  const limits = { output_tokens: 5_000_000 }
  for (const model of ids)
    assert.ok((await outputLimit(t, 'chat', { model, limits })) < 1_100_000, model)
  assert.equal(await outputLimit(t, 'chat', { model: 'gpt-oss:20b', limits }), 5_000_000)
})

test('a model is known by the ids that clouds and gateways give it', async (t) => {
  for (const [model, expected] of [
    ['claude-opus-5-6', 128_000],
    ['claude-sonnet-5-6', 128_000],
    ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', 64_000],
    ['anthropic.claude-opus-4-6-v1', 128_000],
    [
      'arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-haiku-4-5-20251001-v1:0',
      64_000,
    ],
    ['claude-opus-4-1@20250805', 32_000],
    ['anthropic/claude-haiku-4.5:beta', 64_000],
    ['gpt-4.1', 32_768],
    ['ft:gpt-4o-mini-2024-07-18:team::abc', 16_384],
  ]) {
    const config = { model, limits: { output_tokens: 500_000 } }
    assert.equal(await outputLimit(t, 'chat', config), expected, model)
  }
})

test('a history that fits a large window is not summarised', async (t) => {
  for (const model of ['claude-opus-5-6', 'gpt-4.1', 'eu.anthropic.claude-sonnet-5-6']) {
    const session = await openRoute(t, 'chat', 'Hi.', { config: { model } })
    for (let turn = 0; turn < 2; turn++) await answer(session, 'word '.repeat(160_000))
    assert.deepEqual(session.ofType('context.rewritten'), [], model)
  }
})

test('no more is asked for than the window has left', async (t) => {
  const limit = await outputLimit(t, 'claude', { context_window: 8192 }, 'word '.repeat(2000))
  assert.ok(limit > 4000 && limit <= 8192 - 2500, `${limit}`)
})

test('an output limit that is given is sent, and one that is not follows the effort', async (t) => {
  for (const provider of ['codex', 'chat']) {
    assert.equal(await outputLimit(t, provider, { model: 'local' }), undefined)
    const config = { model: 'local', limits: { output_tokens: 32_000 } }
    assert.equal(await outputLimit(t, provider, config), 32_000)
  }
  const limits = []
  for (const thinking of ['low', 'high', 'max'])
    limits.push(await outputLimit(t, 'claude', { thinking }))
  assert.deepEqual(limits, [32_000, 64_000, 128_000])
})
