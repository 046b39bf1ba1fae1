#include "tools/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <nettle/base64.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "host/database.h"

enum { READ_BYTES = 65536 };

struct slice file_error(const struct file *file, struct arena *arena)
{
    return JOIN(arena, file->name, ": ", strerror(errno));
}

/* Resolves as much of `path` as exists, and appends the rest, which can then hold no link. */
static const char *resolve(struct arena *arena, struct slice path)
{
    char real[PATH_MAX];
    char *existing = c_string(arena, path);
    while (realpath(existing[0] != '\0' ? existing : "/", real) == NULL) {
        struct stat link;
        if (errno != ENOENT) return NULL;
        if (lstat(existing, &link) == 0) {
            errno = ENOENT; /* A link to nothing, which may lead anywhere. */
            return NULL;
        }
        *strrchr(existing, '/') = '\0';
    }

    struct buffer out = buffer_in(arena);
    PUT(&out, strcmp(real, "/") == 0 ? "" : real);
    for (struct slice rest = slice_from(path, strlen(existing)); rest.len > 0;) {
        struct slice part = slice_split(&rest, '/');
        if (slice_is(part, "..")) {
            errno = ENOENT;
            return NULL;
        }
        if (part.len > 0 && !slice_is(part, ".")) PUT(&out, "/", part);
    }
    return out.len > 0 ? c_string(arena, buffer_slice(&out)) : "/";
}

static bool is_inside(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0) return false;
    return length == 1 || path[length] == '/' || path[length] == '\0';
}

/* Even reading one of these would drop the locks that this process holds on it. */
static bool is_journal(const char *path, const char *database)
{
    if (database == NULL || !slice_starts_with(slice_of(path), database)) return false;
    struct slice suffix = slice_of(path + strlen(database));
    return suffix.len == 0 || slice_is(suffix, "-wal") || slice_is(suffix, "-shm") ||
           slice_is(suffix, "-journal") || slice_starts_with(suffix, "-locks/");
}

struct slice file_find(const struct workspace *workspace, struct arena *arena, struct slice name,
                       struct file *out)
{
    *out = (struct file){.name = name};
    if (name.len == 0 || name.len >= PATH_MAX || memchr(name.ptr, '\0', name.len) != NULL) {
        return slice_of("path is not the name of a file");
    }
    out->path = resolve(arena, name.ptr[0] == '/' ? name : JOIN(arena, workspace->root, "/", name));
    if (out->path == NULL) return file_error(out, arena);
    if (!is_inside(out->path, workspace->root)) {
        return JOIN(arena, name, " is outside the workspace, ", workspace->root);
    }
    if (is_journal(out->path, workspace->database)) {
        return JOIN(arena, name, " is part of this session's journal");
    }
    out->exists = lstat(out->path, &out->status) == 0;
    bool is_folder = out->exists ? S_ISDIR(out->status.st_mode) : name.ptr[name.len - 1] == '/';
    if (is_folder) return JOIN(arena, name, " is a folder");
    if (out->exists && !S_ISREG(out->status.st_mode)) {
        return JOIN(arena, name, " is not a regular file");
    }
    return NO_SLICE;
}

bool read_all(int fd, size_t limit, struct buffer *out)
{
    while (limit > 0) {
        size_t room = MIN(limit, MAX((size_t)READ_BYTES, out->capacity - out->len));
        ssize_t count = read(fd, buffer_reserve(out, room), room);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return count == 0;
        out->len += (size_t)count;
        limit -= (size_t)count;
    }
    return true;
}

bool write_all(int fd, struct slice bytes)
{
    while (bytes.len > 0) {
        ssize_t count = write(fd, bytes.ptr, bytes.len);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) bytes = slice_from(bytes, (size_t)count);
    }
    return true;
}

struct slice file_load(const struct file *file, struct arena *arena, size_t limit,
                       struct slice *out)
{
    struct buffer bytes = buffer_in(arena);
    buffer_reserve(&bytes, MIN(limit, (size_t)file->status.st_size) + READ_BYTES);
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct slice error =
        fd >= 0 && read_all(fd, limit, &bytes) ? NO_SLICE : file_error(file, arena);
    if (fd >= 0) close(fd);
    *out = buffer_slice(&bytes);
    return error;
}

static bool fill(int fd, const struct file *file, struct slice bytes)
{
    if (file->exists) {
        /* Only root may give a file away. Anyone else keeps at least its group, if they can. */
        if (fchown(fd, file->status.st_uid, file->status.st_gid) != 0 &&
            fchown(fd, (uid_t)-1, file->status.st_gid) != 0 && errno != EPERM && errno != EINVAL) {
            return false;
        }
    }
    return write_all(fd, bytes) &&
           (!file->exists || fchmod(fd, file->status.st_mode & ALLPERMS) == 0) && fsync(fd) == 0;
}

/* The journal is about to say that the file is written, so its name must last too. */
static void sync_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return;
    fsync(fd);
    close(fd);
}

struct slice file_replace(const struct file *file, struct arena *arena, struct slice bytes)
{
    /* A rename would replace a read-only file without complaint. */
    bool allowed =
        file->exists ? access(file->path, W_OK) == 0 : make_parents(arena, file->path, 0777);
    if (!allowed) return file_error(file, arena);

    uint64_t nonce = 0;
    random_bytes(&nonce, sizeof nonce);
    struct slice folder = {file->path, (size_t)(strrchr(file->path, '/') + 1 - file->path)};
    char *draft = c_string(arena, JOIN(arena, folder, ".cairn-", nonce));
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->exists ? 0600 : 0666);
    if (fd < 0) return file_error(file, arena);

    struct slice error = NO_SLICE;
    if (fill(fd, file, bytes) && rename(draft, file->path) == 0) {
        sync_folder(c_string(arena, folder));
    } else {
        error = file_error(file, arena);
        unlink(draft);
    }
    close(fd);
    return error;
}

bool recode(struct arena *arena, const char *from, const char *to, struct slice *text)
{
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1) return false;
    size_t left = text->len;
    size_t room = 2 * left;
    char *in = (char *)text->ptr;
    char *start = arena_alloc(arena, room);
    char *end = start;
    bool is_valid = iconv(converter, &in, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (is_valid) *text = (struct slice){start, (size_t)(end - start)};
    return is_valid;
}

const char *utf16_encoding(struct slice bytes)
{
    if (slice_starts_with(bytes, "\xFF\xFE")) return "UTF-16LE";
    return slice_starts_with(bytes, "\xFE\xFF") ? "UTF-16BE" : NULL;
}

const char *decode_utf16(struct arena *arena, struct slice *bytes)
{
    const char *encoding = utf16_encoding(*bytes);
    return encoding != NULL && recode(arena, encoding, "UTF-8", bytes) ? encoding : NULL;
}

struct slice without_mark(struct slice text)
{
    return slice_starts_with(text, BYTE_ORDER_MARK) ? slice_from(text, 3) : text;
}

void put_with_lf(struct buffer *out, struct slice text)
{
    char *to = buffer_reserve(out, text.len);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '\r' || i + 1 == text.len || text.ptr[i + 1] != '\n')
            *to++ = text.ptr[i];
    }
    out->len = (size_t)(to - out->ptr);
}

bool ends_lines_with_cr(struct slice text)
{
    return !slice_contains(text, "\n") && slice_contains(text, "\r");
}

struct slice swap_byte(struct arena *arena, struct slice text, char from, char to)
{
    char *copy = c_string(arena, text);
    for (size_t i = 0; i < text.len; i++) copy[i] = copy[i] == from ? to : copy[i];
    return (struct slice){copy, text.len};
}

bool is_text(struct slice bytes)
{
    for (size_t length = 0; bytes.len > 0; bytes = slice_from(bytes, length)) {
        length = (uint8_t)bytes.ptr[0] < 0x80 ? bytes.ptr[0] != '\0' : text_character_length(bytes);
        if (length == 0) return false;
    }
    return true;
}

const char *image_type(struct slice bytes)
{
    if (slice_starts_with(bytes, "\x89PNG\r\n\x1A\n")) return "image/png";
    if (slice_starts_with(bytes, "\xFF\xD8\xFF")) return "image/jpeg";
    if (slice_starts_with(bytes, "GIF87a") || slice_starts_with(bytes, "GIF89a"))
        return "image/gif";
    bool is_webp =
        slice_starts_with(bytes, "RIFF") && slice_starts_with(slice_from(bytes, 8), "WEBP");
    return is_webp ? "image/webp" : NULL;
}

void put_image_part(struct buffer *out, struct slice bytes)
{
    size_t length = BASE64_ENCODE_RAW_LENGTH(bytes.len);
    PUT(out, "{\"type\":\"image\",\"mimeType\":\"", image_type(bytes), "\",\"data\":\"");
    base64_encode_raw(buffer_reserve(out, length), bytes.len, (const uint8_t *)bytes.ptr);
    out->len += length;
    PUT(out, "\"}");
}
