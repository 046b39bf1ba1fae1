// What a customer can do on a server that copies docs/http.md or examples/node.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { startAgent } from '../agent/support.mjs'
import { codeBlocks, writeExamples } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { TOKEN } from './app.mjs'
import { chatClient, outline, sessionClient, until } from './client.mjs'
import { answerAll, sendAutomaticallyWhen } from './scenarios/chat.mjs'
import { serveAgent } from './support.mjs'

function script({ prompt, step }) {
  if (prompt !== 'Refund me.') return 'You are welcome.'
  return step === 0 ? { calls: [{ name: 'refund', input: { order: 7 } }] } : 'Refunded.'
}

/** `name` is the customer's session, `token` theirs, and `others` sessions that are not theirs. */
async function assertOnlyStaffApprove(host, { name, token, others }) {
  const customer = sessionClient(host, name, token)
  const staff = sessionClient(host, name)
  const chat = chatClient(host, { id: name, token, sendAutomaticallyWhen })
  const asking = chat.sendMessage({ text: 'Refund me.' })
  await until(() => outline(chat.lastMessage)[0]?.[1] === 'approval-requested')
  await Promise.all([chat.stop(), asking])
  const [{ request_id, approvals }] = (await customer.get('/turns')).body.turns
  const [{ call_id }] = approvals

  await answerAll(chat, () => true)
  await until(() => chat.error || outline(chat.lastMessage).length > 1)
  assert.match(chat.error?.message ?? 'it was refunded', /not authorized/)
  assert.equal((await customer.post(`/approvals/${call_id}`, { approved: true })).status, 401)
  const socket = await customer.socket('/socket')
  socket.send(JSON.stringify({ type: 'approve', call_id, approved: true }))
  assert.equal((await until(() => socket.frames.find(({ type }) => type === 'reply'))).status, 401)
  socket.close()
  assert.equal((await customer.get('/hands/mine')).status, 401)
  for (const other of others) {
    assert.equal((await sessionClient(host, other, token).get('/events')).status, 401, other)
  }

  // Writing on does not take the question away from the staff.
  const later = chatClient(host, { id: name, token })
  const thanking = later.sendMessage({ text: 'Thanks.' })
  await until(() => later.lastMessage?.role === 'assistant')
  assert.deepEqual((await staff.get(`/turns/${request_id}`)).body.approvals, approvals)
  assert.equal((await staff.post(`/approvals/${call_id}`, { approved: true })).status, 200)
  assert.equal((await customer.report(request_id)).ok.message, 'Refunded.')
  await thanking
  assert.deepEqual(outline(later.lastMessage), [['text', 'You are welcome.']])
}

test("under the manual's authorize, only staff approve", async (t) => {
  const folder = writeExamples(t, 'docs/http.md')
  const users = [
    ['customer', { id: 1 }],
    [TOKEN, { id: 2, isStaff: true }],
  ]
  const source = `export const findUser = (token) => new Map(${JSON.stringify(users)}).get(token)`
  writeFileSync(`${folder}/users.mjs`, source)
  const { authorize } = await import(`${folder}/access.mjs`)
  const parameters = { type: 'object', properties: { order: { type: 'number' } } }
  const refund = { description: 'Refunds.', parameters, approval: true, run: () => 'done' }
  const { agent } = await startAgent(t, { script, tools: { refund } })
  const host = await serveAgent(t, agent, { authorize })
  await assertOnlyStaffApprove(host, { name: '1:trip', token: 'customer', others: ['12:trip'] })
})

test('in examples/node, only staff approve', async (t) => {
  const provider = await serve(scriptedModel(script))
  t.after(provider.close)
  const DATABASE = `${temporaryFolder(t)}/agent.db`
  const env = { ...provider.env, PATH: process.env.PATH, CAIRN_TOKEN: TOKEN, PORT: 0, DATABASE }
  const child = spawn(process.execPath, ['examples/node/server.mjs'], { env })
  t.after(() => child.kill('SIGKILL') && once(child, 'exit'))
  const [url] = /http\S+/.exec(await once(child.stdout, 'data'))

  const [login] = /^ADA=.*$/m.exec(codeBlocks('examples/node/README.md')[0].code)
  const token = String(execFileSync('sh', ['-c', `${login}; printf %s "$ADA"`], { env }))
  await assertOnlyStaffApprove({ url }, { name: 'ada', token, others: ['adam'] })
})
