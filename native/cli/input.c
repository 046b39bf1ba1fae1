#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "host/digest.h"
#include "model/output/schema_check.h"
#include "tools/encoding.h"
#include "tools/image.h"

enum {
    PROMPT_BYTES = 24 << 20,
    PDF_BYTES = 15 << 20,  /* In base64, the most that the core takes. */
    PDF_HEAD_BYTES = 1024, /* As far as readers look for the header. */
    PART_BYTES = 1 << 20,
    INPUT_PATIENCE_MS = 1000
};

static const char *name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static int open_input(const char *path)
{
    return strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
}

/* Until the end, or until `bytes` holds `size`. */
static void read_up_to(struct program *program, const char *path, int fd, size_t size,
                       struct buffer *bytes)
{
    while (fd < 0 || !read_all(fd, size - bytes->len, bytes)) {
        if (errno != EAGAIN)
            FAIL(program, EXIT_FAILED, "cannot read ", name_of(path), ": ", strerror(errno));
        program_wait(program, fd, -1, NULL);
    }
}

static struct slice input_file(struct program *program, const char *path, size_t limit)
{
    struct buffer bytes = buffer_in(&program->scratch);
    int fd = open_input(path);
    read_up_to(program, path, fd, limit + 1, &bytes);
    if (strcmp(path, "-") != 0) close(fd);
    if (bytes.len > limit)
        FAIL(program, EXIT_FAILED, name_of(path), " is larger than ", limit, " bytes");
    return buffer_slice(&bytes);
}

static struct slice as_text(struct program *program, const char *name, struct slice bytes)
{
    if (!decode_text(&program->scratch, &bytes))
        FAIL(program, EXIT_FAILED, name, " is not UTF-8 text");
    return bytes;
}

struct slice input_text(struct program *program, const char *path, size_t limit)
{
    return as_text(program, name_of(path), input_file(program, path, limit));
}

/* The length of the whole lines, or 0 if there are none or the bytes may be UTF-16. */
static size_t whole_lines(struct slice bytes)
{
    if (memchr(bytes.ptr, '\0', MIN_OF(bytes.len, PART_BYTES)) != NULL) return 0;
    while (bytes.len > 0 && bytes.ptr[bytes.len - 1] != '\n') bytes.len--;
    return bytes.len;
}

void input_lines(struct program *program, const char *path, size_t limit,
                 void (*take)(struct program *program, struct slice lines, bool is_last,
                              void *context),
                 void *context)
{
    struct buffer bytes = buffer_on_heap(program->scratch.heap);
    int fd = open_input(path);
    for (bool is_last = false; !is_last;) {
        size_t size = MIN_OF(bytes.len + MAX_OF(bytes.len, PART_BYTES), limit + 1);
        read_up_to(program, path, fd, size, &bytes);
        if (bytes.len > limit)
            FAIL(program, EXIT_FAILED, name_of(path), " has a line of more than ", limit, " bytes");
        is_last = bytes.len < size;
        struct slice part = {bytes.ptr, is_last ? bytes.len : whole_lines(buffer_slice(&bytes))};
        if (part.len == 0 && !is_last) continue;

        struct arena outer = program->scratch;
        program->scratch = (struct arena){.heap = outer.heap};
        take(program, as_text(program, name_of(path), part), is_last, context);
        arena_free(&program->scratch);
        program->scratch = outer;
        bytes.len -= part.len;
        memmove(bytes.ptr, bytes.ptr + part.len, bytes.len);
    }
    if (strcmp(path, "-") != 0) close(fd);
    buffer_free(&bytes);
}

/* A shell's pipe or file is meant to be read. A socket is what a parent process leaves open by
 * default, so it is read only if something comes. */
static bool has_piped_input(struct program *program)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode)) return false;
    if (S_ISREG(input.st_mode) || program_wait(program, STDIN_FILENO, INPUT_PATIENCE_MS, NULL))
        return true;
    bool waits = S_ISFIFO(input.st_mode);
    SAY(program, waits ? "waiting for standard input" : "going on without standard input",
        "; redirect it from /dev/null if there is none");
    return waits;
}

static struct slice prompt_text(struct program *program)
{
    const struct options *options = &program->options;
    struct buffer text = buffer_in(&program->scratch);
    bool wants_input = options->argument_count == 0 && !isatty(STDIN_FILENO);
    for (size_t i = 0; i < options->argument_count; i++) {
        struct slice word = slice_of(options->arguments[i]);
        wants_input |= slice_is(word, "-");
        if (!slice_is(word, "-"))
            PUT(&text, text.len > 0 ? " " : "", as_text(program, "the prompt", word));
    }
    if (wants_input || has_piped_input(program)) {
        struct slice piped = input_text(program, "-", PROMPT_BYTES);
        if (trim_space(piped).len > 0) PUT(&text, text.len > 0 ? "\n\n" : "", piped);
    }
    return buffer_slice(&text);
}

static void put_attachment(struct program *program, struct buffer *parts, const char *path)
{
    struct slice bytes = input_file(program, path, PDF_BYTES);
    if (image_type(bytes) != NULL) {
        if (bytes.len > LARGEST_IMAGE_BYTES)
            FAIL(program, EXIT_FAILED, path, " is larger than ", LARGEST_IMAGE_BYTES, " bytes");
        put_image_part(parts, bytes);
        return;
    }
    if (!slice_contains((struct slice){bytes.ptr, MIN_OF(bytes.len, PDF_HEAD_BYTES)}, "%PDF-"))
        FAIL(program, EXIT_FAILED, path, " is not a PNG, JPEG, GIF or WebP image, or a PDF");
    const char *slash = strrchr(path, '/');
    struct slice name =
        text_repaired(&program->scratch, slice_of(slash != NULL ? slash + 1 : path));
    PUT(parts, "{\"type\":\"file\",\"mimeType\":\"application/pdf\",\"name\":",
        quoted(text_head(name, NAME_MAX)), ",\"data\":\"");
    put_base64(parts, bytes);
    PUT(parts, "\"}");
}

struct slice input_prompt(struct program *program)
{
    const struct options *options = &program->options;
    struct slice text = prompt_text(program);
    bool has_text = trim_space(text).len > 0;
    if (options->attachment_count == 0 && !has_text) {
        FAIL(program, EXIT_USAGE, "give a prompt, as an argument or on standard input");
    }
    if (options->attachment_count == 0) return JOIN(&program->scratch, quoted(text));

    struct buffer parts = buffer_in(&program->scratch);
    PUT(&parts, "[");
    for (size_t i = 0; i < options->attachment_count; i++) {
        buffer_comma(&parts);
        put_attachment(program, &parts, options->attachments[i]);
    }
    if (has_text) PUT(&parts, ",{\"type\":\"text\",\"text\":", quoted(text), "}");
    PUT(&parts, "]");
    return buffer_slice(&parts);
}

yyjson_val *input_schema(struct program *program, const char *path)
{
    struct json_file file;
    program_check(program, EXIT_USAGE, json_file_read(&file, &program->scratch, path));
    if (file.root == NULL) FAIL(program, EXIT_USAGE, path, " is empty");
    struct slice fault = output_schema_fault(&program->scratch, file.root);
    if (fault.len > 0) FAIL(program, EXIT_USAGE, path, " ", fault);
    return file.root;
}
