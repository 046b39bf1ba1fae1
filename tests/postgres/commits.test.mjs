// Commits that share a transaction, and commits whose fate the worker does not hear.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { until } from '../http/client.mjs'
import { sendToEach, textsOf, times } from '../scheduler/support.mjs'
import { ROUTES } from '../support/postgres.mjs'
import { openFleet, PAYMENT_STARTS, paying, promptsOf, stored, writing } from './support.mjs'

const CROWD = 100
/** The last argument is the access of core/store/postgres.h. */
const DURABLE_WRITE = /cairn_write\w+\(\$1, '\w+', 5[12]\)/
const countIn = (request, text) => request.split(text).length - 1
const crowdOf = (text) => (request) => writing(text)(request) && countIn(request, text) > 4
const promptsOfAll = (agent) => Promise.all(times(CROWD, (n) => promptsOf(agent.session(`s${n}`))))

test('the commits of many sessions share round trips and transactions', async (t) => {
  const { database, start } = await openFleet(t)
  const { agent, proxy } = await start({ proxied: true })
  await textsOf(await sendToEach(agent, CROWD))
  const [{ commits, transactions }] = await database.query(`SELECT count(*)::int AS commits,
    count(DISTINCT xmin::text)::int AS transactions FROM cairn_journal WHERE tag & 1 = 0`)
  assert.ok(commits >= 2 * CROWD && transactions < commits / 5, `${commits} in ${transactions}`)
  assert.ok(proxy.requests.length < CROWD, `${proxy.requests.length} round trips`)
})

test('a commit waits for the disk even where the server would not', async (t) => {
  const { database, start } = await openFleet(t)
  const { ask } = await start({ pool: { options: '-c synchronous_commit=off' } })
  await database.query(`CREATE TABLE seen (setting text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER note AFTER INSERT ON cairn_journal INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION note();
    ALTER FUNCTION note SET search_path FROM CURRENT`)
  await ask('Hi.')
  assert.deepEqual(await database.query('SELECT DISTINCT * FROM seen'), [{ setting: 'on' }])
})

const RIVALS = {
  'a prompt': { act: (session) => session.send('Rival.'), leaves: ['Rival.', 'Crowd.'] },
  'a removal': { act: (session) => session.remove(), leaves: ['Crowd.'] },
}

for (const [what, { act, leaves }] of Object.entries(RIVALS)) {
  test(`${what} that gets in before a shared transaction fails no session in it`, async (t) => {
    const { web } = await openFleet(t)
    const [front, rival] = await Promise.all([web({ proxied: true }), web()])
    await sendToEach(front.agent, CROWD, 'First.')
    const holding = front.proxy.hold('before', crowdOf('Crowd.'))
    const sending = sendToEach(front.agent, CROWD, 'Crowd.')
    const commit = await holding
    const index = Number(
      commit.text
        .split('\x1f')
        .find((word) => /^s\d+$/.test(word))
        .slice(1),
    )
    await act(rival.agent.session(`s${index}`))
    await Promise.all([commit.release(), sending])

    const expected = Array(CROWD).fill(['First.', 'Crowd.'])
    expected[index] = what === 'a removal' ? leaves : ['First.', ...leaves]
    assert.deepEqual(await promptsOfAll(rival.agent), expected)
    assert.deepEqual(front.errors, [])
  })
}

test('workers that write to the same sessions in opposite orders all succeed', async (t) => {
  const { web } = await openFleet(t)
  const fronts = await Promise.all([web(), web()])
  const send = (side, n) =>
    fronts[side].agent.session(`s${side ? CROWD - 1 - n : n}`).send(`${side}`)
  await Promise.all([0, 1].flatMap((side) => times(CROWD, (n) => send(side, n))))
  const sorted = (await promptsOfAll(fronts[0].agent)).map((prompts) => prompts.sort())
  assert.deepEqual(sorted, Array(CROWD).fill(['0', '1']))
})

/** Each drops the connection of the next round trip that `match` finds. */
const DROPS = {
  'before it lands': async (proxy, match) => (await proxy.hold('before', match)).cut(),
  'after it lands': async (proxy, match) => (await proxy.hold('after', match)).cut(),
  async 'and it arrives after the next try'(proxy, match) {
    const commit = await proxy.hold('before', match)
    const next = proxy.hold('after', writing(''))
    commit.cutClient()
    const retry = await next
    await commit.release()
    await retry.release()
  },
  async 'and it lands just before the next try'(proxy, match) {
    const commit = await proxy.hold('before', match)
    const next = proxy.hold('before', match)
    commit.cutClient()
    const retry = await next
    await commit.release()
    await retry.release()
  },
}

const COMMITS = {
  'a prompt': writing('Pay up.'),
  'the start of a payment': PAYMENT_STARTS,
  'its result': writing('Receipt 1.'),
  'the end of the turn': writing('stop_reason'),
}

for (const [when, drop] of Object.entries(DROPS)) {
  for (const [what, match] of Object.entries(COMMITS)) {
    test(`a connection drops in the commit of ${what}, ${when}`, async (t) => {
      let payments = 0
      const tools = { pay: { description: 'Pays.', run: () => `Receipt ${++payments}.` } }
      const { start } = await openFleet(t, { tools, script: paying })
      const { session, proxy, ask, mock } = await start({ proxied: true })
      const [answer] = await Promise.all([ask('Pay up.'), drop(proxy, match)])
      assert.deepEqual([answer, payments, mock.requests.length], ['Receipt 1.', 1, 2])
      assert.deepEqual(await promptsOf(session), ['Pay up.'])
      assert.equal((await stored(session, 'result')).length, 1)
    })
  }

  for (const route of Object.keys(ROUTES)) {
    test(`a connection drops in a shared transaction, ${when}, ${route}`, async (t) => {
      const { start } = await openFleet(t, { route })
      const { agent, proxy } = await start({ proxied: true })
      const [replies] = await Promise.all([
        sendToEach(agent, CROWD, 'Crowd.'),
        drop(
          proxy,
          (request) =>
            writing('Crowd.')(request) && (when.includes('try') || crowdOf('Crowd.')(request)),
        ),
      ])
      assert.deepEqual(await textsOf(replies), Array(CROWD).fill('Heard Crowd.'))
      assert.deepEqual(await promptsOfAll(agent), Array(CROWD).fill(['Crowd.']))
    })
  }
}

for (const when of ['before', 'after']) {
  test(`a command answers truly if its connection drops ${when} it lands`, async (t) => {
    const tools = {
      pay: { description: 'Pays.', approval: true, run: (_, { suspend }) => suspend() },
    }
    const { start, web } = await openFleet(t, { tools, script: paying })
    const [worker, { agent, session, proxy }] = await Promise.all([start(), web({ proxied: true })])
    const dropped = async (command) =>
      (await Promise.all([DROPS[`${when} it lands`](proxy, DURABLE_WRITE), command()]))[1]

    const reply = await worker.session.send('Pay.')
    const { call_id } = await until(async () => (await agent.approvals())[0])
    assert.equal(await dropped(() => session.approve(call_id, { approved: true })), true)
    await until(async () => (await stored(session, 'tool.suspended')).length)
    assert.equal(await dropped(() => session.resolve(call_id, { output: 'Paid.' })), true)
    assert.equal(await reply.text(), 'Paid.')
    assert.equal(await dropped(() => session.rewind(reply.request_id)), true)
  })

  test(`a fork or a removal whose connection drops ${when} it lands can be asked again`, async (t) => {
    const { start } = await openFleet(t)
    const { agent, session, ask, proxy } = await start({ proxied: true })
    await ask('Hi.')
    for (const command of [() => session.fork('copy'), () => session.remove()]) {
      const dropping = DROPS[`${when} it lands`](proxy, DURABLE_WRITE)
      await Promise.all([
        dropping,
        assert.rejects(command(), { kind: 'storage', permanent: false }),
      ])
      await command()
    }
    const names = (await agent.sessions()).map(({ scope }) => scope)
    assert.deepEqual([names, await promptsOf(agent.session('copy'))], [['copy'], ['Hi.']])
  })
}
