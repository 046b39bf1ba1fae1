/** Runs an exported session's turns again, with its replies and today's tools, and compares the calls. */

import { memorySql } from '#memory-sql'
import type { Session } from '../../agent/session.js'
import type { FinalReport, ToolCall, ToolStatus, TurnContext } from '../../runtime/events.js'
import { describeError, HostFailure, isThenable, refuseUnknown } from '../../runtime/failure.js'
import type { Lines } from '../../runtime/line-parts.js'
import { scriptedModel } from '../mock/provider.js'
import { isObject } from '../mock/requests/common.js'
import { mistake } from '../mock/script.js'
import {
  CELL_TOOLS,
  checkAgentOptions,
  SESSION,
  SUBAGENT_TOOLS,
  startTestAgent,
  type TestAgentOptions,
} from '../test-agent.js'
import { canonicalJson } from './json.js'
import { isPlayable, Player } from './player.js'
import { type RecordedTurn, readRecording } from './recording.js'
import type { Call, Transcript } from './transcript.js'

export interface ReplayOptions {
  agent: TestAgentOptions
  /** For the turns that had one. An export has none. */
  context?: TurnContext | undefined
  /** Gives the part of an output that must stay the same, such as all but a time. It sees both outputs. */
  normalize?: ((output: unknown, call: ToolCall) => unknown) | undefined
  /** The session's name. */
  session?: string | undefined
}

export interface ReplayedCall extends ToolCall {
  status: ToolStatus | undefined
  output: unknown
}

export interface ReplayedTurn {
  report: FinalReport
  /** Of your own tools, also in cells and subagents. */
  calls: ReplayedCall[]
}

const OWNER = 'replaySession()'

const UNLIMITED = 2 ** 30

function checkOptions(options: ReplayOptions): void {
  if (!isObject(options)) throw mistake(`${OWNER} takes an export and {agent}`)
  refuseUnknown(OWNER, options, ['agent', 'context', 'normalize', 'session'])
  checkAgentOptions(options.agent, '`agent`')
  if (options.normalize !== undefined && typeof options.normalize !== 'function')
    throw mistake(`${OWNER} needs a function as \`normalize\``)
}

/** The results of cairn's own tools hold ids and depend on timing. */
function ownCalls({ calls }: Transcript, request_id: string, agent: TestAgentOptions): Call[] {
  const builtIn = [
    ...(agent.code_mode ? CELL_TOOLS : []),
    ...(agent.subagents ? SUBAGENT_TOOLS : []),
  ]
  return [...calls.values()].filter(
    (call) => call.request_id === request_id && !builtIn.includes(call.tool),
  )
}

/** Any two promises would compare as equal, and so would two missing values. */
function normalized(output: unknown, call: ToolCall, { normalize }: ReplayOptions): unknown {
  if (!normalize) return output
  const kept = normalize(output, call)
  if (kept !== undefined && !isThenable(kept)) return kept
  const given = kept === undefined ? 'nothing' : 'a promise'
  throw mistake(
    `\`normalize\` gave ${given} for ${call.tool}: return the part to compare, or null for none`,
  )
}

function outcomeOf(call: Call, options: ReplayOptions): string {
  const { call_id, tool, input, result, decisions, hasSuspended } = call
  const asked = decisions ? 'asked for approval and ' : ''
  if (hasSuspended) return `${asked}suspended`
  const { status, output } = result ?? {}
  const kept =
    status === 'completed' ? normalized(output, { call_id, tool, input }, options) : output
  return `${asked}ended as ${status}, with ${canonicalJson(kept)}`
}

function differences(player: Player, recorded: Call[], live: Call[], options: ReplayOptions) {
  const title = ({ tool, input }: Call) => `${tool}(${JSON.stringify(input)})`
  const changed = recorded.filter(isPlayable).flatMap((call) => {
    const now = player.pairOf(call)
    if (!now) return `${title(call)} is no longer called`
    if (call.result?.status === 'unknown') return []
    const [before, after] = [outcomeOf(call, options), outcomeOf(now, options)]
    return before === after ? [] : `${title(call)}\n    recorded: ${before}\n    replayed: ${after}`
  })
  const added = live.filter((call) => !player.pairOf(call))
  return [...changed, ...added.map((call) => `${title(call)} is not in the recording`)]
}

/** Gives a call that waits the answer that it got then. */
async function answer(session: Session, call: Call, recorded: Call | undefined, asks: boolean) {
  const missing = 'The recording has no answer to this call.'
  if (asks) {
    // Those before the last were edits that the tool refused.
    const decision = call.decisions?.length ? undefined : recorded?.decisions?.at(-1)
    const deny = (reason: string) => session.approve(call.call_id, { approved: false, reason })
    if (!decision) return deny(missing)
    return session.approve(call.call_id, decision).catch((error) => {
      if (error instanceof HostFailure && error.kind === 'invalid')
        return deny(describeError(error))
      throw error
    })
  }
  const { status, output = missing } = (recorded?.hasSuspended && recorded.result) || {}
  return session.resolve(
    call.call_id,
    status === 'completed' ? { output } : { error: String(output) },
  )
}

async function playTurn(
  session: Session,
  player: Player,
  turn: RecordedTurn,
  options: ReplayOptions,
) {
  const { request_id, prompt, output, settings, had_context } = turn
  const context = had_context ? options.context : undefined
  player.request_id = request_id
  const reply = await session.send(prompt, { request_id, output, tools: settings?.tools, context })
  for await (const { event } of reply.events()) {
    if (event.type !== 'approval.requested' && event.type !== 'tool.suspended') continue
    const call = player.live.calls.get(event.call_id) as Call
    await answer(session, call, player.pairOf(call), event.type === 'approval.requested')
  }
  return reply.report()
}

/** Rejects at the first turn whose calls differ from the recorded ones, and lists how. */
export async function replaySession(lines: Lines, options: ReplayOptions): Promise<ReplayedTurn[]> {
  checkOptions(options)
  if (
    isThenable(lines) ||
    lines instanceof URL ||
    (typeof lines === 'string' && /^[^{\n]+$/.test(lines))
  )
    throw mistake(`${OWNER} takes the export itself, such as \`await readFile(path)\``)
  const { turns, transcript } = await readRecording(lines)
  if (turns.length === 0) throw mistake('the export has no turn that ran')
  const needy = options.context === undefined && turns.find((turn) => turn.had_context)
  if (needy)
    throw mistake(`the turn "${needy.request_id}" had a context, so ${OWNER} needs \`context\``)

  const player = new Player(transcript)
  const settings: TestAgentOptions = {
    ...options.agent,
    // The model has no summary to give, and may wait many times for a cell that now ends sooner.
    context_window: UNLIMITED,
    limits: { ...options.agent.limits, request_bytes: UNLIMITED, repeats: UNLIMITED },
    published(session, events) {
      player.noteEvents(events)
      return options.agent.published?.(session, events)
    },
  }
  const model = scriptedModel(player.script, { strict: false })
  const sql = memorySql()
  const agent = await startTestAgent(settings, sql, model.settings)
  try {
    const session = agent.session(options.session ?? SESSION)
    const replayed: ReplayedTurn[] = []
    for (const turn of turns) {
      const report = await playTurn(session, player, turn, options)
      // Each holds the whole conversation.
      model.requests.length = 0
      const [recorded, live] = [transcript, player.live].map((each) =>
        ownCalls(each, turn.request_id, options.agent),
      )
      const found = differences(player, recorded, live, options)
      if (turn.status === 'completed' && report.status === 'failed')
        found.unshift(`it now fails: ${report.error}`)
      if (found.length > 0) {
        const title = `The turn "${turn.request_id}" differs from its recording:`
        throw new Error([title, ...found].join('\n  '))
      }
      const calls = live.map(({ call_id, tool, input, result }) => {
        return { call_id, tool, input, status: result?.status, output: result?.output }
      })
      replayed.push({ report, calls })
    }
    return replayed
  } finally {
    await agent.close()
    sql.close()
  }
}
