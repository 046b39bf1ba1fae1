// The example project and the examples of docs/cloudflare.md, each as its wrangler.json describes it.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { start } from '../code/program.mjs'
import { runToEnd } from '../code/support.mjs'
import { serverEvents, until } from '../http/client.mjs'
import { codeBlocks, scratchFolder, writeExamples } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { skip, specifiedExample } from '../support/specification.mjs'
import { bundleWorker, startWorkerd } from './workerd.mjs'

async function deploy(t, project, { script, main, objects }) {
  const config = JSON.parse(readFileSync(join(project, 'wrangler.json'), 'utf8'))
  const [{ name, class_name }] = config.durable_objects.bindings
  assert.deepEqual(config.migrations[0].new_sqlite_classes, [class_name])
  const provider = await serve(scriptedModel(script))
  let workerd
  t.after(() => Promise.all([provider.close(), workerd?.stop()]))
  workerd = await startWorkerd(await bundleWorker(join(project, main ?? config.main)), {
    folder: temporaryFolder(t),
    objects: objects ?? { [name]: class_name },
    compatibilityDate: config.compatibility_date,
    workerLoaders: Object.fromEntries(
      config.worker_loaders?.map((each) => [each.binding, {}]) ?? [],
    ),
    bindings: { ...provider.env, CAIRN_TOKEN: 'local' },
  })
  return workerd
}

async function ask({ url }, prompt) {
  const response = await fetch(`${url}/sessions/first/turns`, {
    method: 'POST',
    headers: { authorization: 'Bearer local', accept: 'text/event-stream' },
    body: JSON.stringify({ prompt }),
  })
  const events = await Array.fromAsync(serverEvents(response))
  return JSON.parse(events.at(-1).data).event.ok.message
}

/** Within the checkout's own package, its name can be imported without an install. */
function copyExample(t) {
  const folder = scratchFolder(t)
  cpSync('examples/cloudflare/src', join(folder, 'src'), { recursive: true })
  for (const file of ['wrangler.json', 'tsconfig.json']) {
    cpSync(join('examples/cloudflare', file), join(folder, file))
  }
  return folder
}

test('the example keeps a note through a kill', async (t) => {
  const script = [
    { calls: [{ name: 'remember', input: { note: '4711' } }] },
    'Kept.',
    { calls: [{ name: 'recall' }] },
    (request) => request.newResults[0].text,
  ]
  const workerd = await deploy(t, copyExample(t), { script })
  assert.equal(await ask(workerd, 'Remember 4711.'), 'Kept.')
  await workerd.kill()
  await workerd.start()
  assert.equal(await ask(workerd, 'What was it?'), '["4711"]')
})

test("the adapter and the example fit Cloudflare's own types", async (t) => {
  const folder = copyExample(t)
  const fits = `
    import { type ObjectSqlStorage, SessionObject, type WorkerLoader as Loader } from 'cairn-agent/cloudflare'
    class Desk extends SessionObject<unknown, DurableObjectState> {
      settings() { return {} }
      override async alarm(_info?: AlarmInvocationInfo) {}
      async paid(id: string) { return (await this.session()).resolve(id, { output: 1 }) }
    }
    export const paid = (desks: DurableObjectNamespace<Desk>): Promise<boolean> => desks.getByName('a').paid('c')
    export const storage = (given: DurableObjectStorage): ObjectSqlStorage => given
    export const loader = (given: WorkerLoader): Loader => given
    export const object = (ours: SessionObject): DurableObject => ours`
  writeFileSync(join(folder, 'src/fits.ts'), fits)
  await promisify(execFile)('node_modules/.bin/tsc', ['-p', folder]).catch((error) =>
    assert.fail(error.stdout),
  )
})

test("the page's Worker runs a cell", async (t) => {
  const script = runToEnd('return tools.clock({})')
  const workerd = await deploy(t, writeExamples(t, 'docs/cloudflare.md'), { script })
  assert.match(await ask(workerd, 'What is the time?'), /^Script completed.*\d\d:\d\d:\d\d/s)
})

test("the page's hand dials its Worker", async (t) => {
  const page = 'docs/cloudflare.md'
  const project = writeExamples(t, page, (code) =>
    code.replace('loader: this.env.LOADER', 'hands: true'),
  )
  const script = runToEnd('return tools.bash({ command: "echo by hand" })')
  const workerd = await deploy(t, project, { script })
  const [, ...args] = codeBlocks(page)
    .find(({ language }) => language === 'sh')
    .code.replace(/wss:\/\/[^/]+/, workerd.url.replace('http', 'ws'))
    .replace('NAME', 'first')
    .trim()
    .split(' ')
  start(t, args, { env: { CAIRN_TOKEN: 'local' } })
  const headers = { authorization: 'Bearer local' }
  const hands = async () => (await fetch(`${workerd.url}/sessions/first/hands`, { headers })).json()
  await until(async () => (await hands()).hands.length > 0)
  assert.match(await ask(workerd, 'Go.'), /^Script completed.*by hand/s)
})

test("the page's desk lists an approval, and takes its webhook after a kill", async (t) => {
  const project = writeExamples(t, 'docs/cloudflare.md')
  const worker = `
    export { Desk } from './desk.mjs'
    export { Waiting } from './waiting.mjs'
    export default {
      async fetch(request, env) {
        const [binding, name, method, ...args] = await request.json()
        return Response.json(await env[binding].getByName(name)[method](...args))
      },
    }`
  writeFileSync(join(project, 'rpc.mjs'), worker)
  const answered = Promise.withResolvers()
  const script = [
    { calls: [{ name: 'refund' }] },
    ({ newResults }) => answered.resolve(newResults[0].text) ?? 'Done.',
  ]
  const objects = { SESSIONS: 'Desk', WAITING: 'Waiting' }
  const workerd = await deploy(t, project, { script, main: 'rpc.mjs', objects })
  const rpc = async (...call) =>
    (await fetch(workerd.url, { method: 'POST', body: JSON.stringify(call) })).json()
  const list = () => rpc('WAITING', 'all', 'list')

  await rpc('SESSIONS', 'ann', 'ask', 'A refund, please.', 'ann')
  const { session, call_id, tool } = await until(async () => (await list())[0])
  assert.deepEqual([session, tool], ['ann', 'refund'])
  assert.equal(await rpc('SESSIONS', session, 'approve', call_id, 'maria'), true)
  await until(async () => (await list()).length === 0)
  await workerd.kill()
  await workerd.start()
  assert.equal(await rpc('SESSIONS', session, 'paid', call_id, 'Receipt 7.'), true)
  assert.equal(await answered.promise, 'Receipt 7.')
})

test("the page's own object observes its transactions", async (t) => {
  const workerd = await deploy(t, writeExamples(t, 'docs/cloudflare.md'), { main: 'own.mjs' })
  assert.deepEqual(await (await fetch(workerd.url)).json(), [])
  await until(() => workerd.logs.some((line) => line.includes('rows_written')))
})

test("the specification's object observes its transactions", { skip }, async (t) => {
  const [imports, body] = specifiedExample('runtime.md', 'session.ts').split(/(?<=wasm'\n)/)
  const worker = `${imports}
    export class Session {
      constructor(ctx) { this.ctx = ctx }
      async fetch() {
        const { ctx } = this
        const published = ([{ event }]) => console.log('published', event.type)
        ${body}
        return Response.json(await runtime.submit('owner', { request_id: 'a', prompt: 'Hi.' }))
      }
    }
    export default { fetch: (request, env) => env.SESSIONS.getByName('only').fetch(request) }`
  const project = writeExamples(t, 'docs/cloudflare.md')
  writeFileSync(join(project, 'specified.mjs'), worker)
  const { url, logs } = await deploy(t, project, { main: 'specified.mjs' })
  assert.equal((await (await fetch(url)).json()).submitted, 'accepted')
  await until(() => /rows_written.*published queued/s.test(logs.join()))
})
