/* claude.h: Anthropic Messages. A reply is stored as its array of content blocks. */
#ifndef CAIRN_MODEL_PROVIDER_CLAUDE_CLAUDE_H
#define CAIRN_MODEL_PROVIDER_CLAUDE_CLAUDE_H

#include "model/provider/stream/decoder.h"

void claude_write_request(struct buffer *out, const struct request *request);
void claude_read_event(struct decoder *decoder, yyjson_val *event);
void claude_assemble(struct decoder *decoder);
void claude_unbind(struct buffer *out, struct arena *scratch, struct slice stored);
struct plain_reply claude_read_plain(struct arena *arena, struct slice stored);
void claude_write_plain(struct buffer *out, struct arena *scratch, const struct plain_reply *reply);

enum block_kind claude_block_kind(yyjson_val *block);

#endif
