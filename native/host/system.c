#include "host/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

static void give_up(struct heap *heap, const char *message)
{
    (void)heap;
    fprintf(stderr, "cairn: %s\n", message);
    _exit(EXIT_FAILURE);
}

struct heap native_heap(void)
{
    return (struct heap){.escape = give_up};
}

char *c_string(struct arena *arena, struct slice text)
{
    char *copy = arena_alloc(arena, text.len + 1);
    if (text.len > 0) memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return copy;
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

char ascii_lower(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? (char)(byte - 'A' + 'a') : byte;
}

bool is_ascii_letter(char byte)
{
    return ascii_lower(byte) >= 'a' && ascii_lower(byte) <= 'z';
}

bool equals_in_any_case(struct slice text, const char *other)
{
    if (text.len != strlen(other)) return false;
    for (size_t i = 0; i < text.len; i++) {
        if (ascii_lower(text.ptr[i]) != ascii_lower(other[i])) return false;
    }
    return true;
}

struct slice trim_space(struct slice text)
{
    while (text.len > 0 && is_space(text.ptr[0])) text = slice_from(text, 1);
    while (text.len > 0 && is_space(text.ptr[text.len - 1])) text.len--;
    return text;
}

const char *find_last(struct slice text, char byte)
{
    while (text.len > 0) {
        if (text.ptr[--text.len] == byte) return text.ptr + text.len;
    }
    return NULL;
}

const char *environment_variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

bool make_parents(struct arena *scratch, const char *path, mode_t mode)
{
    char *folder = c_string(scratch, slice_of(path));
    for (char *slash = folder; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        if (mkdir(folder, mode) != 0 && errno != EEXIST) return false;
        *slash = '/';
    }
    return true;
}

bool read_all(int fd, size_t limit, struct buffer *out)
{
    while (limit > 0) {
        size_t room = MIN_OF(limit, MAX_OF((size_t)READ_ALL_BYTES, out->capacity - out->len));
        ssize_t count = read(fd, buffer_reserve(out, room), room);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return count == 0;
        out->len += (size_t)count;
        limit -= (size_t)count;
    }
    return true;
}

bool sync_to_disk(int fd)
{
    uv_fs_t request;
    int status = uv_fs_fsync(NULL, &request, fd, NULL);
    if (status < 0) errno = -status;
    return status == 0;
}

int check_descriptors(size_t count)
{
    if (count == 0) return 0;
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return errno == EMFILE || errno == ENFILE ? uv_translate_sys_error(errno) : 0;
    int status = check_descriptors(count - 1);
    close(fd);
    return status;
}

void random_bytes(void *bytes, size_t length)
{
    /* reactor_open has seen that the system gives them. */
    int status = uv_random(NULL, NULL, bytes, length, 0, NULL);
    if (status < 0) give_up(NULL, uv_strerror(status));
}

uint64_t wall_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

struct slice random_name(struct arena *arena, size_t length)
{
    static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";
    char *name = arena_alloc(arena, length);
    random_bytes(name, length);
    for (size_t i = 0; i < length; i++) name[i] = alphabet[name[i] & 31];
    return (struct slice){name, length};
}

double core_clock(void *context, uint32_t monotonic)
{
    (void)context;
    return monotonic ? (double)uv_hrtime() / 1e6 : (double)wall_clock_ms();
}

void core_random(void *context, uint8_t *bytes, size_t length)
{
    (void)context;
    random_bytes(bytes, length);
}
