#include "cli/settings/instructions.h"

#include "base/text.h"
#include "tools/catalog.h"
#include "tools/encoding.h"
#include "tools/file.h"
#include "tools/repository.h"
#include "tools/sensitive.h"

enum { GUIDE_BYTES = 1 << 20 };

#define CUT_NOTE "\n\n[These instructions are cut here. Read the files for the rest.]"

/* Each put_ function returns why it fails, or nothing. */
static struct slice put_file(struct buffer *out, const struct file *file)
{
    struct arena *scratch = out->arena;
    struct slice text = NO_SLICE;
    struct slice error = file_load(file, scratch, GUIDE_BYTES + 1, &text);
    if (error.len > 0) return JOIN(scratch, "cannot read ", error);
    if (text.len > GUIDE_BYTES)
        return JOIN(scratch, file->name, " is larger than ", GUIDE_BYTES, " bytes");
    if (!decode_text(scratch, &text)) return JOIN(scratch, file->name, " is not UTF-8 text");
    if (trim_space(text).len > 0) {
        PUT(out, "\n\nFollow these instructions, from ", text_repaired(scratch, file->name),
            ":\n\n", trim_space(text));
    }
    return NO_SLICE;
}

/* `top` is as far as a link may lead. One in a checkout must not send some other file of the
 * user's to the provider. */
static struct slice put_guide(struct program *program, struct buffer *out, const char *top,
                              struct slice path)
{
    struct arena *scratch = &program->scratch;
    struct file file;
    struct workspace bounds = {.root = top != NULL ? top : "/"};
    struct slice error = file_find(&bounds, scratch, path, &file);
    if (error.len == 0 && top != NULL && file_is_sensitive(&bounds, &file, scratch))
        error = JOIN(scratch, path, " may hold secrets");
    if (error.len == 0) return put_file(out, &file);
    SAY(program, error, ", so it is ignored");
    return NO_SLICE;
}

/* It goes on after a failure, and returns the last. */
static struct slice put_repository(struct program *program, struct buffer *out)
{
    struct arena *scratch = &program->scratch;
    struct slice root = slice_of(program->workspace.root);
    const char *found = repository_find(scratch, root).top;
    struct slice top = {root.ptr, found != NULL ? strlen(found) : root.len};
    struct slice failure = NO_SLICE;
    for (struct slice folder = top; folder.len <= root.len; folder.len++) {
        if (folder.len < root.len && root.ptr[folder.len] != '/') continue;
        struct slice path = JOIN(scratch, folder, "/AGENTS.md");
        if (!path_exists(scratch, path)) path = JOIN(scratch, folder, "/CLAUDE.md");
        if (!path_exists(scratch, path)) continue;
        struct slice error = put_guide(program, out, c_string(scratch, top), path);
        if (error.len > 0) failure = error;
    }
    return failure;
}

static struct slice put_global(struct program *program, struct buffer *out)
{
    if (program->config.folder == NULL) return NO_SLICE;
    struct slice path = JOIN(&program->scratch, program->config.folder, "/AGENTS.md");
    return path_exists(&program->scratch, path) ? put_guide(program, out, NULL, path) : NO_SLICE;
}

struct slice instructions_for_session(struct program *program)
{
    struct arena *scratch = &program->scratch;
    bool is_here = program->options.executor == NULL;
    struct buffer out = buffer_in(scratch);
    PUT(&out, "You are cairn, an agent that works in a terminal, in ",
        is_here ? JOIN(scratch, "the folder ", program->workspace.root)
                : slice_of("the executor's folder"),
        ". Use your tools to find things out and to get the work done, and check what you change. "
        "Read a file before you edit it. If the outcome of a call is unknown, look at what "
        "happened before you repeat it. Your replies are shown as Markdown: keep them brief.");
    program_check(program, EXIT_FAILED, put_global(program, &out));
    if (is_here) program_check(program, EXIT_FAILED, put_repository(program, &out));
    return buffer_slice(&out);
}

struct slice instructions_for_hand(struct program *program)
{
    struct buffer out = buffer_in(&program->scratch);
    struct slice error = put_repository(program, &out);
    if (error.len > 0) SAY(program, error, ", so it is ignored");
    struct slice text = trim_space(buffer_slice(&out));
    if (text.len <= CATALOG_INSTRUCTIONS_BYTES) return text;
    SAY(program, "the repository's instructions are cut at ", CATALOG_INSTRUCTIONS_BYTES, " bytes");
    return JOIN(&program->scratch, text_head(text, CATALOG_INSTRUCTIONS_BYTES - strlen(CUT_NOTE)),
                CUT_NOTE);
}
