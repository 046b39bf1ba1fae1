// What `authorize` grants: a context, tools, and the right to answer some calls and not others.
import assert from 'node:assert/strict'
import { BIG_TOKEN, CONTEXT_SECRET, CUSTOMER_TOKEN, MANAGER_TOKEN, TOKEN } from '../app.mjs'
import { chatClient, history, outline, sessionClient } from '../client.mjs'
import { command, seen } from './sockets.mjs'
import { call } from './turns.mjs'
import { echo, eventsOfType, waiting } from './waits.mjs'

const WHO = [{ calls: [call('whoami', 'x')] }, echo]

function assertPrivate(value) {
  assert.ok(!JSON.stringify(value).includes(CONTEXT_SECRET))
}

export const accessScenarios = {
  async 'only authorize sets a context, and no response shows it'({ mock, host, session }) {
    mock.script([...WHO, ...WHO, { http: 'quota' }])
    const customer = sessionClient(host, session.name, CUSTOMER_TOKEN)
    const forged = await customer.post('/turns', { prompt: 'Who?', context: { user: 'mia' } })
    assert.deepEqual([forged.status, /no field "context"/.test(forged.body.error)], [400, true])
    const turn = { request_id: 'turn', prompt: 'Who?' }
    const accepted = await customer.post('/turns', turn)
    assert.equal((await customer.report()).ok.message, 'ada')

    const chat = chatClient(host, { id: session.name, token: CUSTOMER_TOKEN })
    await chat.sendMessage({ text: 'And here?' })
    assert.deepEqual(outline(chat.lastMessage).at(-1), ['text', 'ada'])
    await customer.submit('Fail.', 'failed')
    assertPrivate([
      accepted,
      chat.messages,
      await customer.report('failed'),
      await customer.post('/turns', { ...turn, prompt: 'Other.' }),
      await customer.post('/turns', { prompt: 7 }),
      await customer.get('/usage'),
      await session.log(),
      await history(host, session.name),
      mock.requests.map(({ body, headers }) => [body, headers]),
    ])
  },

  async "a client may narrow authorize's tools, and not widen them"({ mock, host }) {
    mock.script([{ calls: [call('broken', 'x')] }, echo, ...WHO])
    const customer = sessionClient(host, undefined, CUSTOMER_TOKEN)
    const wider = await customer.post('/turns', { prompt: 'Go.', tools: ['act', 'broken'] })
    assert.deepEqual([wider.status, /"broken"/.test(wider.body.error)], [401, true])
    await customer.post('/turns', { request_id: 'all', prompt: 'Go.', tools: null })
    assert.doesNotMatch((await customer.report('all')).ok.message, /is down/)
    await customer.post('/turns', { request_id: 'few', prompt: 'Who?', tools: ['act'] })
    assert.notEqual((await customer.report('few')).ok.message, 'ada')
  },

  async 'a retry has the context and the tools of whoever asks'({ mock, host, session }) {
    mock.script([{ http: 'quota' }, { calls: [call('whoami', 'x'), call('broken', 'x')] }, echo])
    await session.submit('Who?')
    assert.equal((await session.report()).status, 'failed')
    const customer = sessionClient(host, session.name, CUSTOMER_TOKEN)
    const { request_id } = (await customer.post('/turns/turn/retry')).body
    const { message } = (await session.report(request_id)).ok
    assert.match(message, /^ada,/)
    assert.doesNotMatch(message, /is down/)
    assert.equal((await customer.post('/turns/turn/retry')).body.request_id, request_id)
    assert.equal((await session.post(`/turns/${request_id}/retry`)).status, 409)
    assert.equal((await session.post('/turns/none/retry')).status, 404)
    assert.equal((await session.post('/turns/turn/retry', { context: 1 })).status, 400)
  },

  async 'a customer answers their own tool, and a stranger learns nothing'({
    mock,
    host,
    session,
  }) {
    mock.script([{ calls: [call('confirm', 'x'), call('gated', 'x')] }, 'Done.'])
    await session.submit('Go.')
    const [confirm, gated] = await waiting(session, 'approvals', 2)
    const approve = (token, { call_id }) =>
      sessionClient(host, session.name, token).post(`/approvals/${call_id}`, { approved: true })
    assert.deepEqual(await approve('wrong', gated), await approve('wrong', { call_id: 'none' }))
    assert.equal((await approve(CUSTOMER_TOKEN, gated)).status, 401)
    assert.equal((await approve(CUSTOMER_TOKEN, confirm)).status, 200)
    assert.equal((await approve(MANAGER_TOKEN, gated)).status, 200)
    assert.equal((await session.report()).ok.message, 'Done.')
  },
}

export function listScenarios(canList) {
  const list = (host, token, query = '') =>
    fetch(`${host.url}/api/approvals${query}`, { headers: { authorization: `Bearer ${token}` } })
  const scenario = async ({ mock, host, session }) => {
    assert.equal((await list(host, CUSTOMER_TOKEN)).status, 401)
    if (!canList) {
      const response = await list(host, TOKEN)
      assert.deepEqual([response.status, (await response.json()).kind], [501, 'unsupported'])
      return
    }
    mock.script([{ calls: [call('gated', 'x')] }])
    await session.submit('Go.')
    const [{ call_id }] = await waiting(session, 'approvals')
    const { approvals } = await (await list(host, TOKEN)).json()
    assert.deepEqual(
      approvals.map((each) => [each.session, each.call_id]),
      [[session.name, call_id]],
    )
    assert.equal((await list(host, TOKEN, '?after=7')).status, 400)
    await session.post('/turns/turn/cancel')
  }
  return { 'approvals are listed across sessions, or the route says that they cannot be': scenario }
}

export const socketAccessScenarios = {
  async "a socket's turns have its context, which no frame shows"({ mock, session }) {
    for (const token of [CUSTOMER_TOKEN, BIG_TOKEN]) {
      mock.script(WHO)
      const after = (await session.log()).at(-1)?.seq ?? 0
      const socket = await session.socket(`/socket?after=${after}`, token)
      const submit = (more) => command(socket, { type: 'submit', prompt: 'Who?', ...more })
      assert.equal((await submit({ context: 1 })).status, 400)
      assert.equal((await submit({ tools: ['broken'] })).status, 401)
      await submit()
      assert.equal((await seen(socket, 'result')).event.ok.message, 'ada')
      assertPrivate(socket.frames)
      socket.close()
    }
  },

  async 'a socket answers no call that authorize would refuse'({ mock, session }) {
    const calls = [
      call('confirm', 'x'),
      call('gated', 'dear'),
      call('locate', 'x'),
      call('pay', 'x'),
    ]
    mock.script([{ calls }, 'Done.'])
    const [customer, manager, owner] = await Promise.all(
      [CUSTOMER_TOKEN, MANAGER_TOKEN, TOKEN].map((token) => session.socket('/socket', token)),
    )
    await session.submit('Go.')
    const open = [
      ...(await waiting(session, 'approvals', 2)),
      ...(await waiting(session, 'suspended', 2)),
    ]
    const answer = async (socket, name, frame) => {
      const { call_id } = open.find(({ tool }) => tool === name)
      return (await command(socket, { ...frame, call_id })).status
    }
    const yes = { type: 'approve', approved: true, by: 'a client' }
    const output = { type: 'resolve', output: 'x' }
    assert.equal(await answer(customer, 'gated', yes), 401)
    assert.equal(await answer(manager, 'gated', yes), 401)
    assert.equal(await answer(customer, 'pay', output), 401)
    assert.equal(await answer(customer, 'confirm', yes), 200)
    assert.equal(await answer(customer, 'locate', output), 200)
    assert.equal(await answer(owner, 'gated', yes), 200)
    assert.equal(await answer(owner, 'pay', output), 200)
    await session.report()
    const answers = await eventsOfType(session, 'approval.resolved')
    assert.deepEqual(
      answers.map(({ by }) => by),
      ['ada', 'a client'],
    )
    for (const socket of [customer, manager, owner]) socket.close()
  },
}
