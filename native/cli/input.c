#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "tools/encoding.h"
#include "tools/file.h"
#include "tools/image.h"
#include "tools/sensitive.h"

enum {
    PROMPT_BYTES = 24 << 20,
    GUIDE_BYTES = 1 << 20,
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
    decode_utf16(&program->scratch, &bytes);
    if (!is_text(bytes)) FAIL(program, EXIT_FAILED, name, " is not UTF-8 text");
    if (ends_lines_with_cr(bytes)) bytes = swap_byte(&program->scratch, bytes, '\r', '\n');
    struct buffer text = buffer_in(&program->scratch);
    put_with_lf(&text, without_mark(bytes));
    return buffer_slice(&text);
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

struct slice input_prompt(struct program *program)
{
    const struct options *options = &program->options;
    struct slice text = prompt_text(program);
    bool has_text = trim_space(text).len > 0;
    if (options->image_count == 0 && !has_text) {
        FAIL(program, EXIT_USAGE, "give a prompt, as an argument or on standard input");
    }
    if (options->image_count == 0) return JOIN(&program->scratch, quoted(text));

    struct buffer parts = buffer_in(&program->scratch);
    PUT(&parts, "[");
    for (size_t i = 0; i < options->image_count; i++) {
        struct slice image = input_file(program, options->images[i], LARGEST_IMAGE_BYTES);
        if (image_type(image) == NULL) {
            FAIL(program, EXIT_FAILED, options->images[i],
                 " is not a PNG, JPEG, GIF or WebP image");
        }
        buffer_comma(&parts);
        put_image_part(&parts, image);
    }
    if (has_text) PUT(&parts, ",{\"type\":\"text\",\"text\":", quoted(text), "}");
    PUT(&parts, "]");
    return buffer_slice(&parts);
}

/* The length of the path of the repository that holds `root`, or else of `root` itself. */
static size_t repository_length(struct arena *scratch, struct slice root)
{
    for (struct slice folder = root; folder.len > 0;) {
        if (access(c_string(scratch, JOIN(scratch, folder, "/.git")), F_OK) == 0) return folder.len;
        folder.len = (size_t)(find_last(folder, '/') - folder.ptr);
    }
    return root.len;
}

/* A link in a checkout must not send some other file of the user's to the provider. */
static void put_guide(struct program *program, struct buffer *out, const char *top,
                      struct slice folder)
{
    struct arena *scratch = &program->scratch;
    char *path = c_string(scratch, JOIN(scratch, folder, "/AGENTS.md"));
    if (access(path, F_OK) != 0) return;
    struct file file;
    struct workspace repository = {.root = top};
    struct slice error = file_find(&repository, scratch, slice_of(path), &file);
    if (error.len == 0 && file_is_sensitive(&repository, &file, scratch))
        error = JOIN(scratch, path, " may hold secrets");
    if (error.len > 0) {
        SAY(program, error, ", so it is ignored");
        return;
    }
    struct slice text = trim_space(input_text(program, file.path, GUIDE_BYTES));
    if (text.len > 0) PUT(out, "\n\nFollow these instructions, from ", path, ":\n\n", text);
}

struct slice input_instructions(struct program *program)
{
    struct arena *scratch = &program->scratch;
    struct slice root = slice_of(program->workspace.root);
    struct buffer out = buffer_in(scratch);
    PUT(&out, "You are cairn, an agent that works in a terminal, in ",
        program->options.executor != NULL ? slice_of("the executor's folder")
                                          : JOIN(scratch, "the folder ", root),
        ". Use your tools to find things out and to get the work done, and check what you change. "
        "Read a file before you edit it. If the outcome of a call is unknown, look at what "
        "happened before you repeat it. Your replies are shown as plain text: keep them brief.");

    size_t top = repository_length(scratch, root);
    char *top_path = c_string(scratch, (struct slice){root.ptr, top});
    for (size_t end = top; end <= root.len; end++) {
        if (end == root.len || root.ptr[end] == '/')
            put_guide(program, &out, top_path, (struct slice){root.ptr, end});
    }
    return buffer_slice(&out);
}
