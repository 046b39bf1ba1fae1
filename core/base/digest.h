/* digest.h: a name for bytes that nobody can find other bytes for: BLAKE2b (RFC 7693), of 256 bits.
 * In WebAssembly it is several times as fast as SHA-256. */
#ifndef CAIRN_BASE_DIGEST_H
#define CAIRN_BASE_DIGEST_H

#include "base/slice.h"

enum { DIGEST_LENGTH = 64 };

/* In lower-case hexadecimal. */
void digest_of(struct slice bytes, char out[DIGEST_LENGTH]);

#endif
