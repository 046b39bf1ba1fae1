// Servers that people run themselves.

const TRAINED_WINDOW = 40_960

const ollama = {
  local: true,
  window: 4096,
  dropsHistory: true,
  stream: { chunkFields: { system_fingerprint: 'fp_ollama' }, chatReasoning: 'reasoning' },
  noTools: ({ model }) => ({
    message: `registry.ollama.ai/library/${tagged(model)} does not support tools`,
  }),
  listed: () => ({ owned_by: 'library' }),
  routes: {
    // A model is listed only once a request has loaded it.
    '/api/ps': ({ loaded, window }) => ({
      models: loaded.map(tagged).map((name) => ({ name, model: name, context_length: window })),
    }),
  },
}

function tagged(model) {
  return model.includes(':') ? model : `${model}:latest`
}

const llamaCpp = {
  local: true,
  window: 4096,
  cutsReplies: true,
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
    meta: { n_ctx: window, n_ctx_train: Math.max(window, TRAINED_WINDOW) },
  }),
  routes: { '/props': ({ window }) => ({ default_generation_settings: { n_ctx: window } }) },
}

const vllm = {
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

const lmStudio = {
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
        max_context_length: Math.max(window, TRAINED_WINDOW),
      })),
    }),
  },
}

export const LOCAL = {
  ollama,
  'llama.cpp': llamaCpp,
  vllm,
  'lm-studio': lmStudio,
  'chat-only': { apis: ['chat'] },
}
