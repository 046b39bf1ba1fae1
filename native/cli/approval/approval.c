#include "cli/approval/approval.h"

#include <strings.h>

#include "base/text.h"
#include "cli/approval/allowance.h"
#include "cli/conversation/slash.h"
#include "cli/keyboard/editor.h"
#include "cli/screen/diff.h"
#include "cli/screen/lines.h"
#include "cli/screen/notice.h"
#include "cli/settings/confine.h"
#include "tools/change.h"
#include "tools/confinement.h"
#include "tools/encoding.h"

enum { DIFF_LINES = 60, REASON_BYTES = 16000 };

static bool approve_by_rule(struct program *program, struct slice call_id)
{
    return yyjson_is_true(ASK_SESSION(program, "approve", ",\"call_id\":", quoted(call_id),
                                      ",\"approved\":true,\"by\":\"" APPROVED_BY_RULE "\""));
}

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

/* Names the file, unless the call's own name for it does, as a link does not. */
static void show_target(struct program *program, const struct file *file)
{
    struct slice joined = JOIN(&program->scratch, program->workspace.root, "/", file->name);
    if (slice_is(file->name, file->path) || slice_is(joined, file->path)) return;
    put_indented(&program->err.pending, JOIN(&program->scratch, "(which is ", file->path, ")"));
}

/* Every argument but the `shown` ones, since an executor's tool may take more than ours. */
static void show_others(struct program *program, yyjson_val *input, const char *shown)
{
    JSON_EACH_MEMBER (key, input) {
        if (slice_is_among(json_string(key), shown) || !json_present(json_member(key))) continue;
        put_indented(&program->err.pending,
                     JOIN(&program->scratch, "(with ", key, ": ", json_member(key), ")"));
    }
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
        if (error.len == 0) show_target(program, &change.file);
        if (error.len == 0) return change;
        /* The file has changed since the call was checked, or the check keeps its secrets. */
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
    bool reads_file = slice_is(tool, "read") && json_present(json_get(input, "path"));
    put_styled(err, YELLOW, "  ? ");
    begin_style(err, BOLD);
    put_brief(&err->pending, JOIN(scratch, agent_label(scratch, call), tool), stream_width(err));
    end_style(err);
    if (changes_file || reads_file) {
        PUT(&err->pending, " ");
        put_brief(&err->pending, json_get_string(input, "path"), PATH_MAX);
    }
    PUT(&err->pending, "\n");

    bool is_cut = false;
    if (changes_file) {
        struct change change = preview(program, tool, input);
        struct diff diff = {without_mark(change.before), without_mark(change.after)};
        is_cut = diff_put(err, scratch, &diff, most_lines);
        show_others(program, input,
                    slice_is(tool, "edit") ? "path old_text new_text replace_all occurrences"
                                           : "path content");
    } else if (reads_file) {
        struct file file;
        if (program->options.executor == NULL &&
            file_find(&program->workspace, scratch, json_get_string(input, "path"), &file).len == 0)
            show_target(program, &file);
        PUT(&err->pending, "    This file may hold secrets, which would go to the provider.\n");
        show_others(program, input, "path");
    } else if (slice_is_among(tool, "bash " UNCONFINED_TOOL)) {
        put_indented(&err->pending, json_get_string(input, "command"));
        show_others(program, input, "command");
    } else {
        put_indented(&err->pending, JOIN(scratch, input));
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

/* "Yes please" is no reason to refuse, and "yes, but not the tests" is no approval. */
static bool may_mean_yes(struct slice answer)
{
    static const char *const words[] = {"y", "yes", "yep", "yeah", "ok", "okay", "sure"};
    struct slice word = {answer.ptr, 0};
    while (word.len < answer.len && strchr(" ,.!", answer.ptr[word.len]) == NULL) word.len++;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (equals_in_any_case(word, words[i])) return !says(answer, "yes");
    }
    return false;
}

/* Another process may answer or cancel it. A failure to look is left for the next command. */
static bool still_waits(struct program *program, struct slice id)
{
    struct arena arena = {.heap = &program->reactor.heap};
    struct slice ask = JOIN(&arena, "{\"pending\":{\"scope\":", quoted(program->session), "}}");
    yyjson_val *views = host_call(&program->host, &arena, ask).ok;
    bool waits = views == NULL;
    JSON_EACH (view, views) {
        JSON_EACH (call, json_get(view, "approvals"))
            waits |= slice_equals(json_get_string(call, "call_id"), id);
    }
    arena_free(&arena);
    return waits;
}

/* Breaks the question between its choices. */
static const char *question_text(struct program *program, struct allowance always, bool is_cut)
{
    struct arena *scratch = &program->scratch;
    struct slice choices[] = {
        always.rule.len > 0    ? JOIN(scratch, " [a]lways (saves `", always.rule, "`),")
        : always.label != NULL ? JOIN(scratch, " [a]lways for ", always.label, ",")
                               : NO_SLICE,
        slice_of(always.is_ordinary_change ? " [e]very file," : ""),
        slice_of(is_cut ? " [v]iew all," : ""),
        slice_of(" or say why not: "),
    };
    struct slice above = NO_SLICE;
    struct slice line = slice_of("  Allow? [y]es, [n]o,");
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].len > 0 && line.len + choices[i].len >= stream_width(&program->err)) {
            above = JOIN(scratch, above, line, "\n");
            line = slice_of(" ");
        }
        line = JOIN(scratch, line, choices[i]);
    }
    return c_string(scratch, JOIN(scratch, above, line));
}

static enum typed read_answer(struct program *program, yyjson_val *call, struct allowance always,
                              struct slice *answer)
{
    bool is_cut = show_call(program, call, DIFF_LINES);
    for (;;) {
        struct question question = {question_text(program, always, is_cut), still_waits,
                                    json_get_string(call, "call_id")};
        enum typed typed = editor_read_answer(program, &question, answer);
        *answer = trim_space(*answer);
        if (typed != TYPED_LINE) return typed;
        if (says(*answer, "view")) {
            is_cut = show_call(program, call, SIZE_MAX);
        } else if (slice_starts_with(*answer, "!")) {
            own_command_run(program, slice_from(*answer, 1));
            is_cut = show_call(program, call, DIFF_LINES); /* The file may have changed. */
        } else if (slash_is_command(&program->scratch, *answer)) {
            NOTICE(program, YELLOW, "Answer first, or stop the turn with Esc.");
        } else if (may_mean_yes(*answer)) {
            NOTICE(program, YELLOW, "To allow it, answer just y.");
        } else if (answer->len > 0) {
            return typed;
        }
    }
}

/* `refused` is whether the person here said no, too late. */
static enum asked yield_to_other(struct program *program, struct slice id, bool refused)
{
    bool approved = display_saw_approval(&program->display, id);
    put_styled(&program->err, YELLOW,
               !approved ? "  This call was denied or cancelled elsewhere.\n"
               : refused ? "  This call was approved elsewhere, so your refusal cancels the turn.\n"
                         : "  This call was approved elsewhere.\n");
    stream_flush(&program->err);
    return approved && refused ? ASKED_CANCEL : ASKED_ANSWERED;
}

/* With nobody to ask, rules answer all that they can, so that only the rest is left waiting. */
static yyjson_val *choose_call(struct program *program, yyjson_val *calls)
{
    JSON_EACH (call, editor_available(program) || program->approve_all ? NULL : calls) {
        if (allowance_is_given(program, allowance_for(program, call))) return call;
    }
    return yyjson_arr_get_first(calls);
}

enum asked approval_ask(struct program *program, yyjson_val *calls)
{
    yyjson_val *call = choose_call(program, calls);
    struct slice id = json_get_string(call, "call_id");
    struct slice tool = json_get_string(call, "tool");
    struct allowance allowance = allowance_for(program, call);
    if ((program->approve_all || allowance_is_given(program, allowance)) &&
        !confine_needs_person(program, tool)) {
        approve_by_rule(program, id);
        return ASKED_ANSWERED;
    }
    if (!editor_available(program)) return ASKED_NOBODY;

    struct slice answer = NO_SLICE;
    enum typed typed = read_answer(program, call, allowance, &answer);
    if (typed == TYPED_WITHDRAWN) return yield_to_other(program, id, false);
    if (typed != TYPED_LINE) return typed == TYPED_INTERRUPT ? ASKED_CANCEL : ASKED_NOBODY;
    bool for_every_file = allowance.is_ordinary_change && says(answer, "every");
    bool lasts = for_every_file || (allowance.label != NULL && says(answer, "always"));
    if (lasts) allowance_give(program, for_every_file ? allowance_for_every_file() : allowance);
    bool approved = lasts || says(answer, "yes");
    struct slice reason = approved || says(answer, "no") ? NO_SLICE : answer;
    /* The first run of a command that is always allowed is confined as the later ones will be. */
    bool is_confined = lasts && slice_is(tool, "bash") && !confine_needs_person(program, tool);
    if (is_confined && program->workspace.confinement != NULL)
        NOTICE(program, DIM, "It runs confined.");
    if (is_confined ? approve_by_rule(program, id) : approval_record(program, id, approved, reason))
        return ASKED_ANSWERED;
    return yield_to_other(program, id, !approved);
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
