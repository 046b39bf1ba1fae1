// Checked against the package's declarations. Were they `any`, the expected errors would be missing.
import { type AgentEvent, createAgent, type SqlHost, tool } from 'cairn-agent'
import type { StandardSchemaV1 } from 'cairn-agent/plans/tool'
import { crashAtEachStep, scriptedModel } from 'cairn-agent/testing'

declare const sql: SqlHost
declare const input: StandardSchemaV1<{ bunks: number }>

const reserve = tool({ description: 'Reserves', input, run: ({ bunks }) => bunks.toFixed() })
const agent = await createAgent({ sql, tools: { reserve } })
const reply = await agent.session('main').send('Go.')
export const text: string = await reply.text()

for await (const { event } of reply.events()) {
  if (event.type === 'tool.result') event.status satisfies string
}

// @ts-expect-error An agent needs storage.
await createAgent({})
// @ts-expect-error The schema has no such field.
tool({ description: 'Reserves', input, run: ({ beds }) => beds })
// @ts-expect-error There is no such event.
export const unknown: AgentEvent['type'] = 'tool.exploded'

const { settings } = scriptedModel(['Hi.', ({ prompt }) => ({ text: prompt })])
await createAgent({ ...settings, sql })
await crashAtEachStep({
  prompt: 'Go.',
  script: [{ calls: [{ name: 'reserve', input: { bunks: 2 } }] }, 'Done.'],
  world: () => ({ bunks: 0 }),
  agent: () => ({ tools: { reserve } }),
  // @ts-expect-error The world has no such field.
  check: ({ beds }) => beds,
})
// @ts-expect-error A reply has no such field.
scriptedModel([{ txet: 'Hi.' }])
