// Reads each file in documents/ as an invoice. Kill it at any point, and run it again.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createAgent, HostFailure, type Usage } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { z } from 'zod'

const Invoice = z
  .object({
    number: z.string(),
    vendor: z.string(),
    due: z.iso.date(),
    items: z.array(z.object({ name: z.string(), cents: z.int() })),
    total_cents: z.int(),
  })
  .refine(
    ({ items, total_cents }) => items.reduce((sum, { cents }) => sum + cents, 0) === total_cents,
    'the items must add up to total_cents',
  )

const agent = await createAgent({
  name: 'extract',
  sql: new NodeSql('extract.db'),
  model: 'claude-haiku-5-5',
  fallbacks: [{ model: 'claude-sonnet-5-5' }],
  instructions: 'Give the facts of the attached invoice.',
  concurrency: 10,
  limits: { cost: 0.25 },
  // After a restart, a turn waits until it is sent again, since only then is its refinement known.
  resume: false,
})

async function extract(name: string) {
  const session = agent.session(name)
  const mimeType = name.endsWith('.pdf') ? 'application/pdf' : 'text/plain'
  const data = readFileSync(`documents/${name}`, 'base64')
  // The same request_id gives the same turn, so a document that is done costs nothing more.
  const reply = await session.send([{ type: 'file', mimeType, data, name }], {
    request_id: 'extract',
    output: Invoice,
  })
  if ((await reply.report()).status === 'completed') return reply.object()
  return (await session.retry(reply.request_id, { output: Invoice })).object()
}

const names = readdirSync('documents').sort()
const outcomes = await Promise.all(
  names.map(async (name) => {
    try {
      return [{ name, ...(await extract(name)) }]
    } catch (error) {
      if (!(error instanceof HostFailure)) throw error
      console.error(`${name}: ${error.message} (${error.kind})`)
      process.exitCode = 1
      return []
    }
  }),
)
const invoices = outcomes.flat()
writeFileSync('invoices.json', JSON.stringify(invoices, null, 2))
const owed = invoices.reduce((sum, { total_cents }) => sum + total_cents, 0) / 100
console.log(`${invoices.length} of ${names.length} invoices, EUR ${owed.toFixed(2)} in all`)

// The log has the usage of earlier runs, and of turns that failed.
const usages = await Promise.all(names.map((name) => agent.session(name).usage()))
const byModel = Map.groupBy(
  usages.flatMap((usage) => Object.entries(usage)),
  ([model]) => model,
)
for (const [model, entries] of byModel) {
  const total = (key: keyof Usage) =>
    entries.reduce((sum, [, usage]) => sum + (usage[key] ?? Number.NaN), 0)
  const tokens = `${total('input_tokens')} tokens in, ${total('output_tokens')} out`
  console.log(`${model}: ${entries.length} documents, ${tokens}, $${total('cost').toFixed(4)}`)
}
await agent.close()
