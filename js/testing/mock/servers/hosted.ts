/** Hosted services that copy one of the three APIs. */
import type { Provider } from '../../../runtime/contracts.js'
import { demand } from '../errors.js'
import { lacksItems, subschemas } from '../requests/schemas.js'
import type { WireMessage } from '../wire.js'
import type { Server } from './index.js'

const CHAT: Provider[] = ['chat']
const EXTRA = 'Extra inputs are not permitted'

const azure: Server = {
  apis: ['codex', 'chat'],
  stream: { lateCiphertext: true, lateError: true },
  checkKey({ url, headers }, key) {
    const { pathname, searchParams } = new URL(url ?? 'wss://mock.invalid/openai/v1/responses')
    const versionless = pathname.includes('/openai/v1/')
    demand(versionless || searchParams.has('api-version'), 'Resource not found', {
      kind: 'not_found',
    })
    const bearer = versionless ? headers.authorization?.replace('Bearer ', '') : undefined
    const given = headers['api-key'] ?? bearer
    demand(
      given && given === (key ?? given),
      'Access denied due to invalid subscription key or wrong API endpoint. Make sure to provide a valid key for an active subscription and use a correct regional API endpoint for your resource.',
      { kind: 'auth' },
    )
  },
  // Its gateway answers in its own shape, and the model in OpenAI's.
  envelope: ({ status, message }) =>
    [401, 404, 429].includes(status) && { status, body: { error: { code: `${status}`, message } } },
}

function contentMismatch({ content }: WireMessage, index: number) {
  const path = `/messages/${index}`
  if (content === undefined) return `required properties at '${path}' are 'role,content'`
  const types = content === null ? "'string' not in 'null'" : "'array' not in 'string'"
  return `Type mismatch of '${path}/content', ${types}`
}

const workersAi: Server = {
  apis: CHAT,
  reserveOutput: true,
  check({ body: { messages } }) {
    const index = messages.findIndex(({ content }) => typeof content !== 'string')
    if (index < 0) return
    demand(
      false,
      `AiError: Bad input: Error: oneOf at '/' not met, 0 matches: required properties at '/' are 'prompt', ${contentMismatch(messages[index], index)}`,
    )
  },
  overflow: ({ tokens, output, window }) =>
    `AiError: Ai: The estimated number of input and maximum output tokens (${tokens + output}) exceeded this model context window limit (${window}).`,
  envelope({ status, message, kind, code }) {
    const error = { message, code: kind === 'context' ? 5021 : Number(code) || 5006 }
    return {
      status: kind === 'context' ? 413 : status,
      body: { errors: [error], success: false, result: {}, messages: [] },
    }
  },
  routes: {
    '/models': () =>
      demand(false, 'GET not supported for requested URI.', { status: 405, code: 7001 }),
  },
}

// Chat Completions in front of Claude, which makes a text block of any string.
const claudeBridge: Server = {
  apis: CHAT,
  check({ body }) {
    demand(
      !body.messages.some(({ role, content }) => role === 'assistant' && content === ''),
      'messages: text content blocks must be non-empty',
    )
  },
}

const bedrock: Server = {
  apis: ['claude'],
  unknownFields: ['eager_input_streaming', 'strict'],
  check({ body }) {
    demand(!body.cache_control, `cache_control: ${EXTRA}`)
  },
  overflow: () => 'Input is too long for requested model.',
  envelope: ({ status, message }) => ({
    status,
    body: { message: `The model returned the following errors: ${message}` },
  }),
}

const mistral: Server = {
  apis: CHAT,
  unknownFields: ['store', 'reasoning_content'],
  unknownField: (path) => ({
    status: 422,
    message: `${path.join('.')}: ${EXTRA}`,
    detail: [{ type: 'extra_forbidden', loc: ['body', ...path], msg: EXTRA }],
  }),
  overflow: ({ tokens, window }) =>
    `Prompt contains ${tokens} tokens and 0 draft tokens, too large for model with ${window} maximum context length`,
  envelope: ({ status, message, type, detail }) => ({
    status,
    body: {
      object: 'error',
      message: detail ? { detail } : message,
      type,
      param: null,
      code: null,
    },
  }),
}

const fastApi: Server = {
  apis: CHAT,
  unknownFields: ['stream_options'],
  unknownField: mistral.unknownField,
  envelope: ({ status, message, detail }) => ({ status, body: { detail: detail ?? message } }),
}

const groq: Server = {
  apis: CHAT,
  unknownFields: ['prompt_cache_key', 'reasoning_content'],
  stream: { chatReasoning: 'reasoning', usageStyle: 'x_groq' },
  unknownField([field, index, ...rest], { body }) {
    if (field !== 'messages') return { message: `property '${field}' is unsupported` }
    const at = `'messages.${index}'`
    return {
      message: `${at} : for 'role:${body.messages[Number(index)].role}' the following must be satisfied[(${at} : property '${rest.at(-1)}' is unsupported)]`,
    }
  },
  noTools: () => ({ message: '`tool calling` is not supported with this model' }),
  outputRefusal: (_, limit) => ({
    message: `\`max_tokens\` must be less than or equal to \`${limit}\`, the maximum value for \`max_tokens\` is less than the \`context_window\` for this model`,
    param: 'max_tokens',
  }),
  overflow: () => 'Please reduce the length of the messages or completion.',
  listed: (window) => ({ context_window: window }),
}

const cerebras: Server = {
  apis: CHAT,
  unknownFields: ['reasoning_content'],
  unknownField(path, { body }) {
    const [field, index, ...rest] = path
    const parts =
      field === 'messages' ? [field, index, body.messages[Number(index)].role, ...rest] : path
    const name = parts.join('.')
    return {
      message: `${name}: property '${name}' is unsupported`,
      param: 'validation_error',
      code: 'wrong_api_format',
    }
  },
  envelope: ({ status, message, type, param, code }) => ({
    status,
    body: { message, type, param, code },
  }),
}

const gemini: Server = {
  apis: CHAT,
  unknownFields: ['store'],
  stream: { usageStyle: 'reasoning_apart' },
  unknownField: (path) => ({
    message: `Invalid JSON payload received. Unknown name "${path.at(-1)}": Cannot find field.`,
  }),
  check({ body }) {
    for (const [index, tool] of (body.tools ?? []).entries()) {
      for (const [schema, path] of subschemas(tool.function.parameters, ['parameters'])) {
        const at = path.join('.').replace(/properties\.([^.]+)/g, 'properties[$1]')
        demand(
          !lacksItems(schema),
          `* GenerateContentRequest.tools[0].function_declarations[${index}].${at}.items: missing field.`,
        )
      }
    }
  },
  overflow: ({ tokens, window }) =>
    `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
  envelope: ({ status, message }) => ({
    status,
    body: [
      { error: { code: status, message, ...(status === 400 && { status: 'INVALID_ARGUMENT' }) } },
    ],
  }),
}

const xai: Server = {
  apis: ['codex', 'chat'],
  stream: { usageStyle: 'reasoning_apart' },
  unknownField(path, { body }) {
    const name = String(path.at(-1)).replace(/_(.)/g, (_, letter) => letter.toUpperCase())
    return { message: `Model ${body.model} does not support parameter ${name}.` }
  },
  overflow: ({ tokens, window }) =>
    `This model's maximum prompt length is ${window} but the request contains ${tokens} tokens.`,
  envelope: ({ status, message }) =>
    status === 400 && {
      status,
      body: { code: 'Client specified an invalid argument', error: message },
    },
}

const openRouter: Server = {
  reserveOutput: true,
  noTools: ({ tools: [tool] = [] }) => ({
    status: 404,
    message: `No endpoints found that support tool use. Try disabling "${(tool.function ?? tool).name}".`,
  }),
  overflow: ({ tokens, output, window }) =>
    `This endpoint's maximum context length is ${window} tokens. However, you requested about ${tokens + output} tokens.`,
  envelope: ({ status, message }) => ({ status, body: { error: { message, code: status } } }),
  listed: (window) => ({ context_length: window }),
}

export const HOSTED: Record<string, Server> = {
  azure,
  bedrock,
  cerebras,
  'claude-bridge': claudeBridge,
  fastapi: fastApi,
  gemini,
  groq,
  mistral,
  openrouter: openRouter,
  'workers-ai': workersAi,
  xai,
}
