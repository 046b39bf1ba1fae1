// A durable turn that needs both of the package's modules, and none of its peers.
import { appendFileSync } from 'node:fs'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { createPlanClient } from 'cairn-agent/plans/client'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'

const plans = createPlanClient({ executor: await createQuickJsBrowserCodePlanExecutor() })

const agent = await createAgent({
  sql: new NodeSql('agent.db'),
  tools: {
    reserve: {
      description: 'Has an effect',
      async run() {
        appendFileSync('effects.txt', 'reserve\n')
        return (await plans.runCodePlan('return 6 * 7')).result
      },
    },
    crash: {
      description: 'Has an effect, and kills the process',
      run() {
        appendFileSync('effects.txt', 'crash\n')
        process.kill(process.pid, 'SIGKILL')
      },
    },
  },
})

const reply = await agent.session('main').send('Go.', { request_id: 'only' })
for await (const text of reply) process.stdout.write(text)
