// Whose AGENTS.md and CLAUDE.md reach the model.
import assert from 'node:assert/strict'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { startExecutor, startHand, TOKEN } from '../code/program.mjs'
import { openWithHands } from '../code/support.mjs'
import { settingsPath, writeSettings } from './settings-file.mjs'
import { setUp, until } from './support.mjs'

/** The words such as RULE-a, in the order in which a request has them. */
const rulesIn = ({ body }) => JSON.stringify(body).match(/(?<=RULE-)\w+/g) ?? []

test("the user's AGENTS.md comes first, and CLAUDE.md counts where there is no AGENTS.md", async (t) => {
  const world = await setUp(t)
  const global = settingsPath(world, 'AGENTS.md')
  mkdirSync(dirname(global), { recursive: true })
  writeFileSync(join(world.home, 'dotfile'), '\ufeffRULE-global\r\n')
  symlinkSync(join(world.home, 'dotfile'), global)
  world.write('.git/HEAD', '')
  world.write('CLAUDE.md', 'RULE-top')
  world.write('a/AGENTS.md', 'RULE-inner')
  world.write('a/CLAUDE.md', 'RULE-hidden')
  mkdirSync(world.path('a/b'))
  symlinkSync(global, world.path('a/b/CLAUDE.md'))
  const { stderr } = await world.cairn(['run', '-C', 'a/b', 'Hi.'])
  assert.deepEqual(rulesIn(world.mock.last), ['global', 'top', 'inner'])
  assert.match(stderr, /b\/CLAUDE\.md is outside .* ignored/)
})

test("with an executor, the repository's rules are those over there, as they are now", async (t) => {
  const executor = await startExecutor(t, ['--tools', 'read'])
  const bare = await startExecutor(t)
  const world = await setUp(t)
  world.write('AGENTS.md', 'RULE-here')
  writeSettings(world, 'RULE-global', 'AGENTS.md')
  writeSettings({ home: executor.folder }, 'RULE-theirs', 'AGENTS.md')
  async function rulesWith({ folder, url }, content) {
    writeFileSync(join(folder, 'AGENTS.md'), content)
    await world.ok(['run', '--executor', url, 'Hi.'], { env: { CAIRN_TOKEN: TOKEN } })
    return rulesIn(world.mock.last).sort()
  }
  assert.deepEqual(await rulesWith(executor, 'RULE-there'), ['global', 'there'])
  assert.deepEqual(await rulesWith(bare, 'RULE-there'), ['global'])

  const long = `RULE-start ${'世'.repeat(30_000)} RULE-end`
  assert.deepEqual(await rulesWith(executor, long), ['global', 'start'])
  assert.match(world.mock.last.tools[0].description, /世\n\n\[These instructions are cut here/)
  assert.deepEqual(await rulesWith(executor, Buffer.from([0xff, 0])), ['global'])
  await until(() =>
    /cut at 65536 bytes.*not UTF-8 text, so it is ignored/s.test(executor.output.stderr),
  )
})

test("a hand's rules reach the model of a runtime in Node", async (t) => {
  const hand = await startHand(t, ['--name', 'laptop', '--tools', 'read'])
  const session = await openWithHands(t, { script: 'Hello.' })
  writeFileSync(join(hand.folder, 'CLAUDE.md'), 'RULE-laptop')
  ;(await hand.dial()).terminate() // It may have been greeted before the file was there.
  await session.attach(await hand.dial())
  await session.finish(await session.submitTo('laptop'))
  assert.deepEqual(rulesIn(session.mock.last), ['laptop'])

  const catalog = { type: 'catalog', version: 1, runtime_id: 'a', tools: [] }
  const frame = JSON.stringify({ ...catalog, instructions: 'x'.repeat(65_537) })
  await assert.rejects(session.runtime.catalog(frame, 1 << 20), /`instructions` must be 1 to 65536/)
})
