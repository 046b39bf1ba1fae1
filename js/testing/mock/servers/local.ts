/** Servers that people run themselves. */

import { demand } from '../errors.js'
import type { Server } from './index.js'

const TRAINED_WINDOW = 40_960

const OLLAMA_EFFORTS = [undefined, 'high', 'medium', 'low', 'max', 'none']

const tagged = (model: string) => (model.includes(':') ? model : `${model}:latest`)

const ollama: Server = {
  local: true,
  window: 4096,
  dropsHistory: true,
  // A reply runs past the window, and max_completion_tokens is ignored.
  room: ({ body }) => body.max_tokens ?? body.max_output_tokens,
  stream: {
    chunkFields: { system_fingerprint: 'fp_ollama' },
    chatReasoning: 'reasoning',
    usageStyle: 'guessed_start',
    hidesCuts: true,
    dropsCutCalls: true,
  },
  check({ body }, { models, noThinking }) {
    demand(
      models?.map(tagged).includes(tagged(body.model)) ?? true,
      `model '${body.model}' not found`,
      { kind: 'not_found', type: 'not_found_error' },
    )
    const effort = body.reasoning_effort ?? body.reasoning?.effort
    demand(
      OLLAMA_EFFORTS.includes(effort),
      `invalid reasoning value: '${effort}' (must be "high", "medium", "low", "max", or "none")`,
    )
    demand(
      !noThinking || (effort ?? 'none') === 'none',
      `"${body.model}" does not support thinking`,
    )
  },
  // On Messages it ignores a PDF, as llama.cpp does.
  noFiles: { codex: 'file inputs are not currently supported', chat: 'invalid message format' },
  noTools: ({ model }) => ({
    message: `registry.ollama.ai/library/${tagged(model)} does not support tools`,
  }),
  listed: (_, id) => ({ id: tagged(id), owned_by: 'library' }),
  routes: {
    // A model is listed only once a request has loaded it.
    '/api/ps': ({ loaded, window }) => ({
      models: loaded.map(tagged).map((name) => ({ name, model: name, context_length: window })),
    }),
  },
}

const llamaCpp: Server = {
  local: true,
  window: 4096,
  headers: { server: 'llama.cpp' },
  room: ({ tokens, maxOutput = Infinity }, window) => Math.min(window - tokens, maxOutput),
  stream: { hidesCuts: true },
  check({ body }) {
    const items = Array.isArray(body.input) ? body.input : []
    demand(
      items.every((item) => item.role !== 'assistant' || item.type),
      "Cannot determine type of 'item'",
    )
  },
  noFiles: {
    codex: "'input_file' is not supported by llamacpp at this moment",
    chat: 'unsupported content[].type',
  },
  noImages: () => ({
    kind: 'server',
    type: 'server_error',
    message:
      'image input is not supported - hint: if this is unexpected, you may need to provide the mmproj',
  }),
  overflow: ({ tokens, window }) =>
    `request (${tokens} tokens) exceeds the available context size (${window} tokens), try increasing it`,
  envelope({ status, message, type, sizes }) {
    const overflow = sizes && {
      type: 'exceed_context_size_error',
      n_prompt_tokens: sizes.tokens,
      n_ctx: sizes.window,
    }
    return { status, body: { error: { code: status, message, type, ...overflow } } }
  },
  listed: (window) => ({
    owned_by: 'llamacpp',
    meta: { n_ctx: window, n_ctx_train: Math.max(window ?? 0, TRAINED_WINDOW) },
  }),
  routes: { '/props': ({ window }) => ({ default_generation_settings: { n_ctx: window } }) },
}

const vllm: Server = {
  local: true,
  window: 32_768,
  reserveOutput: true,
  stream: { chatReasoning: 'reasoning' },
  // It stops counting at the first token too many.
  overflow: ({ output, window }) =>
    output > window
      ? `max_tokens=${output} cannot be greater than max_model_len=max_total_tokens=${window}. Please request fewer output tokens.`
      : `This model's maximum context length is ${window} tokens. However, you requested ${output} output tokens and your prompt contains at least ${window + 1 - output} input tokens, for a total of at least ${window + 1} tokens. Please reduce the length of the input prompt or the number of requested output tokens.`,
  envelope: ({ status, message, type, param }) => ({
    status,
    body: { error: { message, type, param, code: status } },
  }),
  listed: (window) => ({ owned_by: 'vllm', max_model_len: window }),
}

const lmStudio: Server = {
  local: true,
  window: 4096,
  overflow: ({ tokens, window }) =>
    `Trying to keep the first ${tokens} tokens when context the overflows. However, the model is loaded with context length of only ${window} tokens, which is not enough. Try to load the model with a larger context length, or provide a shorter input`,
  envelope: ({ status, message }) => ({ status, body: { error: message } }),
  listed: () => ({}),
  routes: {
    '/api/v0/models': ({ models, window }) => ({
      object: 'list',
      data: models.map((id) => ({
        id,
        state: 'loaded',
        loaded_context_length: window,
        max_context_length: Math.max(window ?? 0, TRAINED_WINDOW),
      })),
    }),
  },
}

export const LOCAL: Record<string, Server> = {
  ollama,
  'llama.cpp': llamaCpp,
  vllm,
  'lm-studio': lmStudio,
  'chat-only': { apis: ['chat'] },
}
