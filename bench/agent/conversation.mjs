// Playing scripted turns through a lane, on the clock, and checking that it cut no corner.
import { isDeepStrictEqual } from 'node:util'
import { timed } from '../harness/lane.mjs'

const MAX_SYNCS = 2

export const times = (count, make) => Array.from({ length: count }, make)

export function expect(what, actual, expected) {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(`${what} differ from the script`)
}

/** A session, with what went through it kept for checking once the clock has stopped. */
class Conversation {
  static #opened = 0
  #played = []

  constructor(lane, model) {
    this.lane = lane
    this.model = model
    this.name = `session-${Conversation.#opened++}`
  }

  async open() {
    this.session = await this.lane.open(this.name, this.saved)
    return this
  }

  async close() {
    this.saved = await this.session.close()
  }

  async play(turns) {
    for (const turn of turns) {
      this.model.begin(turn)
      const answer = await this.session.turn(turn.prompt, turn.image)
      this.#played.push({
        turn,
        answer,
        lookups: this.model.lookups,
        remaining: this.model.remaining,
      })
    }
    return this
  }

  checkReplies() {
    const played = this.#played.splice(0)
    expect(
      'the numbers of requests',
      played.filter(({ remaining }) => remaining > 0),
      [],
    )
    if (this.lane.onlyReads) return played
    for (const { turn, answer, lookups } of played) {
      expect('the replies', answer, turn.answer)
      expect('the tool calls', lookups, turn.keys)
    }
    return played
  }

  /** Call it before any other conversation makes a request. */
  async check() {
    const turns = this.checkReplies().map(({ turn }) => turn)
    if (this.lane.onlyReads || turns[0].frames) return
    checkLastRequest(await this.model.lastRequest(), turns, this.model.tools.length)
  }
}

/** It must hold the whole history of `turns`, but for the last answer. */
export function checkLastRequest({ texts, calls, tools }, turns, toolCount) {
  const history = turns
    .flatMap(({ prompt, results, answer }) => [prompt, ...results, answer])
    .slice(0, -1)
  expect("the last request's messages", texts.filter(Boolean).slice(-history.length), history)
  expect(
    "the last request's calls",
    calls.map((call) => call.input.key),
    turns.flatMap((turn) => turn.keys),
  )
  expect("the last request's tools", tools.length, toolCount)
}

export const converse = (lane, model) => new Conversation(lane, model).open()

/** One short turn, so that modules which load on first use are charged to the `start` row alone. */
export async function warmUp(lane, model) {
  const conversation = await converse(lane, model)
  await conversation.play([model.script({ deltas: 2, calls: 1 })])
  await conversation.close()
}

/** Plays `turns` on the clock, checks the conversation, and gives the milliseconds and syncs it took. */
export async function measure(conversation, turns) {
  const { syncs } = conversation.lane
  const before = syncs?.()
  const ms = await timed(() => conversation.play(turns))
  await conversation.check()
  return { ms, syncs: syncs && syncs() - before }
}

export function per(count, unit, { ms, syncs }) {
  if (syncs === 0) throw new Error('no sync was counted')
  const counts = syncs
    ? [{ name: `syncs a ${unit}`, value: syncs / count, atMost: MAX_SYNCS }]
    : undefined
  return { value: ms / count, counts }
}

export async function measureFresh(lane, model, turns) {
  await warmUp(lane, model)
  return measure(await converse(lane, model), turns)
}

/** A conversation of `replies` replies of 50 KB. */
export async function withLongHistory(lane, model, replies = 40) {
  const words = Math.round(50_000 / Buffer.byteLength(model.script({ deltas: 10 }).answer))
  return (await converse(lane, model)).play(
    times(replies, () => model.script({ deltas: 10, words })),
  )
}
