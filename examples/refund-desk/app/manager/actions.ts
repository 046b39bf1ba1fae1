'use server'

import type { ContentPart, UiMessage } from 'cairn-agent'
import { revalidatePath } from 'next/cache'
import { redirect } from 'next/navigation'
import { z } from 'zod'
import { getAgent } from '@/lib/agent'
import { Refund, Summary } from '@/lib/schemas'
import { requireManager } from './access'

const DAY_MS = 86_400_000

export async function decide(name: string, call_id: string, form: FormData) {
  const manager = await requireManager()
  const session = (await getAgent()).session(name)
  const call = await session.call(call_id)
  if (call) {
    const asked = Refund.parse(call.input)
    const approved = form.get('decision') === 'approve'
    const amount = Number(form.get('amount'))
    // If another manager was first, their answer stands, and the case shows it.
    await session.approve(call_id, {
      approved,
      input: approved && amount !== asked.amount ? { ...asked, amount } : undefined,
      reason: String(form.get('note')) || undefined,
      by: manager.name,
    })
  }
  revalidatePath('/manager')
}

function transcript({ role, parts }: UiMessage): ContentPart[] {
  return parts.flatMap((part): ContentPart[] => {
    if (part.type === 'text') return [{ type: 'text', text: `${role}: ${part.text}` }]
    if ('toolCallId' in part) return [{ type: 'text', text: JSON.stringify(part) }]
    if (part.type !== 'file') return []
    const file = { mimeType: part.mediaType, data: part.url.slice(part.url.indexOf(',') + 1) }
    return [{ type: file.mimeType.startsWith('image/') ? 'image' : 'file', ...file }]
  })
}

/** In a session of its own, since the customer's may be waiting for this very manager. */
export async function summarize(name: string) {
  const user = await requireManager()
  const agent = await getAgent()
  const messages = await agent.session(name).messages({ limit: 20 })
  const scratch = agent.session(`summary-${crypto.randomUUID()}`)
  try {
    const reply = await scratch.send(
      [...messages.flatMap(transcript), { type: 'text', text: 'Sum this case up.' }],
      { output: Summary, tools: [], context: { user } },
    )
    return { summary: await reply.object() }
  } catch (error) {
    console.error(error)
    return { error: 'The case could not be summed up.' }
  } finally {
    await scratch.remove()
  }
}

/** The customer starts afresh, and the shop keeps a copy. */
export async function closeCase(name: string) {
  await requireManager()
  const session = (await getAgent()).session(name)
  // A fork has only finished turns, so one that waits or is for later would be lost.
  if ((await session.pending()).length > 0) redirect(`/manager/${name}`)
  await session.fork(`closed-${name}-${Date.now()}`)
  await session.remove()
  redirect('/manager')
}

export async function importCase(form: FormData) {
  await requireManager()
  const agent = await getAgent()
  const log = z.file().parse(form.get('log'))
  const session = await agent.import(`imported-case-${Date.now()}`, log.stream())
  // It is only a record, so a refund that was waiting in it must not be asked for again.
  for (const { report } of await session.pending()) await session.cancel(report.request_id)
  redirect(`/manager/${session.name}`)
}

export async function deleteOldCases(form: FormData) {
  await requireManager()
  const days = z.coerce.number().min(0).parse(form.get('days'))
  const agent = await getAgent()
  await agent.prune({ before: Date.now() - days * DAY_MS })
  revalidatePath('/manager')
}
