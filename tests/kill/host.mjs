// Usage: host.mjs DB CONFIG KEY [PROMPT]. Drives the scope `work` until it is idle, and prints each
// event and acknowledgement as a line of JSON, as `cairn --json` prints events.
import { appendFileSync, writeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { AgentRuntime, loadModule } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'

const [db, config, key, prompt] = process.argv.slice(2)
const print = (value) => writeSync(1, `${JSON.stringify(value)}\n`)

const runtime = await AgentRuntime.instantiate(await loadModule(), new NodeSql(db), {
  published: (events) => events.forEach(print),
})
const credentials = [
  ['x-api-key', key],
  ['authorization', `Bearer ${key}`],
]
await runtime.open(
  { ...JSON.parse(config), scope: 'work', tools: [{ name: 'pay' }] },
  {
    dispatch: ({ endpoint, headers, body }, signal) =>
      fetch(endpoint, { method: 'POST', headers: [...headers, ...credentials], body, signal }),
    tools: {
      async call(_name, { token }) {
        appendFileSync('effects', `${token}\n`)
        return sleep(5, 'Paid.')
      },
    },
  },
)
if (prompt) {
  await runtime.submit('work', { request_id: prompt, prompt })
  print({ acknowledged: prompt })
}
while ((await runtime.drive()).finished);
await runtime.dispose()
