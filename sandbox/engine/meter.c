#include "meter.h"

#include <string.h>

int32_t meter_fuel;

/* Moves `size` bytes, from one to two `Word`s' worth, as a first and a last word. */
#define MOVE_ENDS(Word, to, from, size)                              \
    do {                                                             \
        Word first;                                                  \
        Word last;                                                   \
        memcpy(&first, from, sizeof(Word));                          \
        memcpy(&last, (from) + (size) - sizeof(Word), sizeof(Word)); \
        memcpy(to, &first, sizeof(Word));                            \
        memcpy((to) + (size) - sizeof(Word), &last, sizeof(Word));   \
    } while (0)

/* In V8 `memory.copy` is a call into C++, which costs several times what a short move does. */
void *metered_memmove(void *to, const void *from, size_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from;
    if (size > 32)
        memmove(to, from, meter_bytes(size));
    else if (size >= 16)
        MOVE_ENDS(__uint128_t, target, source, size);
    else if (size >= 8)
        MOVE_ENDS(uint64_t, target, source, size);
    else if (size >= 4)
        MOVE_ENDS(uint32_t, target, source, size);
    else if (size >= 2)
        MOVE_ENDS(uint16_t, target, source, size);
    else if (size == 1)
        *target = *source;
    return to;
}

int metered_memcmp(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a;
    const uint8_t *right = b;
    size_t same = 0;
    while (same < size && left[same] == right[same]) same++;
    meter_fuel -= (int32_t)(same / 4);
    return same == size ? 0 : left[same] - right[same];
}

void *metered_memchr(const void *bytes, int byte, size_t size)
{
    uint8_t *found = memchr(bytes, byte, size);
    meter_fuel -= (int32_t)((found != NULL ? (size_t)(found - (const uint8_t *)bytes) : size) / 8);
    return found;
}
