/* chat.h: Chat Completions, in the dialects of the servers that offer it. A reply is stored as
 * its assistant message. */
#ifndef CAIRN_MODEL_PROVIDER_CHAT_CHAT_H
#define CAIRN_MODEL_PROVIDER_CHAT_CHAT_H

#include "model/provider/stream/decoder.h"

/* How a stored reply begins. */
#define CHAT_OPENING "{\"role\":\"assistant\",\"content\":"

void chat_write_request(struct buffer *out, const struct request *request);
void chat_read_event(struct decoder *decoder, yyjson_val *event);
void chat_assemble(struct decoder *decoder);
void chat_unbind(struct buffer *out, struct arena *scratch, struct slice stored);
struct plain_reply chat_read_plain(struct arena *arena, struct slice stored);
void chat_write_plain(struct buffer *out, struct arena *scratch, const struct plain_reply *reply);

/* Whether `model` is served by OpenAI itself, going by its name. */
bool chat_is_openai(struct slice model);

/* The member that holds the text of a reasoning detail of this type, or NULL if it is opaque. */
const char *chat_detail_key(struct slice type);

#endif
