import assert from 'node:assert/strict'
import { readdirSync, symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { bash, calling, setUp, until } from './support.mjs'

async function kill(child) {
  child.kill('SIGKILL')
  await child.ended
}

test('a kill during a command repeats nothing', async (t) => {
  const { start, ok, read, lineOf, mock } = await setUp(t, [
    { calls: [bash('echo first >> ledger')] },
    { calls: [bash('echo second >> ledger; echo $$ > pid; exec sleep 600')] },
    'Done.',
  ])
  const child = start(['run', '--yes', '--provider', 'codex', 'Go.'])
  await lineOf('pid')
  await kill(child)
  assert.equal(await ok(['resume', '--yes']), 'Done.\n')
  assert.equal(read('ledger'), 'first\nsecond\n')
  assert.equal(mock.last.provider, 'codex')
  assert.match(mock.last.newResults[0].text, /unknown/)
})

test('after a kill in mid-reply, a new prompt waits for the old turn', async (t) => {
  const { start, cairn, mock } = await setUp(t, [
    { text: ['Half', ' more'], stall: 'text' },
    'Old.',
    'New.',
  ])
  const child = start(['run', '--json', 'One.'])
  await until(() => child.output.stdout.includes('assistant.delta'))
  await kill(child)
  const { stdout, stderr } = await cairn(['run', '--continue', 'Two.'])
  assert.equal(stdout, 'New.\n')
  assert.match(stderr, /finishing an earlier turn first\nOld\./)
  assert.deepEqual(mock.last.texts, ['One.', 'Old.', 'Two.'])
})

test('a busy session is refused, by any name of its database, and others go on', async (t) => {
  const held = gate()
  const { start, ok, refused, db, path } = await setUp(t, [
    { text: 'Held.', hold: { gate: held } },
    'Other.',
  ])
  const child = start(['run', '--session', 'work', 'One.'])
  await held.reached
  symlinkSync(db, path('alias.db'))
  await refused(['run', '--db', 'alias.db', '--session', 'work', 'Two.'], 1, /"work" is busy/)
  await refused(['resume'], 1, /"work" is busy/)
  await refused(['rm', 'work'], 1, /"work" is busy/)
  assert.equal(await ok(['run', 'Elsewhere.']), 'Other.\n')
  held.release()
  assert.equal((await child.ended).stdout, 'Held.\n')
})

test("the program and Node honour each other's locks", async (t) => {
  const held = gate()
  const { start, refused, db } = await setUp(t, { text: 'Held.', hold: { gate: held } })
  const sql = new NodeSql(db)
  t.after(() => sql.close())
  const unlock = sql.lock('世界')
  await refused(['run', '--session', '世界', 'One.'], 1, /is busy/)
  unlock()
  const child = start(['run', '--session', '世界', 'One.'])
  await held.reached
  assert.equal(sql.lock('世界'), undefined)
  await kill(child)
  sql.lock('世界')()
})

test('programs that start at once share a new database', async (t) => {
  const { ok } = await setUp(t, calling(bash('true')))
  await Promise.all(Array.from({ length: 8 }, (_, index) => ok(['run', '-y', `Turn ${index}.`])))
  assert.equal((await ok(['sessions'])).match(/Turn \d/g).length, 8)
})

for (const [name, reply, sign] of [
  ['a reply', { text: ['a', 'b'], stall: 'text' }, 'assistant.delta'],
  ['a long wait to retry', { http: 'rate_limit', headers: { 'retry-after': '600' } }, 'retrying'],
]) {
  test(`\`cancel\` from another process ends ${name}`, async (t) => {
    const { start, ok, mock } = await setUp(t, [reply, 'Next.'])
    const child = start(['run', '--json', 'One.'])
    await until(() => child.output.stdout.includes(sign))
    await ok(['cancel'])
    assert.equal((await child.ended).status, 130)
    assert.equal(await ok(['run', '-c', 'Two.']), 'Next.\n')
    assert.equal(mock.requests.length, 2)
  })
}

test('programs that race for a session take turns, and leave no lock file', async (t) => {
  const { cairn, db } = await setUp(t, calling(bash('mkdir only && sleep 0.02 && rmdir only')))
  async function runOnceFree() {
    for (;;) {
      const { status, stdout, stderr } = await cairn(['run', '-y', '-s', 'one', 'Go.'])
      if (status === 0) return assert.match(stdout + stderr, /^Done\.\n {2}✓ bash.*\n.*\n$/)
      assert.match(stderr, /"one" is busy/)
    }
  }
  await Promise.all(Array.from({ length: 5 }, runOnceFree))
  assert.deepEqual(readdirSync(`${db}-locks`), [])
})

for (const flags of [[], ['--provider', 'codex'], ['--code-mode']]) {
  test(`\`cancel\` ends a turn that nobody runs, without a key ${flags.join(' ')}`, async (t) => {
    const exec = { name: 'exec', input: { code: 'await tools.bash({ command: "touch ran" })' } }
    const call = flags.includes('--code-mode') ? exec : bash('touch ran')
    const { cairn, ok, has, events } = await setUp(t, [{ thinking: 'Hm.', calls: [call] }, 'Next.'])
    assert.equal((await cairn(['run', ...flags, 'One.'])).status, 3)
    await ok(['cancel'], { env: { ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined } })
    assert.doesNotMatch(await ok(['sessions']), /unfinished/)
    assert.equal(await ok(['run', '-c', 'Two.']), 'Next.\n')
    assert.ok(!has('ran') && (await events()).every(({ type }) => type !== 'context.rewritten'))
  })
}
