import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'
import { begin, call } from './common.mjs'

const spawn = (task) => call('spawn_agent', { task })
const idsIn = ({ results }) =>
  [...new Set(results.map(({ text }) => text.match(/a\d+/)?.[0]))].filter(Boolean)
const open = (t, script, { limits, ...settings } = {}) =>
  openSession(t, { script, config: { subagents: true, limits }, ...settings })

/** One script for each session, chosen by its first prompt. Entries go by the number of replies so far. */
const scripts = (byPrompt) => (request) => {
  const entries = byPrompt[request.prompts[0]]
  const entry = entries[request.messages.filter(({ role }) => role === 'assistant').length]
  return typeof entry === 'function' ? entry(request) : entry
}

for (const provider of PROVIDERS) {
  test(`${provider}: subagents run apart, and the root sees their events and replies`, async (t) => {
    const script = scripts({
      'Go.': [
        { calls: [spawn('Left.'), spawn('Right.')] },
        (request) => ({ calls: [call('wait_agent', { agent_ids: idsIn(request) })] }),
        ({ results }) =>
          JSON.parse(results.at(-1).text)
            .agents.map((a) => a.message)
            .join('+'),
      ],
      'Left.': ['L'],
      'Right.': ['R'],
    })
    const session = await open(t, script, { provider })
    const report = await session.run('Go.', 'root')
    assert.equal(report.ok.message, 'L+R')
    assert.deepEqual(
      session
        .ofType('agent.result')
        .map(({ ok }) => ok.message)
        .sort(),
      ['L', 'R'],
    )
    assert.ok(session.events.every(({ request_id }) => request_id === 'root'))
    const spent = session.ofType('usage').reduce((sum, { usage }) => sum + usage.input_tokens, 0)
    assert.equal(report.ok.usage.input_tokens, spent)
  })
}

test('a turn does not end before it has heard from its subagents', async (t) => {
  const held = gate()
  const session = await open(
    t,
    scripts({
      'Go.': [{ calls: [spawn('Slow.')] }, 'Started.', ({ prompt }) => prompt],
      'Slow.': [{ text: 'Found it.', hold: { gate: held } }],
    }),
  )
  const { drive } = await begin(session)
  await session.waitFor('assistant.message')
  held.release()
  assert.match(
    (await drive).finished.report.ok.message,
    /"status":"completed","message":"Found it\."/,
  )
})

test('an idle subagent keeps its context across turns and restarts, until it is closed', async (t) => {
  const first = await open(
    t,
    scripts({
      'Go.': [
        { calls: [spawn('Count.')] },
        (request) => ({ calls: [call('wait_agent', { agent_ids: idsIn(request) })] }),
        'Done.',
        (request) => ({
          calls: [
            call('send_agent_message', { agent_id: idsIn(request)[0], message: 'Again.' }),
            call('wait_agent', { agent_ids: idsIn(request) }),
          ],
        }),
        (request) => ({
          calls: [
            call('list_agents'),
            call('close_agent', { agent_id: idsIn(request)[0] }),
            call('list_agents'),
          ],
        }),
        'Closed.',
        (request) => ({ calls: [call('wait_agent', { agent_ids: idsIn(request) })] }),
        'Gone.',
      ],
      'Count.': ['One.', 'Two.'],
    }),
  )
  await first.run('Go.')
  const second = await first.reopen()
  await second.run('More.')
  const [, waited, listed, , emptied] = second.ofType('tool.result').map(({ output }) => output)
  assert.equal(waited.agents[0].message, 'Two.')
  assert.deepEqual([listed.agents[0].task, emptied.agents], ['Count.', []])
  const third = await first.reopen()
  await third.run('Last.')
  assert.match(third.ofType('tool.result')[0].output, /no subagent with the id/)
})

test("a subagent's finished tool and its approval survive a restart", async (t) => {
  const first = await open(
    t,
    scripts({
      'Go.': [{ calls: [spawn('Work.')] }, 'Waiting.', 'Done.'],
      'Work.': [{ calls: [call('count')] }, { calls: [call('send')] }, 'Sent.'],
    }),
    { tools: { count: () => 1, send: { run: () => 'ok', approval: true } } },
  )
  const { id, drive } = await begin(first)
  assert.equal((await drive).reason, 'approval')
  await first.crash()
  const session = await first.reopen()
  const [{ call_id, agent }] = (await session.runtime.turn('test', id)).approvals
  assert.equal(agent, first.ofType('agent.queued')[0].agent)
  await session.runtime.approve('test', call_id, { approved: true })
  assert.equal((await session.finish()).ok.message, 'Done.')
  assert.deepEqual(
    [...first.calls, ...session.calls].map(({ name }) => name),
    ['count', 'send'],
  )
  assert.deepEqual(session.ofType('approval.requested'), [])
})

function slowTree(rootReplies) {
  return scripts({
    'Go.': [{ calls: [spawn('Child.')] }, ...rootReplies],
    'Child.': [{ calls: [spawn('Slow.'), spawn('Slow.')] }, 'Waiting.'],
    'Slow.': [() => ({ text: ['Slow', gate()] })],
  })
}

test('closing a child stops its descendants', async (t) => {
  const held = gate()
  const close = (request) => ({
    calls: [call('close_agent', { agent_id: idsIn(request)[0] })],
    hold: { gate: held },
  })
  const session = await open(t, slowTree([close, 'Stopped.']))
  const { drive } = await begin(session)
  await session.waitFor('assistant.delta', 3)
  assert.ok(session.ofType('usage').some(({ agent }) => agent))
  held.release()
  assert.equal((await drive).finished.report.ok.message, 'Stopped.')
  const slow = session.mock.requests.filter(({ prompt }) => prompt === 'Slow.')
  await Promise.all(slow.map(({ done }) => done))
  assert.deepEqual(
    slow.map(({ aborted }) => aborted),
    [true, true],
  )
  assert.equal(session.ofType('agent.closed').length, 3)
  assert.deepEqual(await (await session.reopen()).runtime.drive(), { idle: true })
})

test('one cancel stops the whole tree, and none of it resumes after a restart', async (t) => {
  const first = await open(t, slowTree(['Waiting.']))
  const { id } = await begin(first)
  await first.waitFor('assistant.delta', 4)
  await first.crash()
  const requests = first.mock.requests.length
  const session = await first.reopen()
  await session.runtime.cancel('test', id)
  assert.equal((await session.finish()).status, 'cancelled')
  assert.deepEqual(
    session.ofType('agent.result').map(({ status }) => status),
    Array(3).fill('cancelled'),
  )
  assert.equal(session.mock.requests.length, requests)
})

test('by default a model that always spawns five is stopped by tool errors', async (t) => {
  const session = await open(t, ({ results }) =>
    results.length === 0 ? { calls: Array(5).fill(spawn('More.')) } : 'Done.',
  )
  assert.equal((await session.run('Go.')).status, 'completed')
  assert.equal(session.ofType('agent.queued').length, 16)
  const errors = session
    .ofType('tool.result')
    .filter(({ status }) => status === 'failed')
    .map(({ output }) => output)
    .join()
  assert.match(errors, /limits\.subagents/)
  assert.match(errors, /limits\.subagent_depth/)
})

test("a child's spending ends the root, once", async (t) => {
  const session = await open(
    t,
    scripts({
      'Go.': [{ calls: [spawn('Spend.')] }, () => ({ hold: { gate: gate() } })],
      'Spend.': [{ calls: [call('list_agents')], usage: { input: 10, output: 90_000 } }],
    }),
    { limits: { tokens: 50_000 } },
  )
  assert.match((await session.run('Go.')).error, /limits\.tokens/)
  assert.deepEqual(
    session.ofType('agent.result').map(({ status }) => status),
    ['cancelled'],
  )
})
