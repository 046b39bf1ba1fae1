// Servers' tools behind approvals, and from cells, subagents and hands.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { talk } from '../program/slash.mjs'
import { calling, isAlive, until } from '../program/support.mjs'
import { call, cell, setUpServers, withServers } from './support.mjs'

const ECHO = call('s__echo', { text: 'Heard.' })
const SCRIPT = cell(`
  const echo = () => tools.mcp__s__echo({ text: 'Heard.' })
  const death = await tools.mcp__s__die({}).catch((error) => error.status)
  text(death, (await echo()).content[0].text)`)

describe('where the tools run', { concurrency: 3 }, () => {
  test('a call asks whatever its hints, and a later process runs it', async (t) => {
    const world = await setUpServers(t, calling(ECHO))
    world.configure({ s: world.unruly() })
    const { status, stderr } = await world.cairn(['run', 'Go.'])
    assert.equal(status, 3, stderr)
    assert.match(stderr, /Heard\./)
    assert.deepEqual(world.heard('tools/call'), [])
    await world.ok(['approve'])
    assert.deepEqual(await world.outcomes(), [['completed', 'Heard.']])
  })

  test('an approved call whose server has gone fails, and the turn goes on', async (t) => {
    const world = await setUpServers(t, calling(ECHO))
    world.configure({ s: world.unruly() })
    assert.equal((await world.cairn(['run', 'Go.'])).status, 3)
    world.configure({ s: { command: 'false' } })
    assert.equal(await world.ok(['approve']), 'Done.\n')
    assert.equal((await world.outcomes())[0][0], 'failed')
  })

  test('a cell gets the whole result, and an unknown outcome as an error', async (t) => {
    const world = await setUpServers(t, calling(SCRIPT))
    world.configure({ s: world.unruly() })
    await world.ok(['run', '--yes', '--code-mode', 'Go.'])
    assert.match(world.mock.last.newResults[0].text, /unknown Heard\./)
  })

  test('a subagent has them', async (t) => {
    const world = await setUpServers(t, ({ prompts, step, results }) => {
      const calls = prompts[0].includes('Echo.')
        ? [ECHO]
        : [{ name: 'spawn_agent', input: { task: 'Echo.' } }]
      return step === 0 && results.length === 0 ? { calls } : 'Done.'
    })
    world.configure({ s: world.unruly() })
    await world.ok(['run', '--yes', '--subagents', 'Go.'])
    assert.deepEqual(
      world.heard('tools/call').map(({ params }) => params.name),
      ['echo'],
    )
  })

  test('a conversation keeps its servers, and sees their new tools in the next turn', async (t) => {
    const world = await talk(t, ({ prompt, step }) =>
      step === 0 ? { calls: [call(`s__${prompt}`)] } : 'Done.',
    )
    const { configure, unruly, heard } = withServers(world)
    configure({ s: unruly() }, { allow: ['mcp__s__grow', 'mcp__s__grown'] })
    await world.enter('/exit')
    await world.shows(/\$$/)
    await world.enter('$CAIRN')
    await world.shows(/\$CAIRN\n[^$]*\n\n>$/)
    for (const line of ['grow', 'grown', '/new', 'grown']) await world.say(line)
    assert.deepEqual(
      heard('tools/call').map(({ params }) => params.name),
      ['grow', 'grown', 'grown'],
    )
    assert.equal(heard('initialize').length, 1)
  })

  async function startHand(world, tools) {
    world.env.CAIRN_TOKEN = 'a-token-for-tests'
    const hand = world.start(['hand', '--listen', '0', '--tools', tools])
    await until(() => hand.output.stdout.endsWith('\n'))
    return Object.assign(hand, { flags: ['--executor', hand.output.stdout.trim()] })
  }

  test('a hand offers those that --tools names, and the runtime asks', async (t) => {
    const world = await setUpServers(t, calling(SCRIPT))
    world.configure({ s: world.unruly(), unnamed: world.unruly() })
    const hand = await startHand(world, 'read, mcp__s__die,mcp__s__echo,mcp__s__typo')
    assert.equal((await world.cairn(['run', ...hand.flags, 'Go.'])).status, 3)
    assert.equal(world.heard('initialize').length, 1)
    await world.ok(['resume', '--yes', ...hand.flags])
    assert.match(world.mock.last.newResults[0].text, /unknown Heard\./)
    const declared = JSON.stringify(world.mock.last.tools).match(/mcp__\w+/g)
    assert.deepEqual(declared, ['mcp__s__die', 'mcp__s__echo'])
    assert.match(hand.output.stderr, /going on without mcp__s__typo/)
  })

  test('a cancel reaches the server of a hand, which ends with it', async (t) => {
    const world = await setUpServers(t, calling(cell('await tools.mcp__s__wait({})')))
    world.configure({ s: world.unruly() })
    const hand = await startHand(world, 'mcp__s')
    const child = world.start(['run', '--yes', ...hand.flags, 'Go.'])
    await until(() => world.heard('tools/call').length > 0)
    child.kill('SIGINT')
    await until(() => world.heard('notifications/cancelled').length > 0)
    hand.kill('SIGTERM')
    await hand.ended
    await until(() => !isAlive(world.heard('tools/call')[0].pid))
    await world.refused(
      ['hand', '--listen', '0', '--tools', 'mcp__x'],
      2,
      /no MCP server for mcp__x/,
    )
  })
})
