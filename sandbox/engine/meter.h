/* meter.h: the step counter behind E3 of engine.h. */
#ifndef SANDBOX_METER_H
#define SANDBOX_METER_H

#include <stddef.h>
#include <stdint.h>

enum { METER_BYTES_PER_STEP = 32 };

/* Steps left before the next interrupt. */
extern int32_t meter_fuel;

/* Charges the running engine for the fuel it has used, and refills it. */
void meter_interrupt(void);

static inline __attribute__((always_inline)) void meter_step(void)
{
    if (__builtin_expect(--meter_fuel < 0, 0)) meter_interrupt();
}

/* Returns `bytes`. The next step interrupts if this used up the fuel. */
static inline size_t meter_bytes(size_t bytes)
{
    meter_fuel -= (int32_t)(bytes / METER_BYTES_PER_STEP);
    return bytes;
}

/* As in libc, charged for the bytes that they look at. */
void *metered_memmove(void *to, const void *from, size_t size);
int metered_memcmp(const void *a, const void *b, size_t size);
void *metered_memchr(const void *bytes, int byte, size_t size);

#endif
