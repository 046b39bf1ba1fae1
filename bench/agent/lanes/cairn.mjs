// cairn with its default settings, one database a session: in `memory`, in a `wal` file, or in one that is `synced`.
// `socket` is `wal` over the Responses WebSocket.
import { readFileSync } from 'node:fs'
import { AgentRuntime, sessionUuid } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { CONTEXT_WINDOW, INSTRUCTIONS, MODELS, ORIGIN } from '../settings.mjs'

const SCOPE = 'bench'

export async function createLane({ provider, model, variant, wasm }) {
  const module = await WebAssembly.compile(
    readFileSync(wasm ?? new URL(import.meta.resolve('cairn-agent/cairn.wasm'))),
  )
  const config = {
    scope: SCOPE,
    provider,
    model: MODELS[provider],
    endpoint: provider === 'claude' ? `${ORIGIN}/v1/messages` : `${ORIGIN}/v1`,
    subscription: variant === 'socket',
    instructions: INSTRUCTIONS,
    context_window: CONTEXT_WINDOW,
    tools: model.tools,
    limits: model.limits,
  }
  const options = {
    dispatch: async (request) => model.respond(request.body),
    socket: model.socket,
    tools: { call: async (_name, input) => model.lookup(input) },
  }
  let syncs = 0
  let turns = 0

  class CountingSql extends NodeSql {
    transaction(kind, ...rest) {
      if (kind === 'store') syncs++
      return super.transaction(kind, ...rest)
    }
  }

  function openDatabase(name) {
    if (variant === 'memory') return new NodeSql(':memory:')
    return variant === 'synced'
      ? new CountingSql(`${name}.db`)
      : new NodeSql(`${name}.db`, { sync: false })
  }

  async function open(name, { session_id = sessionUuid(), sql = openDatabase(name) } = {}) {
    // Without a listener a host could skip decoding the events, which a real application needs.
    let lastEvent
    const published = (events) => {
      lastEvent = events.at(-1).event
    }
    const runtime = await AgentRuntime.instantiate(module, sql, { published })
    await runtime.open({ ...config, session_id }, options)
    return {
      async turn(text, data) {
        const prompt = data
          ? [
              { type: 'image', mimeType: 'image/png', data },
              { type: 'text', text },
            ]
          : text
        const request_id = `turn-${turns++}`
        await runtime.submit(SCOPE, { request_id, prompt, metadata: {} })
        const outcome = await runtime.drive(request_id)
        if (outcome.finished?.report.status !== 'completed')
          throw new Error(JSON.stringify(outcome))
        if (lastEvent?.request_id !== request_id || lastEvent.type !== 'result')
          throw new Error('no result was published')
        return outcome.finished.report.ok.message
      },
      async close() {
        await runtime.dispose()
        if (variant === 'memory') return { session_id, sql }
        sql.close()
        return { session_id }
      },
    }
  }

  return { open, syncs: variant === 'synced' ? () => syncs : undefined }
}
