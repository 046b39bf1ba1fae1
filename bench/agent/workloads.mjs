// What each row does, the same for every lane. Each gives `{value, counts?}`, and throws if the lane cut a corner.
import { readdirSync, statSync } from 'node:fs'
import { cpuMs, timed } from '../harness/lane.mjs'
import {
  converse,
  measure,
  measureFresh,
  per,
  times,
  warmUp,
  withLongHistory,
} from './conversation.mjs'

const REPLY = { deltas: 200 }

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
