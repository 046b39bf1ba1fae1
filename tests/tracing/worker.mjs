// One process of kills.slow.test.mjs. It prints each span that the SDK exports.
import { writeSync } from 'node:fs'
import { NodeSql } from 'cairn-agent/node'
import { firstEvent, PLACES, startAgent } from '../agent/support.mjs'
import { startTracer } from './support.mjs'

const [place, role] = process.argv.slice(2)
const { tracer } = startTracer({ receive: (span) => writeSync(1, `${JSON.stringify(span)}\n`) })
const { settings, script } = PLACES[place]
const reply = script({ name: 'pay', input: {} })

/** Like instrumented code, it has a span out by the time that it is killed. */
function work(name, fatalRole) {
  tracer.startSpan(`${name} by ${role}`).end()
  if (role === fatalRole) process.kill(process.pid, 'SIGKILL')
  return 'Paid.'
}

const { agent, session } = await startAgent(
  { after() {} },
  {
    ...settings,
    name: 'desk',
    tracer,
    sql: new NodeSql('desk.db'),
    drive: role !== 'submitter',
    script(request) {
      if (role === 'second' && /Paid/.test(request.newResults[0]?.text)) work('POST', 'second')
      return reply(request)
    },
    tools: { pay: { replay: 'safe', run: async () => work('charge', 'first') } },
  },
)
if (role === 'submitter') {
  await tracer.startActiveSpan('checkout', (span) => session.send('Go.').then(() => span.end()))
} else {
  if (!(await session.latest())) await session.send('Go.')
  await firstEvent(session, 'result')
}
await agent.close()
