#include "host/digest.h"

#include <sha1.h>
#include <sha2.h>

void digest_short_sha256(struct slice head, struct slice rest, char out[SHORT_SHA256_CHARS + 1])
{
    SHA2_CTX hash;
    uint8_t sum[SHA256_DIGEST_LENGTH];
    SHA256Init(&hash);
    if (head.len > 0) SHA256Update(&hash, (const uint8_t *)head.ptr, head.len);
    if (rest.len > 0) SHA256Update(&hash, (const uint8_t *)rest.ptr, rest.len);
    SHA256Final(sum, &hash);
    for (size_t i = 0; i < SHORT_SHA256_CHARS; i++)
        out[i] = "0123456789abcdef"[i % 2 == 0 ? sum[i / 2] >> 4 : sum[i / 2] & 15];
    out[SHORT_SHA256_CHARS] = '\0';
}

void digest_sha1_base64(struct slice head, struct slice rest, char out[SHA1_BASE64_CHARS + 1])
{
    SHA1_CTX hash;
    uint8_t sum[SHA1_DIGEST_LENGTH];
    SHA1Init(&hash);
    if (head.len > 0) SHA1Update(&hash, (const uint8_t *)head.ptr, head.len);
    if (rest.len > 0) SHA1Update(&hash, (const uint8_t *)rest.ptr, rest.len);
    SHA1Final(sum, &hash);
    base64_encode((struct slice){(const char *)sum, sizeof sum}, out);
    out[SHA1_BASE64_CHARS] = '\0';
}

void base64_encode(struct slice bytes, char *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *in = (const uint8_t *)bytes.ptr;
    for (size_t at = 0; at < bytes.len; at += 3) {
        bool has_second = at + 1 < bytes.len;
        bool has_third = at + 2 < bytes.len;
        uint32_t bits =
            in[at] << 16 | (has_second ? in[at + 1] << 8 : 0) | (has_third ? in[at + 2] : 0);
        *out++ = digits[bits >> 18];
        *out++ = digits[bits >> 12 & 63];
        *out++ = has_second ? digits[bits >> 6 & 63] : '=';
        *out++ = has_third ? digits[bits & 63] : '=';
    }
}

void put_base64(struct buffer *out, struct slice bytes)
{
    base64_encode(bytes, buffer_reserve(out, BASE64_CHARS(bytes.len)));
    out->len += BASE64_CHARS(bytes.len);
}
