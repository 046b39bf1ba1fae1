// The examples of RemoteExecutor's specification, against a Hand behind a real WebSocket.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { Hand, RemoteRefusal } from 'cairn-agent'
import { WebSocketServer } from 'ws'
import { scratchFolder } from '../support/docs.mjs'
import { skip, specifiedExamples } from '../support/specification.mjs'
import {
  accept,
  makeHand,
  openCode,
  openWithHands,
  printed,
  sandbox,
  socketPair,
} from './support.mjs'

const PAGE = 'remote-executor.md'

/** Runs the example that contains `words`, with `given` for what it declares, and gives its `result`. */
async function runSpecified(t, words, given, result = 'undefined') {
  const { code } = specifiedExamples(PAGE).find((each) => each.code.includes(words))
  const names = `const { ${Object.keys(given)} } = globalThis.given`
  const body = code.replaceAll(/^declare .*$/gm, '').replace(/'wss:.*'/, 'url')
  const file = join(scratchFolder(t), 'example.mts')
  writeFileSync(file, `${names}\n${body}\nexport default ${result}`)
  globalThis.given = given
  return (await import(pathToFileURL(file))).default
}

async function serveHand(t) {
  const hand = new Hand(sandbox)
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 })
  server.on('connection', (socket) => hand.serve(socket))
  t.after(() => {
    for (const socket of server.clients) socket.terminate()
    server.close()
  })
  await once(server, 'listening')
  return `ws://127.0.0.1:${server.address().port}`
}

async function assertRunsCell(t, remote) {
  const session = await openCode(t, { config: { remote: true }, remote: () => remote })
  assert.equal(printed(await session.cell('return 6 * 7')), '42')
}

test('the examples of both specifications fit the declarations', { skip }, async (t) => {
  const folder = scratchFolder(t)
  const examples = [PAGE, 'runtime.md'].flatMap(specifiedExamples)
  assert.ok(examples.length > 10)
  for (const [n, { code }] of examples.entries()) writeFileSync(join(folder, `${n}.mts`), code)
  const context = `declare const ctx: { storage: import('cairn-agent/cloudflare').ObjectSqlStorage }
    declare const published: () => void
    declare module '*.wasm' { const module: WebAssembly.Module; export default module }`
  writeFileSync(join(folder, 'context.d.ts'), context)
  const compilerOptions = { module: 'nodenext', types: ['node'], skipLibCheck: true, noEmit: true }
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
  await promisify(execFile)('node_modules/.bin/tsc', ['--strict', '-p', folder]).catch((error) =>
    assert.fail(error.stdout),
  )
})

test('connect, accept and restore', { skip }, async (t) => {
  const url = await serveHand(t)
  const dial = () => new WebSocket(url)
  await assertRunsCell(t, await runSpecified(t, 'new WebSocket', { url }, 'remote'))
  await assertRunsCell(t, await runSpecified(t, 'connect(dial', { dial }, 'executor'))

  // It connects only when the example listens, or the catalog would have passed.
  const [socket, far] = socketPair()
  socket.addEventListener = (type, listener) => {
    EventTarget.prototype.addEventListener.call(socket, type, listener)
    if (type === 'close') new Hand(sandbox).serve(far)
  }
  const { catalog: stored } = await runSpecified(t, 'hand.ready()', { socket }, 'hand')
  const restored = await runSpecified(t, 'restore(', { socket, stored }, 'hand')
  socket.addEventListener('message', ({ data }) => restored.receive(data))
  await assertRunsCell(t, restored)
  await assert.rejects(runSpecified(t, 'timeout_ms: 0', { socket }), /timeout_ms must be/)
})

test('claim, refusal and closed', { skip }, async (t) => {
  const hand = accept(makeHand('laptop').dial())
  await hand.ready()
  const session = await openWithHands(t)
  session.carrier.add('connection-1', hand)
  await runSpecified(t, 'hand.claim', { hand, runtime: session.runtime })
  assert.equal(printed(await session.cell('return 6 * 7')), '42')

  const execute = await runSpecified(t, 'revoked', { hand, revoked: true }, 'execute')
  assert.throws(() => execute({ op: 'remote_send', frames: [] }, 1), RemoteRefusal)

  const log = t.mock.fn()
  await runSpecified(t, 'hand.closed', { hand, console: { log } })
  hand.disconnected()
  await hand.closed
  assert.deepEqual(log.mock.calls[0].arguments, ['hand closed:', 'runner disconnected'])
})
