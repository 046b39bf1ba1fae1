import assert from 'node:assert/strict'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'

/** Each provider, and the Responses socket. */
export const ROUTES = [...PROVIDERS, 'socket']

/**
 * A session on one of `ROUTES` that retries without delay. The test fails if the mock refused any request, even one
 * that the core recovered from, unless `refusals` is set.
 */
export async function openRoute(t, route, script, settings = {}) {
  const { config, limits, mockOptions, refusals, ...rest } = settings
  const mock = scriptedModel(script, mockOptions)
  const session = await openSession(t, {
    provider: route === 'socket' ? 'codex' : route,
    mock,
    config: { subscription: route === 'socket', limits: { backoff_ms: 0, ...limits }, ...config },
    ...rest,
  })
  if (!refusals) t.after(() => assert.deepEqual(mock.rejections, []))
  return session
}

export const echo = (input) => JSON.stringify(input)

/** Runs a turn that must succeed, and gives its message. */
export async function answer(session, prompt = 'Go.') {
  const report = await session.run(prompt)
  assert.equal(report.status, 'completed', report.error)
  return report.ok.message
}

/** Runs a turn until `moment` resolves, and cancels it. */
export async function cancelAt(session, moment, prompt = 'Begin.') {
  const id = await session.submit(prompt)
  const finished = session.finish(id)
  await Promise.race([moment(), finished])
  await session.runtime.cancel(session.scope, id)
  return finished
}

export const streamed = (session, type = 'assistant.delta') =>
  session
    .ofType(type)
    .map((event) => event.text)
    .join('')

/** Queues a turn whose answer must fit the JSON Schema `output`, and gives its id. */
export async function submitTyped(session, output) {
  const request_id = crypto.randomUUID()
  await session.runtime.submit(session.scope, { request_id, prompt: 'Go.', metadata: {}, output })
  return request_id
}

export const runTyped = async (session, output) =>
  session.finish(await submitTyped(session, output))
