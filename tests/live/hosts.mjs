// The program and `createAgent` behind one interface. Each turn is a process, so that it can be killed.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { jsonLines, setUp } from '../program/support.mjs'
import { APIS } from './apis.mjs'
import { MODEL } from './servers.mjs'

const AGENT = fileURLToPath(new URL('agent.mjs', import.meta.url))
const PAY = 'echo paid >> ledger; while [ -e hold ]; do sleep 0.05; done; echo Receipt 4711.\n'

/** The form of prompt that the model's template turns into a call. */
export const calling = (name, input) => `Call ${name} with ${JSON.stringify(input)}`

/** `payment` asks for a tool that adds a line to `ledger`, and then waits while `hold` exists. */
export const HOSTS = {
  program: {
    payment: calling('bash', { command: 'sh pay.sh' }),
    start: (world, prompt) =>
      world.start([
        ...(prompt ? ['run', '--session', 'live', '--model', MODEL, prompt] : ['resume']),
        ...['--yes', '--json'],
      ]),
  },
  agent: {
    payment: calling('pay', { order: 'lamp' }),
    start: (world, prompt = '') =>
      world.start([AGENT, MODEL, prompt], { command: process.execPath }),
  },
}

/** A workspace whose environment has only what a user would set to reach `url`. */
export async function setUpWorld(t, api, url) {
  const world = await setUp(t)
  for (const name of Object.keys(world.server.env)) delete world.env[name]
  Object.assign(world.env, APIS[api].env(url))
  world.write('pay.sh', PAY)
  return world
}

/** Waits for a turn, which must complete with something to say. */
export async function completion(child) {
  const { status, stdout, stderr } = await child.ended
  const events = jsonLines(stdout).map((line) => line.event)
  const ofType = (type) => events.filter((event) => event.type === type)
  const [report] = ofType('result')
  assert.equal(report?.status, 'completed', `the turn did not complete: ${report?.error ?? stderr}`)
  assert.equal(status, 0, stderr)
  assert.notEqual(report.ok.message.trim(), '', 'the turn completed with an empty message')
  return { ...report.ok, ofType }
}

/** Starts a turn, and gives its process once the payment is made and its tool is held. */
export async function holdPayment(world, host) {
  world.write('hold', '')
  const child = host.start(world, host.payment)
  while (!(world.has('ledger') && world.read('ledger'))) {
    assert.equal(
      child.exitCode ?? child.signalCode,
      null,
      `nothing was paid:\n${child.output.stdout}`,
    )
    await sleep(50)
  }
  return child
}
