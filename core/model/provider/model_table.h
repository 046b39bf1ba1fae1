/* model_table.h: the models that cairn knows, as of 2027-01-02. The first row that matches wins.
 *
 * Columns:
 * - Ids, separated by spaces, with dashes for dots. A final `*` matches the rest.
 * - The most tokens in a prompt, and in a reply (0 if not known).
 * - The thinking levels. One that a model is not known to refuse is allowed.
 * - How thinking is asked for: by EFFORT, by a BUDGET of tokens, or NEVER.
 * - US dollars for a million tokens of input, output, cache read and cache write, at the vendor's
 *   standard rate for a short prompt and its shortest cache life. All are 0 if no price is known.
 *   A cache price alone is 0 if the model has no separate one.
 *
 * The ids are those of @anthropic-ai/sdk 1.25.0 and openai 7.83.0, and a few more. The figures are
 * from @ai-sdk/anthropic 4.0.129, @ai-sdk/openai 4.0.145, pi-ai 1.11.0, litellm 1.115.1 (1.80.0 for
 * retired models) and genai-prices 0.4.2, compared with each other and, for the main current
 * models, with the vendors' pages. The rows under "Assumed" are not published figures. */
#ifndef CAIRN_MODEL_PROVIDER_MODEL_TABLE_H
#define CAIRN_MODEL_PROVIDER_MODEL_TABLE_H

/* clang-format off */
#define MODEL_TABLE(X) \
    /* Claude */ \
    X("claude-fable-5-2 claude-mythos-5-2", \
      1000000, 128000, LEVELS(LOW, MAX), EFFORT, 8, 40, 0.2, 10) \
    X("claude-fable-5-1 claude-mythos-5-1", \
      1000000, 128000, LEVELS(LOW, MAX), EFFORT, 10, 50, 0.25, 12.5) \
    X("claude-fable-5 claude-mythos-5", \
      1000000, 128000, LEVELS(LOW, MAX), EFFORT, 10, 50, 1, 12.5) \
    X("claude-opus-5-6 claude-opus-5-5", 1000000, 128000, LEVELS(LOW, MAX), EFFORT, 4, 20, 0.2, 5) \
    X("claude-opus-5 claude-opus-4-8 claude-opus-4-7", \
      1000000, 128000, LEVELS(NONE, MAX), EFFORT, 5, 25, 0.5, 6.25) \
    X("claude-opus-4-6", \
      1000000, 128000, LEVELS(NONE, MAX) & ~LEVEL(XHIGH), EFFORT, 5, 25, 0.5, 6.25) \
    X("claude-opus-4-5", 200000, 64000, LEVELS(NONE, MAX), BUDGET, 5, 25, 0.5, 6.25) \
    X("claude-opus-4-1 claude-opus-4-0 claude-opus-4", \
      200000, 32000, LEVELS(NONE, MAX), BUDGET, 15, 75, 1.5, 18.75) \
    X("claude-sonnet-5-6 claude-sonnet-5-5", \
      1000000, 128000, LEVELS(LOW, MAX), EFFORT, 2, 10, 0.1, 2.5) \
    X("claude-sonnet-5", 1000000, 128000, LEVELS(NONE, MAX), EFFORT, 2, 10, 0.2, 2.5) \
    X("claude-sonnet-4-6", \
      1000000, 128000, LEVELS(NONE, MAX) & ~LEVEL(XHIGH), EFFORT, 3, 15, 0.3, 3.75) \
    X("claude-sonnet-4-5 claude-sonnet-4-0 claude-sonnet-4 claude-3-7-sonnet", \
      200000, 64000, LEVELS(NONE, MAX), BUDGET, 3, 15, 0.3, 3.75) \
    X("claude-haiku-5-5", 1000000, 128000, LEVELS(NONE, MAX), EFFORT, 0.1, 0.5, 0.01, 0.125) \
    X("claude-haiku-4-5", 200000, 64000, LEVELS(NONE, MAX), BUDGET, 1, 5, 0.1, 1.25) \
    X("claude-3-5-haiku", 200000, 8192, LEVELS(NONE, NONE), NEVER, 0.8, 4, 0.08, 1) \
    /* GPT-6 */ \
    X("gpt-6-3-astra gpt-6-3-astra-healthcare " \
      "gpt-6-2-astra gpt-6-2-astra-healthcare gpt-6-2-astra-law", \
      922000, 128000, LEVELS(LOW, MAX), EFFORT, 8, 40, 0.4, 10) \
    X("gpt-6-astra gpt-6-rosalind", 922000, 128000, LEVELS(LOW, MAX), EFFORT, 10, 50, 1, 12.5) \
    X("gpt-6-astra-healthcare", 922000, 128000, LEVELS(LOW, MAX), EFFORT, 10, 50, 1, 0) \
    X("gpt-6-2-sol gpt-6-2-sol-healthcare gpt-6-1-sol", \
      922000, 128000, LEVELS(LOW, MAX), EFFORT, 2, 10, 0.1, 2.5) \
    X("gpt-6-1-sol-healthcare", 922000, 128000, LEVELS(LOW, MAX), EFFORT, 2, 10, 0.1, 0) \
    X("gpt-6-sol", 922000, 128000, LEVELS(NONE, MAX), EFFORT, 2, 10, 0.2, 2.5) \
    X("gpt-6-1-terra gpt-6-1-terra-healthcare", \
      922000, 128000, LEVELS(NONE, MAX), EFFORT, 1, 5, 0.05, 1.25) \
    X("gpt-6-luna gpt-6-luna-healthcare", \
      922000, 128000, LEVELS(NONE, MAX), EFFORT, 0.1, 0.5, 0.01, 0.125) \
    X("gpt-6-cyber", 922000, 128000, LEVELS(LOW, MAX), EFFORT, 20, 100, 2, 25) \
    /* GPT-5 */ \
    X("gpt-5-6-sol gpt-5-6 gpt-daybreak-blue", \
      922000, 128000, LEVELS(NONE, MAX), EFFORT, 5, 30, 0.5, 6.25) \
    X("gpt-5-6-terra", 922000, 128000, LEVELS(NONE, MAX), EFFORT, 2, 12, 0.2, 2.5) \
    X("gpt-5-6-luna", 922000, 128000, LEVELS(NONE, MAX), EFFORT, 0.2, 1.2, 0.02, 0.25) \
    X("gpt-5-6-cyber gpt-daybreak-red", \
      272000, 128000, LEVELS(NONE, MAX), EFFORT, 12.5, 75, 1.25, 15.625) \
    X("gpt-5-5", 922000, 128000, LEVELS(NONE, XHIGH), EFFORT, 5, 30, 0.5, 0) \
    X("gpt-5-5-pro gpt-5-4-pro", 922000, 128000, LEVELS(MEDIUM, XHIGH), EFFORT, 30, 180, 0, 0) \
    X("gpt-5-4", 922000, 128000, LEVELS(NONE, XHIGH), EFFORT, 2.5, 15, 0.25, 0) \
    X("gpt-5-4-mini", 272000, 128000, LEVELS(NONE, XHIGH), EFFORT, 0.75, 4.5, 0.075, 0) \
    X("gpt-5-4-nano", 272000, 128000, LEVELS(NONE, XHIGH), EFFORT, 0.2, 1.25, 0.02, 0) \
    X("gpt-5-3-codex gpt-5-2", 272000, 128000, LEVELS(NONE, XHIGH), EFFORT, 1.75, 14, 0.175, 0) \
    X("gpt-5-3-chat gpt-5-2-chat", \
      128000, 16384, LEVELS(MEDIUM, MEDIUM), EFFORT, 1.75, 14, 0.175, 0) \
    X("gpt-5-2-pro", 272000, 128000, LEVELS(MEDIUM, XHIGH), EFFORT, 21, 168, 0, 0) \
    X("gpt-5-1 gpt-5-1-codex", 272000, 128000, LEVELS(NONE, HIGH), EFFORT, 1.25, 10, 0.125, 0) \
    X("gpt-5-1-codex-max", 272000, 128000, LEVELS(NONE, XHIGH), EFFORT, 1.25, 10, 0.125, 0) \
    X("gpt-5 gpt-5-codex", 272000, 128000, LEVELS(LOW, HIGH), EFFORT, 1.25, 10, 0.125, 0) \
    X("gpt-5-1-chat", 128000, 16384, LEVELS(MEDIUM, MEDIUM), EFFORT, 1.25, 10, 0.125, 0) \
    X("gpt-5-chat", 128000, 16384, LEVELS(NONE, NONE), NEVER, 1.25, 10, 0.125, 0) \
    X("gpt-5-1-codex-mini", 272000, 128000, LEVELS(NONE, HIGH), EFFORT, 0.25, 2, 0.025, 0) \
    X("gpt-5-mini", 272000, 128000, LEVELS(LOW, HIGH), EFFORT, 0.25, 2, 0.025, 0) \
    X("gpt-5-nano", 272000, 128000, LEVELS(LOW, HIGH), EFFORT, 0.05, 0.4, 0.005, 0) \
    X("gpt-5-pro", 272000, 128000, LEVELS(HIGH, HIGH), EFFORT, 15, 120, 0, 0) \
    /* The o-series and its offshoots */ \
    X("o4-mini", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 1.1, 4.4, 0.275, 0) \
    X("o3 o4-mini-deep-research", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 2, 8, 0.5, 0) \
    X("o3-deep-research", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 10, 40, 2.5, 0) \
    X("o3-pro", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 20, 80, 0, 0) \
    X("o3-mini", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 1.1, 4.4, 0.55, 0) \
    X("o1", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 15, 60, 7.5, 0) \
    X("o1-pro", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 150, 600, 0, 0) \
    X("o1-preview", 128000, 32768, LEVELS(LOW, HIGH), EFFORT, 15, 60, 7.5, 0) \
    X("o1-mini", 128000, 65536, LEVELS(NONE, NONE), NEVER, 1.1, 4.4, 0.55, 0) \
    X("codex-mini", 200000, 100000, LEVELS(LOW, HIGH), EFFORT, 1.5, 6, 0.375, 0) \
    X("computer-use-preview", 8192, 1024, LEVELS(NONE, MAX), EFFORT, 3, 12, 0, 0) \
    /* GPT-4 and GPT-3.5 */ \
    X("gpt-4-1", 1047576, 32768, LEVELS(NONE, NONE), NEVER, 2, 8, 0.5, 0) \
    X("gpt-4-1-mini", 1047576, 32768, LEVELS(NONE, NONE), NEVER, 0.4, 1.6, 0.1, 0) \
    X("gpt-4-1-nano", 1047576, 32768, LEVELS(NONE, NONE), NEVER, 0.1, 0.4, 0.025, 0) \
    X("gpt-4o gpt-4o-search-preview", 128000, 16384, LEVELS(NONE, NONE), NEVER, 2.5, 10, 1.25, 0) \
    X("gpt-4o-mini gpt-4o-mini-search-preview", \
      128000, 16384, LEVELS(NONE, NONE), NEVER, 0.15, 0.6, 0.075, 0) \
    X("chatgpt-4o", 128000, 4096, LEVELS(NONE, NONE), NEVER, 5, 15, 0, 0) \
    X("gpt-4-turbo* gpt-4-0125* gpt-4-1106* gpt-4-vision*", \
      128000, 4096, LEVELS(NONE, NONE), NEVER, 10, 30, 0, 0) \
    X("gpt-4-32k*", 32768, 4096, LEVELS(NONE, NONE), NEVER, 60, 120, 0, 0) \
    X("gpt-4 gpt-4-0613 gpt-4-0314", 8192, 4096, LEVELS(NONE, NONE), NEVER, 30, 60, 0, 0) \
    X("gpt-3-5-turbo gpt-3-5-turbo-0125 gpt-35-turbo", \
      16385, 4096, LEVELS(NONE, NONE), NEVER, 0.5, 1.5, 0, 0) \
    X("gpt-3-5-turbo-1106", 16385, 4096, LEVELS(NONE, NONE), NEVER, 1, 2, 0, 0) \
    X("gpt-3-5-turbo-16k*", 16385, 4096, LEVELS(NONE, NONE), NEVER, 3, 4, 0, 0) \
    X("gpt-3-5-turbo-0613 gpt-3-5-turbo-0301", \
      4097, 4096, LEVELS(NONE, NONE), NEVER, 1.5, 2, 0, 0) \
    /* Assumed from a relative, but for the prices */ \
    X("gpt-6-3-astra-law", 922000, 128000, LEVELS(NONE, MAX), EFFORT, 8, 40, 0.4, 10) \
    X("gpt-6-2-cyber", 922000, 128000, LEVELS(NONE, MAX), EFFORT, 40, 200, 2, 50) \
    X("gpt-rosalind-research", 272000, 0, LEVELS(NONE, MAX), EFFORT, 5, 25, 0.5, 0) \
    /* Assumed from a relative: the rest of each family, the older ones first */ \
    X("claude-3*", 200000, 4096, LEVELS(NONE, NONE), NEVER, 0, 0, 0, 0) \
    X("claude-opus-4-5* claude-sonnet-4-5* claude-haiku-4*", \
      200000, 64000, LEVELS(NONE, MAX), BUDGET, 0, 0, 0, 0) \
    X("claude-opus-* claude-sonnet-* claude-haiku-* claude-fable-* claude-mythos-*", \
      1000000, 128000, LEVELS(NONE, MAX), EFFORT, 0, 0, 0, 0) \
    X("claude-*", 200000, 0, LEVELS(NONE, MAX), EFFORT, 0, 0, 0, 0) \
    X("gpt-4o* gpt-audio*", 128000, 16384, LEVELS(NONE, NONE), NEVER, 0, 0, 0, 0) \
    X("gpt-5-1-* gpt-5-2-* gpt-5-3-*", 272000, 128000, LEVELS(NONE, MAX), EFFORT, 0, 0, 0, 0) \
    X("gpt-5* gpt-6*", 922000, 128000, LEVELS(NONE, MAX), EFFORT, 0, 0, 0, 0)
/* clang-format on */

#endif
