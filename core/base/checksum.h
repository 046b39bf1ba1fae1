/* checksum.h: noticing damage to stored bytes. It is stored, so it never changes (docs/format.md).
 * It is no defence against someone who means to collide. */
#ifndef CAIRN_BASE_CHECKSUM_H
#define CAIRN_BASE_CHECKSUM_H

#include "base/slice.h"

/* Of `body` and the `place` where it is stored. It has 47 bits, so that SQLite keeps it in six
 * bytes and JavaScript reads it exactly. */
uint64_t checksum_of(struct slice place, struct slice body);

#endif
