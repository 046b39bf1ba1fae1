// What each row of the `python` suite plays, and the checks of what a lane made of it.
import { checkLastRequest, expect, times } from '../agent/conversation.mjs'
import { Model } from '../agent/model.mjs'
import { describe, runWithModel } from './server.mjs'

const REPLY = { deltas: 200 }
const SESSION_NAME = /session-\d+/

/** `count` sessions with the same turns. Those `before` are off the clock. */
const sessions = (count, turns, before = []) => times(count, () => ({ before, turns }))
/** Loads a lane's lazy modules, and opens its connections. */
const warmUp = (model, count = 1) => sessions(count, [], [model.script({ deltas: 2, calls: 1 })])

/** Each gives its sessions, and what the time is divided by. */
const WORKLOADS = {
  start: (model) => ({ sessions: sessions(1, [model.script({ deltas: 10 })]), fromStart: true }),

  turn(model) {
    const turns = times(110, () => model.script(REPLY))
    return { sessions: [...warmUp(model), ...sessions(1, turns)], per: 110 }
  },

  step(model) {
    const turn = model.script({ deltas: 2, calls: 50 })
    // The request that brings the answer is a step too.
    return { sessions: [...warmUp(model), ...sessions(3, [turn])], per: 3 * 51 }
  },

  history(model) {
    const words = Math.round(50_000 / model.script({ deltas: 10 }).answer.length)
    const before = times(40, () => model.script({ deltas: 10, words }))
    const turns = times(20, () => model.script(REPLY))
    return { sessions: sessions(1, turns, before), per: 20 }
  },

  crowd(model) {
    const turns = times(2, () => model.script({ ...REPLY, calls: 1 }))
    return { sessions: [...warmUp(model, 100), ...sessions(100, turns)], per: 200, atOnce: true }
  },
}

/** A session as the model sees it. Its prompts begin with its name, by which its requests are known. */
class Script {
  constructor(name, { before, turns }) {
    this.name = name
    this.untimed = before.length
    this.turns = [...before, ...turns].map((turn) => ({
      ...turn,
      prompt: `${name} ${turn.prompt}`,
    }))
    this.responses = this.turns.flatMap((turn) => turn.responses)
  }

  /** What worker.py is told, which leaves out the answers. */
  toJSON() {
    const turns = this.turns.map(({ prompt, responses }) => [prompt, responses.length])
    return { name: this.name, before: turns.splice(0, this.untimed), turns }
  }

  respond(body) {
    if (this.responses.length === 0) throw new Error('one request too many')
    this.lastBody = body
    return { events: this.responses.shift() }
  }

  check(provider, streamed) {
    const { turns } = this
    expect(
      'the streamed replies',
      streamed,
      turns.map((turn) => turn.answer),
    )
    checkLastRequest(describe(provider, this.lastBody), turns, 1)
  }
}

export async function measureWorkload(workload, { module, provider, role }, directory) {
  const plan = WORKLOADS[workload](new Model(provider, 'ascii'))
  const scripts = plan.sessions.map((session, index) => new Script(`session-${index}`, session))
  const byName = new Map(scripts.map((script) => [script.name, script]))
  const respond = (body) => {
    const [name] = SESSION_NAME.exec(body.toString('latin1', 0, 4096)) ?? []
    if (!name) throw new Error('a request has lost its first prompt')
    return byName.get(name).respond(body)
  }
  const job = { lane: module, sessions: scripts, at_once: plan.atOnce ?? false }
  const [output] = await runWithModel({ script: 'worker.py', job, provider, respond }, directory)

  expect('the numbers of requests', scripts.flatMap((script) => script.responses).length, 0)
  if (role !== 'floor') {
    for (const script of scripts) script.check(provider, output.streamed[script.name])
    const keys = scripts.flatMap((script) => script.turns).flatMap((turn) => turn.keys)
    expect('the tool calls', output.lookups.toSorted(), keys.toSorted())
  }
  if (plan.fromStart) return { value: output.process_ms }
  const counts = [{ name: 'ms of wall time', value: output.wall_ms / plan.per }]
  return { value: output.cpu_ms / plan.per, counts }
}
