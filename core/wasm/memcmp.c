/* Takes the place of the C library's, which compares a byte at a time. */
#include "base/word.h"

int memcmp(const void *left, const void *right, size_t len)
{
    size_t same = common_prefix(left, right, len);
    return same < len ? ((const uint8_t *)left)[same] - ((const uint8_t *)right)[same] : 0;
}
