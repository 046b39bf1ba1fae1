/* Takes the place of the C library's, which compares a byte at a time. */
#include <stdint.h>
#include <string.h>

int memcmp(const void *left, const void *right, size_t len)
{
    const uint8_t *a = left;
    const uint8_t *b = right;
    size_t at = 0;
    for (uint64_t x, y; at + 8 <= len; at += 8) {
        memcpy(&x, a + at, 8);
        memcpy(&y, b + at, 8);
        if (x != y) break;
    }
    while (at < len && a[at] == b[at]) at++;
    return at < len ? a[at] - b[at] : 0;
}
