// What must hold of a session that release 0.1.0 wrote, on any host.
import assert from 'node:assert/strict'
import { SESSIONS } from './app.mjs'
import { eventsOnce, ofType, readLog } from './reading.mjs'

export const UNFINISHED = Object.keys(SESSIONS).filter((name) => SESSIONS[name].killed)

export async function assertSameLog(session, { events, cursors }) {
  assert.deepEqual(await readLog(session), { events, cursors })
}

/** Gives the events once its turns have ended. Its only command is the answer to an approval. */
async function goOn(session, stored) {
  for (const { call_id } of ofType(stored.events, 'approval.requested')) {
    assert.notEqual(await session.approve(call_id, { approved: true }), false)
  }
  return eventsOnce(session, { result: ofType(stored.events, 'queued').length })
}

/** `runs` has the calls that ran since, in any session. */
export function assertEnding(name, stored, events, runs) {
  const expected = SESSIONS[name]
  const results = ofType(events, 'tool.result')
  const idsOf = (calls) => calls.map(({ call_id }) => call_id).sort()
  assert.deepEqual(idsOf(results), idsOf(ofType(events, 'tool.call')))
  assert.deepEqual(results.map(({ tool, status }) => `${tool} ${status}`).sort(), expected.calls)
  assert.ok(ofType(events, 'result').every(({ status }) => status === 'completed'))
  assert.match(ofType(events, 'result').at(-1).ok.message, expected.ends)

  const own = runs.filter(({ session }) => session === name)
  const answered = idsOf(ofType(stored.events, 'tool.result'))
  const completed = results.filter(({ call_id, status, tool }) => {
    return status === 'completed' && expected.runs.includes(tool) && !answered.includes(call_id)
  })
  assert.deepEqual(
    own.map(({ tool }) => tool),
    expected.runs,
  )
  assert.deepEqual(idsOf(own), idsOf(completed))
}

/** The session keeps its events, and goes on to its end or takes another turn. */
export async function assertGoesOn(name, session, stored, runs) {
  if (!SESSIONS[name].killed) {
    await assertSameLog(session, stored)
    await session.submit({ request_id: 'again', prompt: 'Again.' })
    const result = ofType(stored.events, 'result').length + 1
    const events = await eventsOnce(session, { result })
    assert.equal(events.at(-1).event.ok.message, 'You said: Again.')
    return
  }
  const events = await goOn(session, stored)
  assert.deepEqual(events.slice(0, stored.events.length), stored.events)
  assertEnding(name, stored, events, await runs())
}
