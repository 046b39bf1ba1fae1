// Agents on the local Workflow world. Each has a world of its own on a shared folder, as processes do.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { EventSchema, QueuePayloadSchema } from '@workflow/world'
import { createWorld } from '@workflow/world-local'
import { scriptedModel } from 'cairn-agent/testing'
import { cairnHarness, durableAgent } from 'cairn-agent/vercel'

/**
 * The local world behind the stricter rules of the Vercel one. `intercept(event, write)` may stand in for a
 * write and `queue` for the queue, and after `die()` nothing more gets through.
 */
function guardWorld(local, faults) {
  const alive = (action) => {
    return (...args) => (faults.dead ? Promise.reject(new Error('dead')) : action(...args))
  }
  const create = (runId, event, params) => {
    const { input, result, payload, output } = event.eventData ?? {}
    const isBytes = [input, result, payload, output].every((x) => !x || x instanceof Uint8Array)
    const hasId = /^(step|hook)_[0-7][0-9A-HJKMNP-TV-Z]{25}$/.test(event.correlationId)
    if (!runId || !isBytes || event.specVersion !== local.specVersion)
      throw new TypeError('refused')
    if (event.correlationId && !hasId) throw new TypeError('refused')
    EventSchema.parse({ ...event, runId, eventId: 'evnt', createdAt: new Date() })
    // That world need not answer with the new events.
    const write = () => local.events.create(runId, event, faults.deltas ? params : {})
    return faults.intercept ? faults.intercept(event, write) : write()
  }
  const list = ({ pagination, ...params }) =>
    (faults.list ?? local.events.list)({ ...params, pagination: { limit: 25, ...pagination } })
  return {
    ...local,
    events: { ...local.events, create: alive(create), list: alive(list) },
    streams: { ...local.streams, write: alive(local.streams.write) },
    queue: alive((name, wake, options) => {
      faults.topics.add(name)
      return (faults.queue ?? local.queue)(name, QueuePayloadSchema.parse(wake), options)
    }),
    resolveLatestDeploymentId: async () => 'latest',
    getRuntimeDeadline: async () => faults.deadline?.(),
  }
}

/** `settings` are those of `durableAgent`, with `script`, and `harness` for those of `cairnHarness`. */
export function deploy(t, { script, harness: shared, ...settings } = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), 'cairn-'))
  const mock = scriptedModel(script)
  const openWorld = () => createWorld({ dataDir, recoverActiveRuns: false })
  const observer = openWorld()
  const closers = []
  t.after(async () => {
    await Promise.all(closers.map((close) => close()))
    await observer.close()
    rmSync(dataDir, { recursive: true, force: true, maxRetries: 5 })
  })

  const deployment = {
    mock,
    dataDir,
    errors: [],
    /** Another instance of the function. */
    start({ harness, ...changes } = {}) {
      const local = openWorld()
      const faults = { deltas: closers.length % 2 === 0, topics: new Set() }
      const { provider, endpoint, model } = mock.config(shared?.provider ?? 'claude')
      const agent = durableAgent({
        onError: (error) => deployment.errors.push(error),
        world: guardWorld(local, faults),
        harness: cairnHarness({
          ...{ provider, endpoint, model, dispatch: mock.dispatch },
          ...shared,
          ...harness,
        }),
        ...settings,
        ...changes,
      })
      const close = async () => {
        await agent.close()
        await local.close()
      }
      closers.push(close)
      const die = () => {
        faults.dead = true
        return close()
      }
      return { agent, session: agent.session('chat'), local, faults, close, die }
    },
    /** Every run, oldest first, with its events. */
    async runs() {
      const { data } = await observer.runs.list({ pagination: { sortOrder: 'asc', limit: 1000 } })
      const read = async ({ runId }) => (await observer.events.list({ runId })).data
      return Promise.all(data.map(async (run) => ({ ...run, events: await read(run) })))
    },
    /** The names of all steps. */
    async steps() {
      return (await deployment.runs())
        .flatMap((run) => run.events)
        .flatMap((event) => (event.eventType === 'step_created' ? event.eventData.stepName : []))
    },
  }
  return deployment
}

/** Collects events from `after` on, as a connected client would, through the first that is `wanted`. */
export async function watch(session, wanted, after = 0) {
  const seen = []
  for (let cursor = after; ; ) {
    const { version } = session
    const page = await session.page(cursor, 100)
    for (const event of page.events) {
      seen.push(event)
      if (wanted(event.event, event)) return seen
    }
    cursor = page.next_cursor
    if (page.events.length === 0) await session.wait(5000, version)
  }
}

export async function finish(session, request_id) {
  const isResult = (event) => event.type === 'result' && event.request_id === request_id
  return (await watch(session, isResult)).at(-1).event
}

export async function run(session, prompt, request_id = crypto.randomUUID()) {
  await session.submit({ request_id, prompt })
  return finish(session, request_id)
}

/** The text that a client shows for these events. */
export function shownText(events) {
  let deltas = []
  for (const { event } of events) {
    if (event.type === 'assistant.delta') deltas.push(event)
    if (event.type === 'attempt.retracted')
      deltas = deltas.filter((d) => d.attempt !== event.attempt)
  }
  return deltas.map(({ text }) => text).join('')
}

export const tool = (run, more) => ({ description: 'A tool.', run, ...more })
