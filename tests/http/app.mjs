// The agent that every platform serves to scenarios.mjs. It uses only web standards.

export const TOKEN = 'token-for-everything'
export const READER_TOKEN = 'token-for-reading'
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
  const tools = { act: effect('act'), gated: effect('gated', { approval: true }) }
  return { env, tools, limits: { backoff_ms: 1, wait_ms: 200 } }
}

export const handlerOptions = {
  base: '/api',
  body_bytes: BODY_BYTES,
  origins: ['https://friend.example'],
  authorize({ headers }, { action }) {
    const offer = headers.get('authorization') ?? headers.get('sec-websocket-protocol') ?? ''
    const token = offer.split(/[ ,]+/)[1]
    return token === TOKEN || (token === READER_TOKEN && action === 'read')
  },
}
