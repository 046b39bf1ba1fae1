/* regexp.h: JSON Schema's regular expressions, which are JavaScript's with the `u` flag.
 *
 * It follows all ways through a pattern at once and never backtracks. So it lacks back references,
 * and it has no tables for `\p`. */
#ifndef CAIRN_MODEL_CONFIG_REGEXP_H
#define CAIRN_MODEL_CONFIG_REGEXP_H

#include "base/buffer.h"

/* Whether it is well formed and has neither of those. */
bool regexp_is_supported(struct heap *heap, struct slice pattern);

/* Whether it matches somewhere in `text`. Both are valid UTF-8. The work is taken from `*fuel`, and
 * if that ends below 0, the answer means nothing. */
bool regexp_matches(struct heap *heap, struct slice pattern, struct slice text, int64_t *fuel);

#endif
