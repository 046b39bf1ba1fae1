// One sample of the `history` suite: node --expose-gc worker.mjs ROW LANE FOLDER, in an empty directory.
import assert from 'node:assert/strict'
import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { NodeSql } from 'cairn-agent/node'
import { times } from '../agent/conversation.mjs'
import { Model } from '../agent/model.mjs'
import { report, timed } from '../harness/lane.mjs'
import { PATH, startAgent } from '../many/lanes.mjs'

const [row, lane, folder] = process.argv.slice(2)
const [LONG, SHORT, PAGE] = [2000, 20, 100]
const REPEATS = 200

/** The same turns in every process. One in four calls a tool. */
function conversation() {
  const model = new Model('claude', 'ascii')
  return times(LONG, (_, index) => model.script({ deltas: 100, calls: Number(index % 4 === 0) }))
}

/** Both sessions end with the same turns, and have a file each. */
async function fillSession(name, count) {
  let responses
  const sql = new NodeSql(join(folder, `${name}.db`), { sync: false })
  const respond = () =>
    new Response(ReadableStream.from(responses.shift()), {
      headers: { 'content-type': 'text/event-stream' },
    })
  const agent = await startAgent(respond, { sql })
  for (const [index, turn] of [...conversation().entries()].slice(-count)) {
    responses = [...turn.responses]
    await (await agent.session('chat').send(turn.prompt, { request_id: `t${index}` })).text()
  }
  await agent.close()
  sql.close()
}

/** The mean time of `read` on a copy of a database, and what one call of it asks of that. */
async function sample(database, prepare, repeats = REPEATS) {
  copyFileSync(join(folder, `${database}.db`), PATH)
  const read = { queries: 0, rows: 0 }
  const sql = new (class extends NodeSql {
    transaction(kind, operation, statements) {
      const tables = super.transaction(kind, operation, statements)
      read.queries++
      for (const table of tables) read.rows += table.length
      return tables
    }
  })(PATH)
  const { ask, check } = await prepare(await startAgent(assert.fail, { sql, drive: false }))
  let answer
  const askMany = async () => {
    for (let count = 0; count < repeats; count++) answer = await ask()
  }
  await askMany()
  read.queries = read.rows = 0
  const value = (await timed(askMany)) / repeats
  check(answer)
  const counts = Object.entries(read).map(([name, total]) => ({ name, value: total / repeats }))
  return { value, counts }
}

const lastTurns = (count, options) => (agent) => ({
  ask: () => agent.session('chat').messages(options),
  check(messages) {
    const turns = conversation().slice(-count)
    assert.equal(messages.length, 2 * count)
    for (const [at, { prompt, answer }] of turns.entries()) {
      const index = LONG - count + at
      const [user, { metadata, parts }] = messages.slice(2 * at, 2 * at + 2)
      assert.deepEqual([user.id, user.parts[0].text], [`t${index}`, prompt])
      assert.deepEqual([metadata.status, parts.at(-1).text], ['completed', answer])
      const calls = parts.filter(({ state }) => state === 'output-available')
      assert.equal(calls.length, Number(index % 4 === 0))
    }
  },
})

/** Reads the whole list first, which says what the page must hold. */
const pageOfApprovals = (waiting, isLast) => async (agent) => {
  const all = []
  for (let page; page?.length !== 0; all.push(...page))
    page = await agent.approvals({ limit: 1000, after: all.at(-1) })
  assert.equal(new Set(all.map(({ session }) => session)).size, waiting)
  assert.ok(
    all.every((each, at) => each.tool === 'lookup' && !(each.created_at < all[at - 1]?.created_at)),
  )
  const start = isLast ? waiting - PAGE : 0
  return {
    ask: () => agent.approvals({ limit: PAGE, after: all[start - 1] }),
    check: (page) => assert.deepEqual(page, all.slice(start, start + PAGE)),
  }
}

const ROWS = {
  /** Not a row: makes the databases of the next two. */
  async fill() {
    await fillSession('long', LONG)
    await fillSession('short', SHORT)
    return {}
  },
  'messages-all': () => sample('long', lastTurns(LONG), 5),
  'messages-last': () => sample(lane, lastTurns(SHORT, { limit: SHORT })),
  approvals: () =>
    lane === 'few'
      ? sample('few', pageOfApprovals(PAGE, false))
      : sample('stored', pageOfApprovals(10_000, lane === 'last-page')),
}

report(await ROWS[row]())
