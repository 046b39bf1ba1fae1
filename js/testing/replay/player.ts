/** Plays the model's part from a recording, and pairs the calls that follow with the recorded ones. */
import type { LoggedEvent } from '../../runtime/events.js'
import { deferred } from '../mock/playback.js'
import { isObject } from '../mock/requests/common.js'
import type { MockRequest, ScriptedReply } from '../mock/types.js'
import { canonicalJson } from './json.js'
import { type Call, type Conversation, type Reply, Transcript } from './transcript.js'

/** Ends a conversation whose recorded turn did not complete. */
const NO_REPLY = 'The recording has no further reply.'

/** A call that never ended might hang again, and one that cairn refused at once may have lost its input. */
export function isPlayable(call: Call): boolean {
  const { result, seq, parent } = call
  if (!result || result.status === 'cancelled') return false
  return parent ? isPlayable(parent) : result.status !== 'failed' || result.seq !== seq + 1
}

export class Player {
  readonly live = new Transcript()
  readonly #recorded: Transcript
  /** The live call of each recorded one, and the reverse. */
  readonly #pairs = new Map<Call, Call>()
  /** The recorded calls that each live conversation has been given, in order. */
  readonly #given = new Map<Conversation, Call[]>()
  readonly #played = new Set<Reply>()
  /** Today's ids of subagents, by the recorded ones. */
  readonly #agentIds = new Map<string, string>()
  #change = deferred()
  /** The turn that is being replayed. */
  request_id = ''

  constructor(recorded: Transcript) {
    this.#recorded = recorded
  }

  pairOf(call: Call | undefined): Call | undefined {
    return call && this.#pairs.get(call)
  }

  readonly noteEvents = (events: LoggedEvent[]): void => {
    for (const logged of events) {
      this.live.add(logged)
      const { event } = logged
      if (event.type === 'tool.call') this.#pair(this.live.calls.get(event.call_id) as Call)
      if (event.type === 'agent.queued') this.#pairAgent(event.agent)
    }
    this.#change.resolve()
    this.#change = deferred()
  }

  /** A request does not say whose it is, so each reply names its conversation in its thinking. */
  readonly script = async (request: MockRequest): Promise<ScriptedReply> => {
    const conversation = this.#askerOf(request)
    const thinking = conversation.origin?.agent_id ?? 'root'
    const given = this.#given.get(conversation) ?? []
    this.#given.set(conversation, given)
    const replies = this.#recordingOf(conversation)?.replies ?? []
    const ofTurn = replies.filter(({ request_id }) => request_id === this.request_id)
    for (const reply of ofTurn.filter((each) => !this.#played.has(each))) {
      this.#played.add(reply)
      const calls = reply.calls.filter(isPlayable)
      // A steer or a report made the turn go on after that text. Here it would end the turn.
      if (calls.length === 0 && !reply.isFinal) continue
      while (!this.#isDue(reply, conversation)) await this.#change.promise
      given.push(...calls)
      return {
        thinking,
        text: reply.text || (calls.length > 0 ? undefined : NO_REPLY),
        calls: calls.map((call) => ({ name: call.tool, input: this.#withAgentIds(call.input) })),
      }
    }
    return { thinking, text: ofTurn.findLast((reply) => reply.isFinal)?.text || NO_REPLY }
  }

  #askerOf({ thinking, prompts }: MockRequest): Conversation {
    const { conversations, root } = this.live
    if (thinking.length > 0) return conversations.get(thinking.at(-1)) ?? root
    const isNew = (each: Conversation) =>
      each.isRunning && !this.#given.has(each) && each.origin?.task === prompts[0]
    return [...conversations.values()].find(isNew) ?? root
  }

  #recordingOf(live: Conversation): Conversation | undefined {
    return live.origin ? this.pairOf(live.origin.call)?.spawned : this.#recorded.root
  }

  /** A cell's calls may come in another order. */
  #pair(call: Call): void {
    const { parent, conversation, tool, input } = call
    const isSame = (other: Call) =>
      !this.#pairs.has(other) &&
      other.tool === tool &&
      canonicalJson(this.#withAgentIds(other.input)) === canonicalJson(input)
    const recorded = parent
      ? this.pairOf(parent)?.children.find(isSame)
      : this.#given.get(conversation)?.[conversation.calls.length - 1]
    if (recorded) this.#pairs.set(call, recorded).set(recorded, call)
  }

  #pairAgent(agent_id = ''): void {
    const live = this.live.conversations.get(agent_id)
    const recorded = live && this.#recordingOf(live)?.origin
    if (recorded) this.#agentIds.set(recorded.agent_id, agent_id)
  }

  /** Keeps conversations that run at once in their recorded order, since one's tools may rely on another's. */
  #isDue({ seq, request_id }: Reply, asker: Conversation): boolean {
    return [...this.live.conversations.values()].every((live) => {
      const recorded = live !== asker && live.isRunning && this.#recordingOf(live)
      if (!recorded) return true
      const ended = recorded.endings.filter((ending) => ending < seq).length
      if (live.origin && live.endings.length < ended) return false
      return recorded.calls.every(
        (call) =>
          call.request_id !== request_id ||
          !(call.result && call.result.seq < seq && isPlayable(call)) ||
          this.pairOf(call)?.result,
      )
    })
  }

  /** The ids of subagents follow from positions in the log, which differ. */
  #withAgentIds(input: unknown): unknown {
    if (!isObject(input)) return input
    const today = (id: unknown) => this.#agentIds.get(id as string) ?? id
    const { agent_id, agent_ids } = input
    return {
      ...input,
      ...(agent_id !== undefined && { agent_id: today(agent_id) }),
      ...(Array.isArray(agent_ids) && { agent_ids: agent_ids.map(today) }),
    }
  }
}
