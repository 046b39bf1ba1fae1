// The agent that every platform serves to scenarios.mjs. It uses only web standards.

export const TOKEN = 'token-for-everything'
export const READER_TOKEN = 'token-for-reading'
export const STAFF_TOKEN = 'token-for-causes'
export const CUSTOMER_TOKEN = 'token-of-a-customer'
export const MANAGER_TOKEN = 'token-of-a-manager'
export const WEBHOOK_TOKEN = 'token-of-a-webhook'
export const BIG_TOKEN = 'token-with-a-large-context'
export const CONTEXT_SECRET = 'key-in-the-context'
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
  const tools = {
    act: effect('act'),
    gated: effect('gated', { approval: true }),
    confirm: effect('confirm', { approval: true }),
    broken,
    whoami: effect('whoami', { run: (_, { context }) => context?.user ?? 'nobody' }),
    locate: { description: 'The browser answers it.', parameters: broken.parameters },
    pay: effect('pay', {
      run: ({ label }, { suspend }) => suspend(label === 'soon' ? { timeout_ms: 300 } : {}),
    }),
    track: effect('track', {
      async run(input, call) {
        call.progress({ done: 1 })
        return tools.act.run(input, call)
      },
    }),
  }
  const fallbacks = env.FALLBACK ? { fallbacks: [{ model: env.FALLBACK }] } : {}
  return { env, tools, ...fallbacks, limits: { backoff_ms: 1, wait_ms: 200 } }
}

const CUSTOMER_TOOLS = ['act', 'gated', 'confirm', 'whoami', 'locate', 'pay', 'track']

function customer({ action, tool }, more) {
  if (action === 'approve') return tool === 'confirm' && { by: 'ada' }
  if (action === 'resolve') return tool !== 'pay'
  if (!['read', 'submit', 'cancel', 'rewind'].includes(action)) return false
  return { context: { user: 'ada', key: CONTEXT_SECRET, ...more }, tools: CUSTOMER_TOOLS }
}

const RULES = {
  [TOKEN]: () => true,
  [STAFF_TOKEN]: () => true,
  [READER_TOKEN]: ({ action }) => action === 'read',
  [CUSTOMER_TOKEN]: customer,
  [BIG_TOKEN]: (access) => customer(access, { notes: 'é'.repeat(10_000) }),
  [MANAGER_TOKEN]: ({ action, input }) =>
    action === 'approve' ? input.label !== 'dear' && { by: 'mia' } : action === 'read',
  [WEBHOOK_TOKEN]: ({ action, tool }) => action === 'resolve' && tool === 'pay',
}

function tokenOf({ headers }) {
  const offer = headers.get('authorization') ?? headers.get('sec-websocket-protocol') ?? ''
  return offer.split(/[ ,]+/)[1]
}

export const handlerOptions = {
  base: '/api',
  body_bytes: BODY_BYTES,
  origins: ['https://friend.example'],
  authorize: (request, access) => RULES[tokenOf(request)]?.(access) ?? false,
  show_errors: (request) => tokenOf(request) === STAFF_TOKEN,
}
