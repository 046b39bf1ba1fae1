// The agent that every platform serves to scenarios.mjs. It uses only web standards.

export const TOKEN = 'token-for-everything'
export const READER_TOKEN = 'token-for-reading'
export const STAFF_TOKEN = 'token-for-causes'
export const SECRET = 'postgres://shop:hunter2@db.internal'
export const BODY_BYTES = 256 * 1024

/** Each tool reports to the test's own server, which outlives the host and counts the effects. */
export function agentSettings(env) {
  const effect = (name, more) => ({
    description: `The ${name} tool.`,
    parameters: { type: 'object', properties: { label: { type: 'string' } } },
    async run(input, { call_id, signal }) {
      const body = JSON.stringify({ name, input, call_id })
      return (await fetch(env.EFFECTS_URL, { method: 'POST', body, signal })).text()
    },
    ...more,
  })
  const broken = effect('broken', { run: () => Promise.reject(new Error(`${SECRET} is down`)) })
  const tools = { act: effect('act'), gated: effect('gated', { approval: true }), broken }
  return { env, tools, limits: { backoff_ms: 1, wait_ms: 200 } }
}

function tokenOf({ headers }) {
  const offer = headers.get('authorization') ?? headers.get('sec-websocket-protocol') ?? ''
  return offer.split(/[ ,]+/)[1]
}

export const handlerOptions = {
  base: '/api',
  body_bytes: BODY_BYTES,
  origins: ['https://friend.example'],
  authorize(request, { action }) {
    const token = tokenOf(request)
    return [TOKEN, STAFF_TOKEN].includes(token) || (token === READER_TOKEN && action === 'read')
  },
  show_errors: (request) => tokenOf(request) === STAFF_TOKEN,
}
