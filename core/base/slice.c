#include "base/slice.h"

bool slice_starts_with(struct slice s, const char *prefix)
{
    size_t len = strlen(prefix);
    return s.len >= len && slice_is((struct slice){s.ptr, len}, prefix);
}

bool slice_contains(struct slice s, const char *needle)
{
    for (; s.len > 0; s = slice_from(s, 1)) {
        if (s.ptr[0] == needle[0] && slice_starts_with(s, needle)) return true;
    }
    return false;
}

/* Eight bytes at a time, which is twice as many as WebAssembly's memchr. */
static size_t length_before(struct slice s, char separator)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (uint64_t word; at + 8 <= s.len; at += 8) {
        memcpy(&word, s.ptr + at, 8);
        word ^= ones * (uint8_t)separator;
        if ((word - ones) & ~word & (ones * 0x80)) break;
    }
    while (at < s.len && s.ptr[at] != separator) at++;
    return at;
}

struct slice slice_split(struct slice *rest, char separator)
{
    struct slice first = {rest->ptr, length_before(*rest, separator)};
    *rest = slice_from(*rest, first.len + 1);
    return first;
}

bool slice_to_number(struct slice s, uint64_t *out)
{
    if (s.len == 0 || s.len > 19) return false;
    uint64_t value = 0;
    for (size_t i = 0; i < s.len; i++) {
        if (s.ptr[i] < '0' || s.ptr[i] > '9') return false;
        value = value * 10 + (uint64_t)(s.ptr[i] - '0');
    }
    if (value > INT64_MAX) return false;
    *out = value;
    return true;
}

/* FNV-1a. */
uint64_t slice_hash(struct slice s)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < s.len; i++) {
        hash = (hash ^ (uint8_t)s.ptr[i]) * 0x100000001b3;
    }
    return hash;
}
