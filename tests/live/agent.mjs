// Usage: agent.mjs MODEL [PROMPT]. Runs a turn, or finishes the one that was interrupted, and prints
// its events as `cairn --json` does. The environment names the server.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent, tool } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { z } from 'zod'

const [model, prompt] = process.argv.slice(2)

const pay = tool({
  description: 'Pays for an order.',
  input: z.object({ order: z.string() }),
  async run() {
    appendFileSync('ledger', 'paid\n')
    while (existsSync('hold')) await sleep(50)
    return 'Receipt 4711.'
  },
})
const read = tool({
  description: 'Reads a note.',
  input: z.object({ path: z.string() }),
  run: ({ path }) => readFileSync(basename(path), 'utf8'),
})

const ended = Promise.withResolvers()
const agent = await createAgent({
  name: 'live',
  sql: new NodeSql(process.env.CAIRN_DB),
  model,
  tools: { pay, read },
  published(_session, events) {
    for (const line of events) {
      console.log(JSON.stringify(line))
      if (line.event.type === 'result') ended.resolve()
    }
  },
  onError: ended.reject,
})
if (prompt) await agent.session('live').send(prompt)
await ended.promise
await agent.close()
