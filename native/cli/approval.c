#include "cli/approval.h"

#include <strings.h>

#include "base/text.h"
#include "cli/diff.h"
#include "cli/editor.h"
#include "tools/change.h"
#include "tools/encoding.h"

enum { DIFF_LINES = 60, REASON_BYTES = 16000 };

bool approval_record(struct program *program, struct slice call_id, bool approved,
                     struct slice reason)
{
    struct slice why =
        reason.len > 0
            ? JOIN(&program->scratch, ",\"reason\":", quoted(text_head(reason, REASON_BYTES)))
            : NO_SLICE;
    return yyjson_is_true(ASK_SESSION(program, "approve", ",\"call_id\":", quoted(call_id),
                                      ",\"approved\":", approved, why));
}

static void put_indented(struct buffer *out, struct slice text)
{
    while (text.len > 0) {
        PUT(out, "    ");
        put_exact(out, slice_split(&text, '\n'));
        PUT(out, "\n");
    }
}

/* Whether the name says which file it is, as a link does not. */
static bool is_plain_path(struct program *program, const struct file *file)
{
    struct slice joined = JOIN(&program->scratch, program->workspace.root, "/", file->name);
    return slice_is(file->name, file->path) || slice_is(joined, file->path);
}

/* The file before and after, or failing that the texts of the call, with a note that says why. */
static struct change preview(struct program *program, struct slice tool, yyjson_val *input)
{
    struct buffer *out = &program->err.pending;
    struct arena *scratch = &program->scratch;
    bool is_edit = slice_is(tool, "edit");
    struct slice note = slice_of("on the executor, so the file is not shown");
    if (program->options.executor == NULL) {
        struct change change;
        struct slice error = change_plan(&program->workspace, scratch, tool, input, &change);
        if (error.len == 0 && !is_plain_path(program, &change.file))
            put_indented(out, JOIN(scratch, "(which is ", change.file.path, ")"));
        if (error.len == 0) return change;
        /* A call that runs before this one may yet make it possible. */
        note = JOIN(scratch, "as things stand, ", error);
    }
    bool everywhere = is_edit && json_get_true(input, "replace_all");
    put_indented(out, JOIN(scratch, "(", note, everywhere ? "; every occurrence)" : ")"));
    return (struct change){.before = is_edit ? json_get_string(input, "old_text") : NO_SLICE,
                           .after = json_get_string(input, is_edit ? "new_text" : "content")};
}

/* Returns whether some of a diff is left out. A command is always shown whole. */
static bool show_call(struct program *program, yyjson_val *call, size_t most_lines)
{
    struct stream *err = &program->err;
    struct arena *scratch = &program->scratch;
    struct slice tool = json_get_string(call, "tool");
    yyjson_val *input = json_get(call, "input");
    bool changes_file = slice_is(tool, "write") || slice_is(tool, "edit");
    put_styled(err, YELLOW, "  ? ");
    begin_style(err, BOLD);
    put_brief(&err->pending, tool, stream_width(err));
    end_style(err);
    if (changes_file) PUT(&err->pending, " ");
    if (changes_file) put_brief(&err->pending, json_get_string(input, "path"), PATH_MAX);
    PUT(&err->pending, "\n");

    bool is_cut = false;
    if (changes_file) {
        struct change change = preview(program, tool, input);
        is_cut = diff_put(err, scratch, without_mark(change.before), without_mark(change.after),
                          most_lines);
    } else {
        put_indented(&err->pending, slice_is(tool, "bash") ? json_get_string(input, "command")
                                                           : JOIN(scratch, input));
    }
    if (stream_overflows(err, 1))
        put_styled(err, YELLOW,
                   "  This call begins above the screen: scroll up to read all of it.\n");
    stream_flush(err);
    return is_cut;
}

/* Whether `answer` is `word` or its first letter, in either case. */
static bool says(struct slice answer, const char *word)
{
    return (answer.len == 1 || answer.len == strlen(word)) &&
           strncasecmp(answer.ptr, word, answer.len) == 0;
}

enum asked approval_ask(struct program *program, yyjson_val *call)
{
    struct slice id = json_get_string(call, "call_id");
    if (program->approve_all) {
        approval_record(program, id, true, NO_SLICE);
        return ASKED_ANSWERED;
    }
    if (!editor_available(program)) return ASKED_NOBODY;

    bool is_cut = show_call(program, call, DIFF_LINES);
    struct slice answer = NO_SLICE;
    while (answer.len == 0) {
        const char *question = is_cut
                                   ? "  Allow? [y]es, [n]o, [a]lways, [v]iew all, or say why not: "
                                   : "  Allow? [y]es, [n]o, [a]lways, or say why not: ";
        enum typed typed = editor_read_answer(program, question, &answer);
        if (typed != TYPED_LINE) return typed == TYPED_INTERRUPT ? ASKED_CANCEL : ASKED_NOBODY;
        answer = trim_space(answer);
        if (!says(answer, "view")) continue;
        is_cut = show_call(program, call, SIZE_MAX);
        answer = NO_SLICE;
    }
    program->approve_all = says(answer, "always");
    bool approved = program->approve_all || says(answer, "yes");
    approval_record(program, id, approved, approved || says(answer, "no") ? NO_SLICE : answer);
    return ASKED_ANSWERED;
}

void approval_explain(struct program *program, yyjson_val *calls)
{
    struct buffer *out = &program->err.pending;
    JSON_EACH (call, calls) {
        if (!editor_available(program)) show_call(program, call, SIZE_MAX);
        PUT(out, "  ", program_hint(program, "approve"), " ");
        put_shell_word(out, json_get_string(call, "call_id"));
        PUT(out, "\n");
    }
    SAY(program, "waiting for approval: run ",
        yyjson_arr_size(calls) == 1 ? "the command" : "the commands",
        " above, or deny in place of approve");
}
