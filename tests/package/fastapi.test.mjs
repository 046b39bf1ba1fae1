// examples/fastapi, with the wheel in a new virtual environment.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { dirname, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { after, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { example } from '../support/docs.mjs'
import {
  assertRefundAfterKill,
  decide,
  EXAMPLE,
  installExample,
  readUntil,
  startShop,
  textsOf,
} from './fastapi.mjs'
import { builtWheel, makePythonProject } from './python.mjs'

const project = await makePythonProject(after)
await installExample(project, builtWheel())
const REFUND = { id: 'refund', text: 'Please refund order 7.' }
const statusOf = async (response) => (await response).status

test('a refund that is approved after a SIGKILL is paid, and its reply goes on', async (t) => {
  const events = await assertRefundAfterKill(await startShop(t, project, { MODEL: 'scripted' }))
  assert.deepEqual(textsOf(events), ['I will ask the staff.', 'Order 7, a teapot, is refunded.'])
  assert.equal(textsOf(events, 'assistant.delta').join(''), textsOf(events).join(''))
})

test("the README's commands", async (t) => {
  const { env } = await startShop(t, project, { MODEL: 'scripted' })
  const script = ['ask.sh', 'approve.sh'].map((title) => example(`${EXAMPLE}/README.md`, title))
  // A busy machine may need longer than the first command waits.
  const wait = 'until api "$MIA" /approvals | grep -q call_id; do sleep 0.1; done\n'
  const { stdout } = await promisify(execFile)('bash', ['-c', script.join(wait)], {
    cwd: project.folder,
    env: { ...env, PATH: `${dirname(project.python)}:${process.env.PATH}` },
  })
  assert.match(stdout, /Order 7, a teapot, is refunded.*"status": "completed"/s)
})

test('on a provider over HTTP', async (t) => {
  const model = scriptedModel([])
  const provider = await serve(model)
  t.after(provider.close)
  const shop = await startShop(t, project, provider.env)
  const { ada, mia } = shop
  const callThenEcho = ({ newResults }) =>
    newResults[0]?.text ?? { calls: [{ name: 'refund', input: { order: 7 } }] }

  await t.test('a message that is posted twice makes one turn', async () => {
    model.script(['Hello.'])
    const post = () => readUntil('result', ada('/messages', { id: 'twice', text: 'Hi.' }))
    const [first, second] = await Promise.all([post(), post()])
    assert.deepEqual([second, await post()], [first, first])
    assert.deepEqual([textsOf(first), model.requests.length], [['Hello.'], 1])
    assert.equal(await statusOf(ada('/messages', { id: 'twice', text: 'Bye.' })), 409)
  })

  await t.test("the model's text stays text", async () => {
    const text = 'Hej\r\n\r\nevent: result\ndata: {}\n\n\u001b[2J\u2028<b>茶</b> 🫖'
    model.script(({ prompt }) => prompt)
    assert.deepEqual(textsOf(await readUntil('result', ada('/messages', { id: 'odd', text }))), [
      text,
    ])
  })

  await t.test('a malformed request is refused', async () => {
    for (const wrong of [
      { id: 'a/b' },
      { id: '' },
      { text: '' },
      { text: 'Cut \ud83e' },
      { session: 'bob' },
    ]) {
      assert.equal(await statusOf(ada('/messages', { ...REFUND, ...wrong })), 422)
    }
    assert.equal(await statusOf(ada('/messages/twice/reply', null, { 'last-event-id': 'x' })), 422)
    assert.equal(
      await statusOf(mia('/approvals', { session: '', call_id: 'a', approved: true })),
      400,
    )
  })

  await t.test("the cause of a failure is in the server's log, not in the stream", async () => {
    model.script({ http: { kind: 'auth', message: 'Account 4711 is locked.' } })
    const events = await readUntil('result', ada('/messages', { id: 'failing', text: 'Hi.' }))
    assert.deepEqual(events.at(-1).data, { status: 'failed' })
    assert.doesNotMatch(JSON.stringify(events), /locked/)
    await shop.logged(/A turn of ada failed.*Account 4711 is locked/)
  })

  await t.test("a session is its customer's, and only staff decide, once", async () => {
    model.script(callThenEcho)
    await readUntil('approval.requested', ada('/messages', REFUND))
    const [{ session, call_id }] = await (await mia('/approvals')).json()
    const approval = { session, call_id, approved: true }
    const token = await shop.token('customer', 'bob')
    assert.equal(await statusOf(shop.client(token)('/messages/refund/reply')), 404)
    assert.equal(await statusOf(ada('/approvals')), 403)
    assert.equal(await statusOf(ada('/approvals', approval)), 403)
    for (const wrong of [
      '',
      'é',
      token.replace('bob', 'ada'),
      token.replace('customer', 'staff'),
    ]) {
      assert.equal(await statusOf(shop.client(wrong)('/messages/refund/reply')), 401)
      assert.equal(await statusOf(shop.client(wrong)('/approvals', approval)), 401)
    }

    await decide(shop, { approved: false, reason: 'It is too late.' })
    assert.equal(await statusOf(mia('/approvals', approval)), 409)
    const events = await readUntil('result', ada('/messages/refund/reply'))
    assert.match(textsOf(events).at(-1), /It is too late/)
    assert.deepEqual(shop.refunds(), [])
  })

  await t.test('an eleventh unfinished message is refused', async () => {
    const statuses = []
    for (let id = 0; id < 11; id++) {
      const response = await ada('/messages', { ...REFUND, id: `many-${id}` })
      statuses.push(response.status)
      await response.body.cancel()
    }
    assert.deepEqual(statuses, [...Array(10).fill(200), 429])
  })
})

test('at SIGTERM a running refund finishes, though a stream is open', async (t) => {
  const shop = await startShop(t, project, { MODEL: 'scripted' })
  await readUntil('approval.requested', shop.ada('/messages', REFUND))
  const open = await shop.ada('/messages/refund/reply')
  using ledger = new DatabaseSync(join(shop.cwd, 'shop.db'))
  ledger.exec('BEGIN EXCLUSIVE') // It holds the tool up.
  await decide(shop, { approved: true })

  const ended = shop.stop('SIGTERM')
  await open.text().catch(() => {})
  await shop.logged(/Waiting for application shutdown/)
  await Promise.race([ended, sleep(500)])
  ledger.exec('COMMIT')
  await ended
  assert.match(shop.log, /Application shutdown complete/)
  assert.deepEqual(shop.refunds(), [['ada', 7]])

  await shop.start()
  const events = await readUntil('result', shop.ada('/messages/refund/reply'))
  assert.equal(textsOf(events).at(-1), 'Order 7, a teapot, is refunded.')
})
