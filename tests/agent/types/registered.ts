// Only compiled. Were a type `any`, the expected errors would be missing.
import { writeFile } from 'node:fs/promises'
import { trace } from '@opentelemetry/api'
import type { UIMessage } from 'ai'
import { createAgent, type SqlHost, tool } from 'cairn-agent'
import * as v from 'valibot'
import { z } from 'zod'

declare module 'cairn-agent' {
  interface Register {
    context: { user: string }
  }
}
declare const sql: SqlHost

const input = z.object({ order: z.number(), amount: z.number().default(5) })
const agent = await createAgent({
  sql,
  tracer: trace.getTracer('shop'),
  instructions: ({ session, context }) => `${session.trim()} ${context.user.trim()}`,
  api_key: ({ context }) => context.user,
  tools: {
    refund: tool({
      description: 'Refunds.',
      input,
      approval: ({ amount }, { context }) => amount > context.user.length,
      async *run({ order }, { context, request_id, progress, suspend }) {
        progress(order.toFixed() + context.user + request_id)
        // @ts-expect-error The context has no such member.
        yield context.role
        return suspend({ timeout_ms: 5 })
      },
    }),
    locate: tool({ description: 'Asks the browser.', input, timeout_ms: 5 }),
    inline: { description: 'Has no input.', run: (_, { context }) => context.user.trim() },
  },
})
const session = agent.session('main')
const context = { user: 'ann' }

const output = z.object({ due: z.string().transform((text) => new Date(text)) })
const reply = await session.send('Go.', { context, output, at: new Date(), tools: ['refund'] })
const { due } = await reply.object()
export const time: number = due.getTime()
export const retried: { due: Date } = await (await session.retry('go', { output })).object()
export const listed: string[] = await (
  await session.send('Go.', { context, output: v.array(v.string()) })
).object()
export const messages: UIMessage[] = await session.messages()
await writeFile('main.jsonl', session.export())
await agent.import('copy', session.export())
await agent.approvals({ after: (await agent.approvals()).at(-1) })

// @ts-expect-error A provider is no tracer.
await createAgent({ sql, tracer: trace.getTracerProvider() })
// @ts-expect-error The schema has no such member.
export const missing = (await reply.object()).total
// @ts-expect-error A JSON Schema gives no type.
export const untyped: object = await (await session.send('Go.', { context, output: {} })).object()
// @ts-expect-error Tools are promised a context.
await session.send('Go.')
// @ts-expect-error It is of another type.
await session.send('Go.', { context: { user: 7 } })
// @ts-expect-error An answer is one or the other.
await session.resolve('call', { output: 1, error: 'No.' })
