/* responses.h: OpenAI Responses. A reply is stored as its array of output items. */
#ifndef CAIRN_MODEL_PROVIDER_RESPONSES_RESPONSES_H
#define CAIRN_MODEL_PROVIDER_RESPONSES_RESPONSES_H

#include "model/provider/stream/decoder.h"

void responses_write_request(struct buffer *out, const struct request *request);
void responses_read_event(struct decoder *decoder, yyjson_val *event);
void responses_assemble(struct decoder *decoder);
void responses_unbind(struct buffer *out, struct arena *scratch, struct slice stored);
struct plain_reply responses_read_plain(struct arena *arena, struct slice stored);
void responses_write_plain(struct buffer *out, struct arena *scratch,
                           const struct plain_reply *reply);

/* The members of a request that HTTP and the socket share: all but the input, and then the input
 * from message `first` on. Each follows an earlier member. */
void responses_put_settings(struct buffer *out, const struct request *request);
void responses_put_input(struct buffer *out, const struct request *request, size_t first);

enum block_kind responses_item_kind(yyjson_val *item);

/* Appends the escaped text under `key` of each of `parts`. */
void responses_put_text(struct buffer *out, yyjson_val *parts, const char *key);

/* A kind of call that one of OpenAI's own client tools makes. cairn declares none of them, but a
 * call that comes all the same must be answered in its own shape. */
struct builtin_call {
    const char *type;
    const char *name;
    const char *input;  /* The member that holds the call's input. */
    const char *answer; /* Its output's type and what follows, with `%` for the result's text. */
};

/* NULL if `type` is not one. */
const struct builtin_call *responses_builtin(struct slice type);

#endif
