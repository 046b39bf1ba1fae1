// Sessions in Code Mode, and hands for them that live in this process.
import { Hand, LocalHand, loadSandboxModule, RemoteExecutor, RemoteRouter } from 'cairn-agent'
import { openSession } from '../support/session.mjs'

export const sandbox = await loadSandboxModule()
export const policy = { max_frame_bytes: 1_048_576, timeout_ms: 10_000 }

export const exec = (raw) => ({ calls: [{ name: 'exec', raw }] })
export const wait = (input) => ({ calls: [{ name: 'wait', input: { cell_id: '1', ...input } }] })
/** A reply that repeats the latest result, so that the report holds what the model was told. */
export const repeat = (request) => request.newResults[0].text

/** Runs `code`, waits for it as often as needed, and repeats its last result. Survives restarts. */
export const runToEnd = (code) => (request) => {
  if (request.step === 0) return exec(code)
  return repeat(request).startsWith('Script running') ? wait() : repeat(request)
}

/** As openSession, with a new LocalHand for each runtime unless `remote` makes something else. */
export async function openCode(t, settings = {}) {
  const { remote = () => new LocalHand(sandbox), config = { code_mode: true }, limits } = settings
  const carrier = await remote()
  const session = await openSession(t, {
    ...settings,
    config: { ...config, limits },
    options: { remote: carrier },
  })
  return Object.assign(session, {
    carrier,
    reopen: (changes) =>
      openCode(t, { ...settings, mock: session.mock, sql: session.sql, ...changes }),
    /** Runs one cell in a turn of its own, and gives what the model was told. */
    async cell(code) {
      session.mock.script(runToEnd(code))
      return (await session.run('Go.')).ok.message
    },
    nested: (type) => session.ofType(type).filter((event) => event.parent),
  })
}

/** A session that takes hands. `attach` takes a socket that leads to one. */
export async function openWithHands(t, settings = {}) {
  const remote = () => new RemoteRouter(settings.standing?.())
  const session = await openCode(t, { config: { hands: true }, ...settings, remote })
  return Object.assign(session, {
    reopen: (changes) =>
      openWithHands(t, { ...settings, mock: session.mock, sql: session.sql, ...changes }),
    async attach(socket) {
      const executor = socket instanceof RemoteExecutor ? socket : accept(socket)
      await executor.ready()
      const connection = crypto.randomUUID()
      session.carrier.add(connection, executor)
      const name = await session.runtime.catalog(executor.catalog, policy.max_frame_bytes)
      await session.runtime.attach(name, connection)
      return { executor, connection }
    },
    async submitTo(hand) {
      const request_id = crypto.randomUUID()
      await session.runtime.submit(session.scope, { request_id, prompt: 'Go.', metadata: {}, hand })
      return request_id
    },
  })
}

export function accept(socket, ownPolicy = policy) {
  const executor = RemoteExecutor.accept(socket, ownPolicy)
  socket.addEventListener('message', (event) => executor.receive(event.data))
  socket.addEventListener('close', () => executor.disconnected())
  return executor
}

/** Two ends of a socket. `filter(frame)` sees each frame either way, and drops it with false. */
export function socketPair(filter = () => true) {
  const ends = [new EventTarget(), new EventTarget()]
  let open = true
  for (const [side, end] of ends.entries()) {
    end.send = (data) => {
      if (!open || filter(JSON.parse(data), end) === false) return
      setImmediate(
        () => open && ends[1 - side].dispatchEvent(new MessageEvent('message', { data })),
      )
    }
    end.close = (code, reason) => {
      if (!open) return
      open = false
      for (const each of ends) each.closedWith = { code, reason }
      for (const each of ends) setImmediate(() => each.dispatchEvent(new Event('close')))
    }
  }
  return ends
}

/** A Hand whose tools are functions, or `{run, ...definition}`. `dial` opens a link to it. */
export function makeHand(name, tools = {}, options = {}) {
  const calls = []
  const definitions = Object.entries(tools).map(([name, { run: _run, ...definition }]) => ({
    name,
    description: `The hand's ${name}.`,
    parameters: { type: 'object' },
    ...definition,
  }))
  const call = (tool, input, signal) => {
    calls.push(tool)
    return (tools[tool].run ?? tools[tool])(input, signal)
  }
  const hand = new Hand(sandbox, { name, tools: { definitions, call }, ...options })
  return {
    calls,
    dial(filter) {
      const [near, far] = socketPair(filter)
      hand.serve(far)
      return near
    },
  }
}

/** A tool that says when it has been called, and answers when it is told to. */
export function heldTool() {
  const started = Promise.withResolvers()
  const answer = Promise.withResolvers()
  const run = (_input, signal) => {
    started.resolve(signal)
    return answer.promise
  }
  // Not enumerable, or they would become part of the tool's definition.
  return Object.defineProperties(run, {
    started: { value: started.promise },
    answer: { value: answer.resolve },
  })
}

export const aborted = (signal) =>
  signal.aborted || new Promise((resolve) => signal.addEventListener('abort', resolve))

/** What a completed script printed. */
export function printed(told) {
  const heading = 'Script completed\nOutput:\n'
  if (!told.startsWith(heading)) throw new Error(`the script did not complete: ${told}`)
  return told.slice(heading.length).trimEnd()
}
