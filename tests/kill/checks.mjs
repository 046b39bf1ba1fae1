// What must hold of a session's log, however its processes died.
import assert from 'node:assert/strict'

/** All of the events that `readPage(after, limit)` gives. */
export async function readLog(readPage) {
  const log = []
  for (let page = { has_more: true, next_cursor: 0 }; page.has_more; log.push(...page.events)) {
    page = await readPage(page.next_cursor, 1000)
  }
  return log
}

/** `printed` has the events that were seen, and an `{acknowledged}` for each request id that was. */
export function assertNothingLost(log, printed) {
  const bySeq = new Map(log.map((line) => [line.seq, line]))
  const idsOf = (type) => log.filter(({ event }) => event.type === type).map((l) => l.request_id)
  for (const line of printed) {
    if (line.acknowledged) assert.ok(idsOf('queued').includes(line.acknowledged))
    else assert.deepEqual(bySeq.get(line.seq), line)
  }
  assert.deepEqual(idsOf('result'), idsOf('queued'))
  for (const { event } of log.filter((line) => line.event.type === 'result')) {
    if (event.status !== 'completed') assert.match(event.error, /limits\.recoveries/)
  }
}

/** `effects` has the token, such as `t7a`, of each call that took effect. */
export function assertNothingRepeated(log, effects) {
  const eventsOf = (type) => log.map(({ event }) => event).filter((event) => event.type === type)
  const outcomes = new Map()
  for (const { call_id, input } of eventsOf('tool.call')) {
    const results = eventsOf('tool.result').filter((result) => result.call_id === call_id)
    assert.equal(results.length, 1)
    outcomes.set(JSON.stringify(input).match(/t\d+[a-z]/)[0], results[0].status)
  }
  assert.deepEqual(effects, [...new Set(effects)])
  for (const token of effects) assert.match(outcomes.get(token), /completed|unknown/)
  for (const [token, status] of outcomes) {
    if (status === 'completed') assert.ok(effects.includes(token))
  }
}
