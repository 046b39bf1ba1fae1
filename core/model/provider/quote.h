/* quote.h: repeating a server's words in an error, which goes into the journal. */
#ifndef CAIRN_MODEL_PROVIDER_QUOTE_H
#define CAIRN_MODEL_PROVIDER_QUOTE_H

#include "base/json.h"

/* Appends `separator` and then `text` on one line, or nothing if it has no words. A host need not
 * name its secrets, so this hides what might be one: if `about_key`, any long word. */
void quote_put(struct buffer *out, const char *separator, struct slice text, bool about_key);

/* By this and its length a host names a secret to the core, without giving it away. It is FNV-1a in
 * 32 bits. */
uint32_t quote_fingerprint(struct slice secret);

/* The first 4 KiB of `text`, with `[redacted]` for each of `secrets`, a list of `[length,
 * fingerprint]`. */
struct slice quote_without_secrets(struct arena *arena, struct slice text, yyjson_val *secrets);

#endif
