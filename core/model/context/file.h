/* file.h: an attached file as a part of a message.
 *
 * A PDF keeps its base64, for the provider to read. A text file becomes text under its name, which
 * every model takes. */
#ifndef CAIRN_MODEL_CONTEXT_FILE_H
#define CAIRN_MODEL_CONTEXT_FILE_H

#include "base/buffer.h"
#include "model/provider/message.h"

/* As base64. With it, a request stays below the default `request_bytes` and Anthropic's limit. */
enum { FILE_BYTES = 20 << 20, FILE_NAME_BYTES = 255 };

struct file {
    struct slice base64; /* With its padding, and nothing else. */
    struct slice type;   /* As declared, with any parameters. */
    struct slice name;   /* Not escaped. May be empty. */
};

/* Fills `out`, or returns what is wrong with the file. */
const char *file_read(struct arena *arena, struct file file, struct part *out);

/* Replaces what `out` held. */
struct slice file_decode_base64(struct buffer *out, struct slice base64);

#endif
