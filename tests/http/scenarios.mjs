// One suite for the HTTP API on every platform.
//
//   httpScenarios({ start, sockets: true })
//
// `start(t, env)` serves app.mjs with `env` as its environment, until the test `t` ends. It gives
// `{url, restart}`. `restart()` kills the host without warning, starts another on the same storage, and
// updates `url`. With `sockets`, WebSockets are tested too, and the agent must have `hands: true` if
// `env.HANDS` is set. With `lists`, the platform can list approvals across sessions.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { assertMatchesHistory, chatClient, sessionClient } from './client.mjs'
import { accessScenarios, listScenarios, socketAccessScenarios } from './scenarios/access.mjs'
import { chatScenarios } from './scenarios/chat.mjs'
import { chatEditScenarios } from './scenarios/chat-edits.mjs'
import { chatWaitScenarios } from './scenarios/chat-waits.mjs'
import { crashScenarios } from './scenarios/crashes.mjs'
import { errorScenarios, socketErrorScenarios } from './scenarios/errors.mjs'
import { handScenarios, socketScenarios } from './scenarios/sockets.mjs'
import { FALLBACK, fallbackScenarios, turnOptionScenarios } from './scenarios/turn-options.mjs'
import { turnScenarios } from './scenarios/turns.mjs'
import { waitScenarios } from './scenarios/waits.mjs'

/** Records each tool call. One whose label is `hang` is answered only by its `finish()`. */
async function serveEffects(t) {
  const effects = []
  const server = createServer(async (request, response) => {
    const effect = await json(request)
    effects.push(effect)
    const finish = () => response.end(`did ${effect.input.label}`)
    if (effect.input.label === 'hang') Object.defineProperty(effect, 'finish', { value: finish })
    else finish()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  return { effects, url: `http://127.0.0.1:${server.address().port}` }
}

async function runScenarios(t, start, scenarios, env) {
  const mock = scriptedModel([])
  const provider = await serve(mock)
  t.after(() => provider.close())
  const { effects, url } = await serveEffects(t)
  const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = provider.env
  const host = await start(t, { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, EFFECTS_URL: url, ...env })

  for (const [name, scenario] of Object.entries(scenarios)) {
    await t.test(name, async (t) => {
      mock.requests.length = effects.length = 0
      host.chats = new Set()
      await scenario({ t, host, mock, effects, session: sessionClient(host) })
      for (const id of [...host.chats]) {
        const replayed = chatClient(host, { id })
        await replayed.resumeStream()
        await assertMatchesHistory(host, replayed, { isWhole: false })
      }
      t.assert.deepEqual(mock.rejections.splice(0), [])
    })
  }
}

export function httpScenarios({ start, sockets = false, lists = false }) {
  const scenarios = { ...turnScenarios, ...crashScenarios, ...chatScenarios, ...errorScenarios }
  if (sockets) Object.assign(scenarios, socketScenarios, socketErrorScenarios)
  test('the HTTP API', (t) => runScenarios(t, start, scenarios))

  const shared = {
    ...listScenarios(lists),
    ...accessScenarios,
    ...turnOptionScenarios,
    ...waitScenarios,
    ...chatWaitScenarios,
    ...chatEditScenarios,
  }
  if (sockets) Object.assign(shared, socketAccessScenarios)
  test('several users', (t) => runScenarios(t, start, shared))
  test('fallbacks', (t) => runScenarios(t, start, fallbackScenarios, { FALLBACK }))
  if (sockets) test('hands', (t) => runScenarios(t, start, handScenarios, { HANDS: '1' }))
}
