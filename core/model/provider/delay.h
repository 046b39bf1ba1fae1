/* delay.h: how long a server asks to be left alone. */
#ifndef CAIRN_MODEL_PROVIDER_DELAY_H
#define CAIRN_MODEL_PROVIDER_DELAY_H

#include "base/slice.h"

/* In milliseconds, from the first that names a delay: the `retry-after-ms` header, `retry-after` in
 * seconds or as an HTTP date, or "try again in 1m11.5s" in the lower-case `message`. Else 0. */
uint64_t delay_asked(struct slice retry_after_ms, struct slice retry_after, struct slice message,
                     uint64_t wall_clock);

#endif
