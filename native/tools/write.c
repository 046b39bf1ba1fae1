/* The write and edit tools. */
#include "tools/change.h"
#include "tools/confinement.h"
#include "tools/notes.h"
#include "tools/seen.h"
#include "tools/sensitive.h"

static struct slice refuse_unseen(const struct tool_call *call, const struct change *change,
                                  struct seen seen)
{
    struct arena *scratch = call->scratch;
    struct slice start = JOIN(scratch, UNWRITTEN, change->file.name);
    switch (seen.extent) {
    case SEEN_NEVER:
        if (change->stored.len == 0) break;
        return JOIN(scratch, start, " exists, and you have not read it. Read it first");
    case SEEN_OTHER_VERSION:
        return JOIN(scratch, start, " has changed since you read it. Read it again");
    case SEEN_PART:
        return JOIN(scratch, start, " has lines that you have not read. Read it from offset ",
                    seen.next_line, ", or use edit");
    case SEEN_WHOLE:
        if (seen.batch == 0 || seen.batch != call->batch || change->stored.len == 0) break;
        return JOIN(scratch, start, " was read only after you made this call. ",
                    "Wait for the result of the read, and then write");
    }
    return NO_SLICE;
}

/* `*known` is what the session would know of the file afterwards. */
static struct slice plan(const struct tool_call *call, struct change *change, struct seen *known)
{
    struct slice error =
        change_plan(call->workspace, call->scratch, call->name, call->input, change);
    if (error.len > 0) return error;
    if (confinement_guards(call, change->file.path)) {
        return JOIN(
            call->scratch, UNWRITTEN, change->file.name,
            " is one of cairn's files or git's hooks and config, which only a person may let "
            "you change. If the task needs that, " UNCONFINED_TOOL " asks one");
    }
    struct slice mark = notes_find_added_redaction(call, change->before, change->after);
    if (mark.len > 0) return JOIN(call->scratch, UNWRITTEN "the text holds ", mark);
    *known = (struct seen){SEEN_WHOLE};
    if (!change->file.exists) return NO_SLICE;
    struct seen seen = seen_find(call, &change->file, change->stored);
    if (slice_is(call->name, "write")) return refuse_unseen(call, change, seen);
    *known = seen;
    return NO_SLICE;
}

/* Whether a guess at the text of such a file is right would give its secrets away. */
static bool guesses_at_secrets(const struct tool_call *call, const struct change *change)
{
    return slice_is(call->name, "edit") && change->stored.len > 0 &&
           file_is_sensitive(call->workspace, &change->file, call->scratch) &&
           seen_find(call, &change->file, change->stored).extent != SEEN_WHOLE;
}

struct tool_check change_check(const struct tool_call *call)
{
    struct change change;
    struct seen known = {0};
    struct tool_check check = {.error = plan(call, &change, &known)};
    bool pins_count = check.error.len == 0 && json_get_true(call->input, "replace_all");
    if (guesses_at_secrets(call, &change)) check = (struct tool_check){.needs_approval = true};
    if (!pins_count) return check;

    /* The file may gain occurrences while the call waits, which nobody would have approved. */
    struct buffer input = buffer_in(call->scratch);
    PUT(&input, "{");
    JSON_EACH_MEMBER (key, call->input) {
        if (!slice_is(json_string(key), "occurrences"))
            PUT(&input, key, ":", json_member(key), ",");
    }
    PUT(&input, "\"occurrences\":", change.replacements, "}");
    check.input = buffer_slice(&input);
    return check;
}

struct tool_result change_run(const struct tool_call *call)
{
    struct arena *scratch = call->scratch;
    struct change change;
    struct slice bytes = NO_SLICE;
    struct seen known = {0};
    struct slice error = plan(call, &change, &known);
    if (error.len == 0) error = change_encode(&change, scratch, &bytes);
    if (error.len == 0 && call->workspace->before_change != NULL)
        error = call->workspace->before_change(call, &change, bytes, known.extent == SEEN_WHOLE);
    struct change_listener listener = call->workspace->listener;
    bool is_heard = error.len == 0 && listener.changed != NULL &&
                    !file_is_sensitive(call->workspace, &change.file, scratch);
    if (error.len == 0) error = file_replace(&change.file, scratch, bytes);
    if (error.len > 0) return tool_failed(error);
    if (is_heard) listener.changed(listener.context, call->id, change.before, change.after);
    if (known.extent == SEEN_WHOLE) seen_add_whole(call, &change.file, bytes, known.batch);

    struct slice name = change.file.name;
    size_t count = change.replacements;
    return (struct tool_result){
        .text = count == 0
                    ? JOIN(scratch, "Wrote ", bytes.len, " bytes to ", name, ".")
                    : JOIN(scratch, "Made ", count, count == 1 ? " replacement" : " replacements",
                           " in ", name, ".")};
}
