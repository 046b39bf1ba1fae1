// The places where the workspace tools run. Each turn and each answer is a new process, on one session.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { calling, setUp } from './support.mjs'

const running = (code) =>
  calling({ name: 'exec', input: { code: `// @exec: {"yield_time_ms": 60000}\n${code}` } })

/** A script that makes `calls` from a cell, without waiting between them. */
function callingFromCell(calls) {
  const made = calls.map(({ name, input }) => `tools.${name}(${JSON.stringify(input)})`)
  return running(`await Promise.allSettled([${made.join()}])`)
}

/** `run(mode)` makes a turn, with the mode `all` or `ask`, or with `approve` carries one on. */
export function place(world, { run, inCell }) {
  let seen = 0
  async function step(mode) {
    const { status, stderr } = await run(mode)
    assert.ok(status === 0 || status === 3, stderr)
    const events = await world.events('default')
    const turn = events.slice(events.findLastIndex(({ type }) => type === 'queued'))
    const made = turn.filter(({ type, tool }) => type === 'tool.call' && tool !== 'exec')
    const ofCall = (type, id) => turn.find((each) => each.type === type && each.call_id === id)
    const asked = events.slice(seen).filter(({ type }) => type === 'approval.requested')
    seen = events.length
    return {
      waits: status === 3,
      asked: asked.map(({ input }) => input),
      results: made.map(({ call_id }) => ofCall('tool.result', call_id)?.output),
    }
  }
  function turn(mode, calls) {
    world.mock.script(inCell ? callingFromCell(calls) : calling(...calls))
    return step(mode)
  }
  return {
    ...world,
    /** Gives the calls' results, with nothing asked. */
    use: async (...calls) => (await turn('all', calls)).results,
    /** These two give `{waits, asked, results}`. */
    ask: (...calls) => turn('ask', calls),
    approve: () => step('approve'),
    /** Runs `code` as a cell, in the mode `all` or `ask`. `printed` is what the model was told. */
    async cell(code, mode = 'all') {
      world.mock.script(running(code))
      const outcome = await step(mode)
      return { ...outcome, printed: world.mock.last.newResults[0]?.text }
    },
  }
}

function program(world, flags, inCell) {
  const commands = { all: ['run', '--yes', 'Go.'], ask: ['run', 'Go.'], approve: ['approve'] }
  const run = (mode, session = 'default') =>
    world.cairn([...commands[mode], '--session', session, ...flags])
  const script = inCell ? (...calls) => callingFromCell(calls) : calling
  return {
    ...place(world, { run, inCell }),
    async inOtherSession(...calls) {
      world.mock.script(script(...calls))
      assert.equal((await run('all', 'other')).status, 0)
    },
  }
}

export const PLACES = {
  'the program': async (t) => program(await setUp(t), [], false),
  'a cell': async (t) => program(await setUp(t), ['--code-mode'], true),
  async 'a hand'(t) {
    const world = await setUp(t)
    world.env.CAIRN_TOKEN = 'a-token-for-tests'
    const hand = world.start(['hand', '--listen', '0', '--tools', 'bash,read,write,edit'])
    await once(hand.stdout, 'data')
    return program(world, ['--executor', hand.output.stdout.trim()], true)
  },
}
