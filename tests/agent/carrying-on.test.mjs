import assert from 'node:assert/strict'
import { test } from 'node:test'
import { callThenEcho, exported, firstEvent, startAgent } from './support.mjs'

test('a retry after another turn says that its prompt is no new order', async (t) => {
  const tools = { pay: { run: () => 'Paid.' } }
  const script = [{ calls: [{ name: 'pay' }] }, 'Hello.', 'Done.']
  const { session, mock, ask } = await startAgent(t, { tools, script, limits: { steps: 1 } })
  const failed = await session.send('Pay claim A.')
  assert.equal((await failed.report()).status, 'failed')
  await ask('Hi.')
  await (await session.retry(failed.request_id)).text()
  assert.match(mock.last.texts.join(), /broke off.*repeat nothing.*Pay claim A\./s)
})

test('an imported turn runs no tool without a context, and takes one from `import` or `retry`', async (t) => {
  const payers = []
  const tools = { pay: { approval: true, run: (_, { context }) => payers.push(context.tenant) } }
  const { agent, session } = await startAgent(t, { tools, script: callThenEcho({ name: 'pay' }) })
  const reply = await session.send('Pay.', { request_id: 'pay', context: { tenant: 'acme' } })
  const { call_id } = await firstEvent(reply, 'approval.requested')
  const lines = await exported(session)

  const bare = await agent.import('bare', lines)
  await bare.approve(call_id, { approved: true })
  await bare.resume()
  assert.match((await bare.turn('pay')).report.error, /imported without its `context`/)
  await assert.rejects((await bare.retry('pay')).text(), /imported without its `context`/)
  assert.deepEqual(payers, [])
  const { request_id } = (await bare.latest()).report
  const again = await bare.retry(request_id, { context: { tenant: 'retried' } })
  await bare.approve((await firstEvent(again, 'approval.requested')).call_id, { approved: true })
  await again.text()

  const given = await agent.import('given', Buffer.from(lines), { context: { tenant: 'moved' } })
  await given.approve(call_id, { approved: true })
  await given.resume()
  assert.deepEqual(payers, ['retried', 'moved'])
  assert.doesNotMatch(await exported(given), /moved/)
  await assert.rejects(agent.import('other', lines, { contxt: 1 }), /contxt/)
  await assert.rejects(agent.import('other', lines.split('\n')), /no line feeds/)
})

test("with `same_owner`, a retry goes to the failed turn's agent", async (t) => {
  const shop = await startAgent(t, { name: 'shop', script: [{ http: 'auth' }, 'Done.'] })
  await (await shop.session.send('Go.', { request_id: 'go' })).report()
  const { session } = await startAgent(t, { name: 'manager', sql: shop.sql, drive: false })
  const { request_id } = await session.retry('go', { same_owner: true })
  await shop.agent.resume()
  assert.equal((await shop.session.turn(request_id)).report.status, 'completed')
})
