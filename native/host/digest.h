/* digest.h: digests, on libmd, and the base64 in which they and images are sent. */
#ifndef CAIRN_HOST_DIGEST_H
#define CAIRN_HOST_DIGEST_H

#include "base/buffer.h"

#define BASE64_CHARS(bytes) (((bytes) + 2) / 3 * 4)

enum { SHORT_SHA256_CHARS = 32, SHA1_BASE64_CHARS = 28 };

/* Each digests `head` followed by `rest`, and ends its text with a NUL. The first gives the first
 * half of the SHA-256, in hex. */
void digest_short_sha256(struct slice head, struct slice rest, char out[SHORT_SHA256_CHARS + 1]);
void digest_sha1_base64(struct slice head, struct slice rest, char out[SHA1_BASE64_CHARS + 1]);

/* Writes BASE64_CHARS(bytes.len) characters, and no NUL. */
void base64_encode(struct slice bytes, char *out);

void put_base64(struct buffer *out, struct slice bytes);

#endif
