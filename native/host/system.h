/* system.h: what the native code needs beyond core/base, from the C library and the system. */
#ifndef CAIRN_HOST_SYSTEM_H
#define CAIRN_HOST_SYSTEM_H

#include <sys/types.h>

#include "base/buffer.h"

/* The least room that read_all makes in its buffer. */
enum { READ_ALL_BYTES = 65536 };

/* A heap that ends the process when memory runs out. The journal survives that. */
struct heap native_heap(void);

/* A copy of `text` that ends in NUL. */
char *c_string(struct arena *arena, struct slice text);

/* These know ASCII alone, whatever locale the process has set. */
char ascii_lower(char byte);
bool is_ascii_letter(char byte);
bool equals_in_any_case(struct slice text, const char *other);
struct slice trim_space(struct slice text);

/* NULL if `text` does not hold `byte`. */
const char *find_last(struct slice text, char byte);

/* NULL if it is not set, or empty. */
const char *environment_variable(const char *name);

/* Makes the folders that lead to `path`. Sets errno on failure. */
bool make_parents(struct arena *scratch, const char *path, mode_t mode);

/* Appends what `fd` holds, up to `limit` bytes. Sets errno on failure. */
bool read_all(int fd, size_t limit, struct buffer *out);

/* Like fsync, which on macOS would leave the data in the drive's cache. Sets errno on failure. */
bool sync_to_disk(int fd);

/* 0 if the process can open `count` more, or else an error of libuv. */
int check_descriptors(size_t count);

void random_bytes(void *bytes, size_t length);

/* `length` letters and digits that are hard to mistake. */
struct slice random_name(struct arena *arena, size_t length);

/* Since the Unix epoch. */
uint64_t wall_clock_ms(void);

/* The `clock` and `random` of a cairn_host. They need no context. */
double core_clock(void *context, uint32_t monotonic);
void core_random(void *context, uint8_t *bytes, size_t length);

#endif
