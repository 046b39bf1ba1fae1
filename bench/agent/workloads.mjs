// What each row does, the same for every lane. Each gives `{value, counts?}`, and throws if the lane cut a corner.
import { readdirSync, statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { cpuMs, timed } from '../harness/lane.mjs'

const REPLY = { deltas: 200 }
const MAX_SYNCS = 2

const times = (count, make) => Array.from({ length: count }, make)

function expect(what, actual, expected) {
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
      const answer = await this.session.turn(turn.prompt)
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
    if (this.lane.onlyReads) return
    const { texts, calls, tools } = await this.model.lastRequest()
    const history = turns
      .flatMap(({ prompt, results, answer }) => [prompt, ...results, answer])
      .slice(0, -1)
    expect("the last request's messages", texts.filter(Boolean).slice(-history.length), history)
    expect(
      "the last request's calls",
      calls.map((call) => call.input.key),
      turns.flatMap((turn) => turn.keys),
    )
    expect("the last request's tools", tools.length, 1)
  }
}

const converse = (lane, model) => new Conversation(lane, model).open()

/** One short turn, so that modules which load on first use are charged to the `start` row alone. */
async function warmUp(lane, model) {
  const conversation = await converse(lane, model)
  await conversation.play([model.script({ deltas: 2, calls: 1 })])
  await conversation.close()
}

/** Plays `turns` on the clock, checks the conversation, and gives the milliseconds and syncs it took. */
async function measure(conversation, turns) {
  const { syncs } = conversation.lane
  const before = syncs?.()
  const ms = await timed(() => conversation.play(turns))
  await conversation.check()
  return { ms, syncs: syncs && syncs() - before }
}

function per(count, unit, { ms, syncs }) {
  if (syncs === 0) throw new Error('no sync was counted')
  const counts = syncs
    ? [{ name: `syncs a ${unit}`, value: syncs / count, atMost: MAX_SYNCS }]
    : undefined
  return { value: ms / count, counts }
}

async function measureFresh(lane, model, turns) {
  await warmUp(lane, model)
  return measure(await converse(lane, model), turns)
}

/** 40 replies of 50 KB. */
async function withLongHistory(lane, model) {
  const words = Math.round(50_000 / Buffer.byteLength(model.script({ deltas: 10 }).answer))
  return (await converse(lane, model)).play(times(40, () => model.script({ deltas: 10, words })))
}

function settledRss() {
  globalThis.gc()
  globalThis.gc()
  return process.memoryUsage.rss()
}

export const WORKLOADS = {
  async start(lane, model) {
    const conversation = await (await converse(lane, model)).play([model.script({ deltas: 10 })])
    const value = cpuMs()
    await conversation.check()
    return { value }
  },

  async turn(lane, model) {
    return per(
      110,
      'turn',
      await measureFresh(
        lane,
        model,
        times(110, () => model.script(REPLY)),
      ),
    )
  },

  async step(lane, model) {
    const [sessions, calls] = [10, 50]
    const total = { ms: 0, syncs: lane.syncs && 0 }
    await warmUp(lane, model)
    for (const turn of times(sessions, () => model.script({ deltas: 2, calls }))) {
      const conversation = await converse(lane, model)
      const { ms, syncs } = await measure(conversation, [turn])
      total.ms += ms
      if (syncs) total.syncs += syncs
      await conversation.close()
    }
    // The request that brings the answer is a step too.
    return per(sessions * (calls + 1), 'step', total)
  },

  async history(lane, model) {
    const conversation = await withLongHistory(lane, model)
    return per(
      20,
      'turn',
      await measure(
        conversation,
        times(20, () => model.script(REPLY)),
      ),
    )
  },

  async reopen(lane, model) {
    const conversation = await withLongHistory(lane, model)
    const turns = times(10, () => model.script(REPLY))
    let ms = 0
    for (const turn of turns) {
      await conversation.close()
      ms += await timed(async () => (await conversation.open()).play([turn]))
    }
    await conversation.check()
    return { value: ms / turns.length }
  },

  async long(lane, model) {
    const deltas = 50_000
    const { ms } = await measureFresh(lane, model, [model.script({ deltas })])
    return { value: deltas / ms }
  },

  async paced(lane, model) {
    const { ms } = await measureFresh(lane, model, [
      model.script({ deltas: 1000, durationMs: 1000 }),
    ])
    return { value: ms }
  },

  async rss(lane, model) {
    const sessions = 500
    const turns = times(10, () => model.script(REPLY))
    await measureFresh(lane, model, turns)
    const before = settledRss()
    const open = []
    while (open.length < sessions) {
      const conversation = await (await converse(lane, model)).play(turns)
      await conversation.check()
      open.push(conversation)
    }
    const value = (settledRss() - before) / 1024 / sessions
    for (const conversation of open) await conversation.close()
    return { value }
  },

  async stored(lane, model) {
    const conversation = await converse(lane, model)
    await measure(
      conversation,
      times(110, () => model.script(REPLY)),
    )
    await conversation.close()
    return { value: readdirSync('.').reduce((sum, file) => sum + statSync(file).size, 0) / 1024 }
  },
}
