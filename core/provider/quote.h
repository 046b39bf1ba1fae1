/* quote.h: repeating a server's words in an error, which goes into the journal. */
#ifndef CAIRN_PROVIDER_QUOTE_H
#define CAIRN_PROVIDER_QUOTE_H

#include "base/buffer.h"

/* Appends `separator` and then `text` on one line, or nothing if it has no words. The core cannot
 * know a key that is quoted to it, so it hides what might be one: if `about_key`, any long word. */
void quote_put(struct buffer *out, const char *separator, struct slice text, bool about_key);

#endif
