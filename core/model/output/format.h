/* format.h: how a request asks for an answer that fits the turn's schema.
 *
 * The instructions always have the whole schema, since some servers ignore structured output and
 * others never show it to the model. Where it can, the request also binds the answer to the
 * schema's shape. The answer is checked against the original either way.
 *
 * OF1. Providers bind only to an object, so any other answer is asked for as `{"value": answer}`.
 * OF2. OpenAI has no optional members, so there the model gives null for one that it leaves out. */
#ifndef CAIRN_MODEL_OUTPUT_FORMAT_H
#define CAIRN_MODEL_OUTPUT_FORMAT_H

#include "model/provider/provider.h"

/* OF1 */
bool output_is_wrapped(yyjson_val *schema);

/* Appends the request's instructions, escaped, and after them what it asks of the answer. */
void output_put_instructions(struct buffer *out, const struct request *request);

/* Names a schema in REFUSED_SCHEMA. Never 0. */
uint32_t output_fingerprint(struct heap *heap, yyjson_val *schema);

/* The schema to bind the answer to, in the part of JSON Schema that the provider takes. Nothing if
 * the request is not to be bound. */
struct slice output_binding(struct arena *arena, const struct request *request);

/* If there is a binding, appends OpenAI's form of it under `key`. `before` opens two objects. */
void output_put_openai_format(struct buffer *out, const struct request *request, const char *key,
                              const char *before);

#endif
