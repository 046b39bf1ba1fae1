/** Runs a scripted turn once for each of its steps, with a crash there, and has the user check each outcome. */
import type { Agent } from '../../agent/agent.js'
import type { SendOptions } from '../../agent/reply.js'
import type { Session } from '../../agent/session.js'
import type { Awaitable } from '../../runtime/contracts.js'
import type {
  AgentEvent,
  Decision,
  FinalReport,
  Prompt,
  Resolution,
  ToolCall,
  ToolStatus,
} from '../../runtime/events.js'
import { describeError, refuseUnknown } from '../../runtime/failure.js'
import { scriptedModel } from '../mock/provider.js'
import { isObject } from '../mock/requests/common.js'
import { mistake } from '../mock/script.js'
import type { MockRequest, Script } from '../mock/types.js'
import {
  CELL_TOOLS,
  checkAgentOptions,
  SESSION,
  SUBAGENT_TOOLS,
  type TestAgentOptions,
} from '../test-agent.js'
import { type Remains, type Step, TestProcess } from './process.js'
import { restartable } from './script.js'

export interface CrashTest<World> {
  prompt: Prompt
  script: Script
  /** Makes what the tools act on, afresh for each run. It survives the crash. */
  world(): Awaitable<World>
  /** Gives the agent's options, at each start. Whatever it makes is lost in the crash. */
  agent(world: World): Awaitable<TestAgentOptions>
  /** Throws if the world is not as it should be once the turn has ended. */
  check(world: World, run: CrashRun): unknown
  /** Answers a call that asks for approval. */
  approve?: ((call: ToolCall, world: World) => Awaitable<Decision>) | undefined
  /** Answers a call that has suspended. */
  resolve?: ((call: ToolCall, world: World) => Awaitable<Resolution>) | undefined
  /** The options of `send`. */
  send?: SendOptions | undefined
  /** The session's name. */
  session?: string | undefined
}

export interface CrashedCall extends ToolCall {
  status: ToolStatus
  output: unknown
  /** How often its `run` was called. */
  runs: number
}

export interface CrashRun {
  /** Where the crash came. The first run has none. */
  step: string | undefined
  report: FinalReport
  calls: CrashedCall[]
  /** What the model was sent, before the crash and after it. */
  requests: MockRequest[]
}

const OWNER = 'crashAtEachStep()'
const REQUIRED = ['world', 'agent', 'check'] as const
const OPTIONAL = ['approve', 'resolve'] as const

function checkTest<World>(test: CrashTest<World>): void {
  if (!isObject(test)) throw mistake(`${OWNER} takes {prompt, script, world, agent, check}`)
  refuseUnknown(OWNER, test, ['prompt', 'script', ...REQUIRED, ...OPTIONAL, 'send', 'session'])
  for (const name of [...REQUIRED, ...OPTIONAL.filter((each) => test[each] !== undefined)]) {
    if (typeof test[name] !== 'function') throw mistake(`${OWNER} needs a function as \`${name}\``)
  }
}

/** Answers as a person or a webhook would, unless that was done before the crash. */
async function answer<World>(
  test: CrashTest<World>,
  world: World,
  session: Session,
  request_id: string,
  event: AgentEvent,
): Promise<void> {
  if (event.type !== 'approval.requested' && event.type !== 'tool.suspended') return
  const { call_id, tool, input } = event
  const { approvals = [], suspended = [] } = (await session.turn(request_id)) ?? {}
  const waiting = event.type === 'approval.requested' ? approvals : suspended
  if (!waiting.some((call) => call.call_id === call_id)) return
  if (event.type === 'approval.requested') {
    if (!test.approve) throw mistake(`${tool} asks for approval, so ${OWNER} needs \`approve\``)
    await session.approve(call_id, await test.approve({ call_id, tool, input }, world))
  } else if (test.resolve) {
    await session.resolve(call_id, await test.resolve({ call_id, tool, input }, world))
  } else {
    throw mistake(`${tool} has suspended, so ${OWNER} needs \`resolve\``)
  }
}

/** Sends the turn, or takes it up, and gives all of its events. */
async function finishTurn<World>(test: CrashTest<World>, world: World, agent: Agent) {
  const session = agent.session(test.session ?? SESSION)
  const request_id = test.send?.request_id ?? 'turn'
  const reply = await session.send(test.prompt, { ...test.send, request_id })
  const events: AgentEvent[] = []
  for await (const { event } of reply.events()) {
    events.push(event)
    await answer(test, world, session, request_id, event)
  }
  return { events, report: await reply.report() }
}

function callsOf(events: AgentEvent[], { runs }: Remains): CrashedCall[] {
  const results = new Map(
    events.flatMap((event) => (event.type === 'tool.result' ? [[event.call_id, event]] : [])),
  )
  return events.flatMap((event) => {
    const result = event.type === 'tool.call' && results.get(event.call_id)
    if (!result) return []
    const { call_id, tool, status, output } = result
    return { call_id, tool, input: event.input, status, output, runs: runs.get(call_id) ?? 0 }
  })
}

/** A misspelt tool or input would leave that tool untested, and an at-most-once check would pass. */
function checkAllRan(events: AgentEvent[], calls: CrashedCall[]): void {
  const waited = (id: string) =>
    events.some((event) => event.type === 'tool.suspended' && event.call_id === id)
  const refused = calls.find(
    ({ call_id, tool, status, runs }) =>
      status === 'failed' &&
      runs === 0 &&
      ![...CELL_TOOLS, ...SUBAGENT_TOOLS].includes(tool) &&
      !waited(call_id),
  )
  if (!refused) return
  throw mistake(
    `the call of ${refused.tool} was refused, so a crash would prove nothing: ${refused.output}`,
  )
}

/** The last process's `steps` are all of the turn's if there was no crash. */
async function runOnce<World>(test: CrashTest<World>, crashAt?: string) {
  const world = await test.world()
  const { script, restart } = restartable(test.script)
  const model = scriptedModel(script)
  const remains: Remains = { commits: [], runs: new Map() }
  for (let step: string | undefined; ; step = crashAt) {
    const process = new TestProcess(remains, step ? undefined : crashAt)
    try {
      const options = checkAgentOptions(await test.agent(process.connect(world)), '`agent`')
      model.options = { provider: options.provider, model: options.model }
      const agent = await process.start(options, model.settings)
      const { events, report } = await finishTurn(test, world, agent)
      if (!process.isDead) {
        const run = { step, report, calls: callsOf(events, remains), requests: model.requests }
        if (crashAt === undefined) checkAllRan(events, run.calls)
        return { world, run, steps: process.steps, rejections: model.rejections }
      }
    } catch (error) {
      if (!process.isDead) throw error
    } finally {
      await process.end()
    }
    restart()
  }
}

function describeRun({ step, calls }: CrashRun): string {
  if (!step) return 'With no crash'
  const notes = calls.flatMap(({ tool, runs, status }) => {
    if (runs > 1) return `${tool} ran again, since it has replay: 'safe'`
    return status === 'unknown' ? `the outcome of ${tool} was unknown` : []
  })
  return [`With a crash ${step}`, ...new Set(notes)].join('; ')
}

async function checkedRun<World>(test: CrashTest<World>, crash?: Step) {
  const { world, run, steps, rejections } = await runOnce(test, crash?.name)
  try {
    if (rejections.length > 0) throw new Error(`the model refused a request: ${rejections[0]}`)
    // Returning is not failing, so a bare comparison would pass unnoticed.
    if ((await test.check(world, run)) === false) throw new Error('`check` gave false')
  } catch (cause) {
    throw new Error(`${describeRun(run)}: ${describeError(cause)}`, { cause })
  }
  if (crash && !crash.isCommit && !run.step) {
    throw mistake(
      `a later run had no step "${crash.name}": each run must begin alike, so make all state in \`world\` or \`agent\``,
    )
  }
  return { run, steps }
}

/** Gives every run, first the one with no crash. Rejects at the first that fails `check`, and names its step. */
export async function crashAtEachStep<World>(test: CrashTest<World>): Promise<CrashRun[]> {
  checkTest(test)
  const { run: whole, steps } = await checkedRun(test)
  if (!whole.calls.some((call) => call.runs > 0)) {
    const why = whole.calls.map(({ tool, output }) => `; ${tool} gave ${JSON.stringify(output)}`)
    throw mistake(`the turn ran no tool, so a crash would prove nothing${why.join('')}`)
  }
  const runs = [whole]
  for (const step of steps) {
    const { run } = await checkedRun(test, step)
    if (run.step) runs.push(run)
  }
  return runs
}
