// examples/fastapi, with the wheel in a new virtual environment, against real servers.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { assertRefundAfterKill, installExample, startShop, textsOf } from '../package/fastapi.mjs'
import { builtWheel, makePythonProject } from '../package/python.mjs'
import { APIS, readStream } from './apis.mjs'
import { calling } from './hosts.mjs'
import { startProxy } from './proxy.mjs'
import { MODEL, SERVERS } from './servers.mjs'

const project = await makePythonProject(after)
let installed

for (const route of ['llama/chat', 'llama/messages', 'llama/responses', 'ollama/chat']) {
  test(`${route} python fastapi: a refund is approved after a kill`, async (t) => {
    installed ??= installExample(project, builtWheel())
    await installed
    const [name, api] = route.split('/')
    const server = await SERVERS[name]()
    t.after(() => server[Symbol.asyncDispose]())
    const { url, exchanges } = await startProxy(t, server)
    const shop = await startShop(t, project, { MODEL, ...APIS[api].env(url) })

    const events = await assertRefundAfterKill(shop, calling('refund', { order: 7 }))
    assert.deepEqual(
      exchanges.map(({ status, path }) => `${status} ${path}`),
      Array(2).fill(`200 ${APIS[api].path}`),
    )
    assert.match(exchanges[1].sent, /Order 7, a teapot, is refunded/)
    const { text } = readStream(api, exchanges[1].received)
    assert.notEqual(text.trim(), '')
    assert.equal(textsOf(events).at(-1), text)
    t.diagnostic(`The model said: ${text}`)
  })
}
