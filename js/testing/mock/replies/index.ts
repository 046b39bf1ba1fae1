/** Turns a provider-neutral reply into the steps that play it: events, gates, a stall or a cut. */
import type { Provider } from '../../../runtime/contracts.js'
import type { ErrorBody } from '../errors.js'
import { providerError } from '../errors.js'
import { BYTES_PER_TOKEN } from '../requests/limits.js'
import { checkReply } from '../script.js'
import type { Deltas, Point, ScriptedBlock, ScriptedCall, ScriptedReply } from '../types.js'
import * as chat from './chat.js'
import * as claude from './claude.js'
import * as codex from './codex.js'
import { EventList, sseText } from './events.js'
import type { Plan, ReplyBlock, ReplyContext, Step, WireEvent, Writer } from './plan.js'
import { searchBlocks } from './search.js'

const WRITERS: Record<Provider, Writer> = { claude, codex, chat }

const listOf = (value: Deltas): ReplyBlock['deltas'] => [value].flat()
const joined = (deltas: ReplyBlock['deltas']) =>
  deltas.filter((delta) => typeof delta === 'string').join('')

function halves(text: string): [string, string] {
  const characters = [...text]
  const middle = Math.ceil(characters.length / 2)
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')]
}

function callBlock(
  { raw, json, ...call }: ScriptedCall,
  provider: Provider,
  truncated: boolean,
): ReplyBlock {
  const custom = raw !== undefined && provider === 'codex'
  const input = call.input ?? (raw === undefined ? {} : { code: joined(listOf(raw)) })
  const source = custom ? raw : (json ?? JSON.stringify(input))
  const whole = typeof source === 'string' ? halves(source) : listOf(source)
  const deltas = truncated ? [halves(joined(whole))[0]] : whole
  return { ...call, kind: 'call', input, custom, truncated, deltas, text: joined(deltas) }
}

function blocksOf(reply: ScriptedReply, { provider, seed }: ReplyContext): ReplyBlock[] {
  const given: readonly ScriptedBlock[] = reply.blocks ?? [
    ...(reply.thinking === undefined ? [] : [{ thinking: reply.thinking }]),
    ...(reply.search === undefined ? [] : [{ search: reply.search }]),
    ...(reply.text === undefined ? [] : [{ text: reply.text, citations: reply.citations }]),
    ...(reply.calls ?? []).map((call) => ({ call })),
  ]
  const blocks = given.flatMap<ScriptedBlock>((block, index) =>
    block.search ? searchBlocks(block.search, provider, `${seed}${index}`) : block,
  )
  return blocks.map((block, index): ReplyBlock => {
    if (block.native) return { ...block, kind: 'native', deltas: [], text: '' }
    if (block.call)
      return callBlock(block.call, provider, reply.stop === 'length' && index === blocks.length - 1)
    const kind = 'text' in block ? 'text' : 'thinking'
    const deltas = block.redacted ? [] : listOf(block[kind] ?? [])
    return { ...block, kind, deltas, text: joined(deltas) }
  })
}

/** The blocks up to the point where `room` tokens are used. */
function blocksWithin(blocks: ReplyBlock[], room: number): ReplyBlock[] {
  const kept: ReplyBlock[] = []
  let left = room * BYTES_PER_TOKEN
  for (const block of blocks) {
    if (left <= 0) break
    const text = block.text.slice(0, left).toWellFormed()
    const cut = { text, deltas: [text], truncated: block.kind === 'call' }
    kept.push(block.text.length > left ? { ...block, ...cut } : block)
    left -= block.text.length
  }
  return kept
}

function scriptedEvents(reply: ScriptedReply, context: ReplyContext): EventList {
  const { room = Infinity } = context
  const whole = blocksOf(reply, context)
  const wanted = Math.ceil(
    whole.reduce((sum, block) => sum + block.text.length, 1) / BYTES_PER_TOKEN,
  )
  const output = Math.min(wanted, room)
  const fitting = wanted > room ? blocksWithin(whole, room) : whole
  const blocks = fitting.filter((block) => !(context.dropsCutCalls && block.truncated))
  const natural = blocks.some((block) => block.kind === 'call') ? 'calls' : 'end'
  const stop = wanted > room ? 'length' : (reply.stop ?? natural)
  const { cacheRead = 0, cacheWrite = 0 } = reply.usage ?? {}
  const input = Math.max(context.tokens ?? 1, cacheRead + cacheWrite)
  const usage = { input, output, cacheRead, cacheWrite, reasoning: 0, ...reply.usage }
  const events = new EventList()
  WRITERS[context.provider].write(events, { blocks, stop, usage }, context)
  return events
}

/** Divides a recorded body into events that keep their exact bytes. */
function recordedEvents(raw: string | Uint8Array): EventList {
  const bytes = typeof raw === 'string' ? new TextEncoder().encode(raw) : new Uint8Array(raw)
  const events = new EventList()
  let start = 0
  // One character for each byte, so that offsets into the text are offsets into the bytes.
  for (const boundary of new TextDecoder('latin1')
    .decode(bytes)
    .matchAll(/\r\n\r\n|\n\n|\r\r|$/g)) {
    const event = bytes.subarray(start, boundary.index + boundary[0].length)
    const lines = [...new TextDecoder().decode(event).matchAll(/(?:^|[\r\n])data: ?([^\r\n]*)/g)]
    if (event.length > 0)
      events.steps.push({ bytes: event, data: lines.map((line) => line[1]).join('\n') })
    start += event.length
  }
  return events
}

function positionOf(point: Point, { steps, points }: EventList): number {
  if (typeof point === 'number')
    return point < 0 ? Math.max(steps.length + point, 0) : Math.min(point, steps.length)
  if (!(point in points)) throw new Error(`this reply has no point "${point}"`)
  return points[point]
}

/** The fault that ends a reply early, as [point, ...steps]. */
function endingOf(reply: ScriptedReply, context: ReplyContext): [Point, ...Step[]] | undefined {
  const { provider } = context
  if (reply.cut !== undefined) return [reply.cut, { cut: true }]
  if (reply.stall !== undefined) return [reply.stall, { stall: true }]
  if (reply.error === undefined) return undefined
  const { at = 'end' } = typeof reply.error === 'object' ? reply.error : {}
  const { body } = providerError(provider, reply.error)
  return [at, ...[WRITERS[provider].errorEvent(body as ErrorBody, context)].flat()]
}

/** Gives the steps to take before the response's head and in its body, and the provider's ping. */
export function planReply(reply: ScriptedReply, context: ReplyContext): Plan {
  const events =
    reply.raw === undefined ? scriptedEvents(reply, context) : recordedEvents(reply.raw)
  const plan: Plan = { head: [], body: [...events.steps], ping: WRITERS[context.provider].ping }

  const [point, ...ending] = endingOf(reply, context) ?? []
  if (point === 'head') plan.head.push(...ending)
  else if (point !== undefined) plan.body.splice(positionOf(point, events), Infinity, ...ending)

  const { at = 'head', gate } = reply.hold ?? {}
  if (gate && at === 'head') plan.head.unshift({ gate })
  else if (gate) plan.body.splice(positionOf(at, events), 0, { gate })
  return plan
}

const encoder = new TextEncoder()
export const bytesOf = (event: WireEvent): Uint8Array =>
  event.bytes ?? encoder.encode(sseText(event))

/** A reply's SSE events as bytes, for a caller that serves them itself. `seed` makes its ids distinct. */
export function encodeReply(
  provider: Provider,
  reply: string | ScriptedReply,
  context: Partial<ReplyContext> = {},
): Uint8Array[] {
  const { body } = planReply(checkReply(reply), {
    provider,
    model: 'mock',
    seed: '0',
    ...context,
  })
  return body.filter((step) => 'data' in step).map(bytesOf)
}
