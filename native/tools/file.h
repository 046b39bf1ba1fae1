/* file.h: files inside a workspace. Each function returns why it fails, or nothing. */
#ifndef CAIRN_TOOLS_FILE_H
#define CAIRN_TOOLS_FILE_H

#include <sys/stat.h>

#include "tools/workspace.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NOT_TEXT " is not text: it is binary, or UTF-16 that is damaged or has no byte order mark"

/* In base64 the largest image is within the 5 MB that providers take. */
enum { LARGEST_FILE_BYTES = 32 << 20, LARGEST_IMAGE_BYTES = 3750000 };

struct file {
    struct slice name; /* As the model gave it. */
    const char *path;  /* Absolute, with no link or `..` in it. */
    bool exists;
    struct stat status;
};

/* Refuses a name that leads out of the workspace, or to anything but a regular file. */
struct slice file_find(const struct workspace *workspace, struct arena *arena, struct slice name,
                       struct file *out);

/* The first `limit` bytes. */
struct slice file_load(const struct file *file, struct arena *arena, size_t limit,
                       struct slice *out);

/* After a crash the file is wholly old or wholly new. Its mode and owner stay. */
struct slice file_replace(const struct file *file, struct arena *arena, struct slice bytes);

/* Names the file and `errno`. */
struct slice file_error(const struct file *file, struct arena *arena);

/* Appends what `fd` holds, up to `limit` bytes. Sets errno on failure. */
bool read_all(int fd, size_t limit, struct buffer *out);

/* Sets errno on failure. */
bool write_all(int fd, struct slice bytes);

/* The UTF-16 that a byte order mark declares, as in what Windows tools write, or NULL. */
const char *utf16_encoding(struct slice bytes);

/* Turns such text into UTF-8 with a mark, and returns what it was. Leaves anything else: NULL. */
const char *decode_utf16(struct arena *arena, struct slice *bytes);

/* False, with `*text` unchanged, if it is not valid. Between UTF-8 and UTF-16 only. */
bool recode(struct arena *arena, const char *from, const char *to, struct slice *text);

struct slice without_mark(struct slice text);

/* Appends `text` with LF in place of each CRLF. */
void put_with_lf(struct buffer *out, struct slice text);

/* Whether lines end in CR alone. In text that has an LF, a lone CR is no line end. */
bool ends_lines_with_cr(struct slice text);

/* A copy with `to` in place of each `from`. */
struct slice swap_byte(struct arena *arena, struct slice text, char from, char to);

/* Whether `bytes` is valid UTF-8 without a NUL. */
bool is_text(struct slice bytes);

/* The MIME type of an image that models take, going by its first bytes, or NULL. */
const char *image_type(struct slice bytes);

/* Appends `{"type": "image", ...}`. */
void put_image_part(struct buffer *out, struct slice bytes);

#endif
