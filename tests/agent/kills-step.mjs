// One step of kills.slow.test.mjs: a command, or driving until an event. Then it is killed.
import { readFileSync, writeFileSync, writeSync } from 'node:fs'
import { connectTo } from '../support/storage.mjs'
import { firstEvent, PLACES, startAgent } from './support.mjs'

const [address, place, step] = process.argv.slice(2)
const print = (...values) => void writeSync(1, `${values.join(' ')}\n`)
const die = () => process.kill(process.pid, 'SIGKILL')

const COMMANDS = {
  send: () => session.send('Go.', { context: { user: 'ann' }, at: Date.now() + 3_600_000 }),
  async approve() {
    const [{ call_id }] = await agent.approvals()
    print(await session.approve(call_id, { approved: true, input: { amount: 71 } }))
  },
  async resolve() {
    const answer = (output) => session.resolve(readFileSync('call_id', 'utf8'), { output })
    print(await answer('Settled.'), await answer('Twice.'))
  },
}

if (step !== 'send') {
  const { now } = Date
  Date.now = () => now() + 7_200_000
}
const pay = {
  approval: true,
  run({ amount }, { call_id, context, suspend }) {
    print('ran', amount, 'for', context.user)
    writeFileSync('call_id', call_id)
    return step === 'die in the tool' ? die() : suspend({ timeout_ms: 3_600_000 })
  },
}
const { settings, script } = PLACES[place]
const { agent, session } = await startAgent(
  { after() {} },
  {
    ...settings,
    name: 'desk',
    sql: await connectTo(address),
    drive: !(step in COMMANDS),
    script: script({ name: 'pay', input: { amount: 500 } }),
    instructions: ({ context }) => print('instructions for', context.user),
    tools: { pay },
  },
)
if (step in COMMANDS) {
  await COMMANDS[step]()
} else {
  const event = await firstEvent(session, step)
  if (step === 'result') print(event.status, event.ok?.message)
}
die()
