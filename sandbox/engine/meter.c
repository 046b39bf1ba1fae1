#include "meter.h"

#include <string.h>

int32_t meter_fuel;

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
