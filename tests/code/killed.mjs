// The process that killed.slow.test.mjs kills: node killed.mjs MODEL_URL, in the folder of its database.
import { appendFileSync, existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { AgentRuntime, LocalHand, loadModule, loadSandboxModule } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'

const runtime = await AgentRuntime.instantiate(await loadModule(), new NodeSql('cairn.db'), {})
const tool = (name, approval) => ({ name, description: name, parameters: {}, approval })
async function call(_name, { n }) {
  while (!existsSync(`go-${Math.floor(n / 20)}`)) await sleep(10)
  appendFileSync('effects', `${n}\n`)
  await sleep(n % 3)
  return `done ${n}`
}
await runtime.open(
  {
    scope: 'test',
    endpoint: `${process.argv[2]}/v1/messages`,
    tools: [tool('count'), tool('gated', true)],
    code_mode: true,
    limits: { recoveries: 1000 },
  },
  {
    dispatch: ({ endpoint, headers, body }) => fetch(endpoint, { method: 'POST', headers, body }),
    tools: { call },
    remote: new LocalHand(await loadSandboxModule()),
  },
)
await runtime.submit('test', { request_id: 'only', prompt: 'Go.' })
while ((await runtime.drive()).waiting) {
  const [{ call_id }] = (await runtime.turn('test', 'only')).approvals
  appendFileSync('effects', 'asked\n')
  await runtime.approve('test', call_id, { approved: true })
}
console.log((await runtime.turn('test', 'only')).report.ok.message)
await runtime.dispose()
