#include "cli/screen/calls.h"

#include "cli/screen/diff.h"
#include "cli/screen/lines.h"
#include "cli/screen/tail.h"
#include "mcp/settings.h"
#include "tools/confinement.h"
#include "tools/encoding.h"

enum {
    LIVE_LINES = 5,
    FAILURE_LINES = 10,
    DIFF_LINES = 24,
    LARGEST_DIFF_BYTES = 4 << 20,
    LEAST_SUBJECT_COLUMNS = 20,
};

static struct open_call **find_call(struct display *display, struct slice id)
{
    struct open_call **link = &display->calls;
    while (*link != NULL && !slice_equals((*link)->id, id)) link = &(*link)->next;
    return link;
}

bool display_saw_approval(struct display *display, struct slice call_id)
{
    const struct open_call *call = *find_call(display, call_id);
    return call != NULL && call->approved;
}

static struct slice secrets_of(const struct display *display)
{
    return display->workspace != NULL ? display->workspace->secrets : NO_SLICE;
}

/* What a call is about: its command, its path, or else its input. */
static struct slice call_subject(struct arena *arena, yyjson_val *input)
{
    static const char *const telling[] = {"command", "path", "code", "prompt", "task"};
    for (size_t i = 0; i < COUNT_OF(telling); i++) {
        yyjson_val *value = json_get(input, telling[i]);
        if (yyjson_is_str(value)) return json_string(value);
    }
    return input != NULL ? JOIN(arena, input) : NO_SLICE;
}

static struct open_call *open_call(struct display *display, yyjson_val *event)
{
    struct arena *scratch = &display->scratch;
    struct buffer tool = buffer_in(scratch);
    struct buffer subject = buffer_in(scratch);
    put_brief(&tool, json_get_string(event, "tool"), NOTE_COLUMNS);
    put_brief(&subject, call_subject(scratch, json_get(event, "input")), NOTE_COLUMNS);

    struct arena arena = {.heap = scratch->heap};
    struct open_call *call = ARENA_NEW(&arena, struct open_call);
    call->id = arena_keep(&arena, json_get_string(event, "call_id"));
    call->title = JOIN(&arena, agent_label(scratch, event), buffer_slice(&tool));
    call->subject = arena_keep(&arena, buffer_slice(&subject));
    call->agent = arena_keep(&arena, json_get_string(event, "agent"));
    call->is_nested = call->agent.len > 0 || json_present(json_get(event, "parent"));
    call->takes_turns = slice_is_among(buffer_slice(&tool), "bash write edit " UNCONFINED_TOOL);
    call->arena = arena;
    call->tail = buffer_in(&call->arena);
    return call;
}

static void forget_call(struct open_call **link)
{
    struct arena arena = (*link)->arena;
    *link = (*link)->next;
    arena_free(&arena);
}

static struct slice draw_diff(struct display *display, struct diff diff)
{
    struct arena *scratch = &display->scratch;
    struct stream rows =
        *(display->mode == DISPLAY_TIMELINE ? display->replies : display->progress);
    rows.pending = buffer_in(scratch);
    diff.before = secrets_redact(secrets_of(display), scratch, without_mark(diff.before));
    diff.after = secrets_redact(secrets_of(display), scratch, without_mark(diff.after));
    diff.is_brief = !display->is_verbose;
    diff_put(&rows, scratch, &diff, display->is_verbose ? SIZE_MAX : DIFF_LINES);
    return buffer_slice(&rows.pending);
}

/* The texts of a write or an edit, which are all that the log has of it. */
static bool find_diff(yyjson_val *event, struct diff *diff)
{
    yyjson_val *input = json_get(event, "input");
    bool is_edit = json_get_is(event, "tool", "edit");
    yyjson_val *after = json_get(input, is_edit ? "new_text" : "content");
    *diff = (struct diff){is_edit ? json_get_string(input, "old_text") : NO_SLICE,
                          json_string(after), .is_excerpt = is_edit};
    return (is_edit || json_get_is(event, "tool", "write")) && yyjson_is_str(after);
}

static void keep_diff(struct display *display, struct open_call *call, struct diff diff)
{
    bool is_wanted = display->mode == DISPLAY_LIVE && !display->is_verbose && !call->was_shown;
    if (is_wanted && diff.before.len + diff.after.len <= LARGEST_DIFF_BYTES)
        call->diff = arena_keep(&call->arena, draw_diff(display, diff));
}

static void note_change(void *context, struct slice call_id, struct slice before,
                        struct slice after)
{
    struct display *display = context;
    struct open_call *call = *find_call(display, call_id);
    if (call != NULL) keep_diff(display, call, (struct diff){before, after});
    arena_reset(&display->scratch);
}

void display_watch(struct display *display, struct workspace *workspace)
{
    display->workspace = workspace;
    workspace->listener = (struct change_listener){note_change, display};
}

static void show_input(struct display *display, const struct open_call *call, yyjson_val *event)
{
    struct diff diff;
    bool has_diff = find_diff(event, &diff);
    yyjson_val *input = json_get(event, "input");
    NOTE(display, BOLD, "→ ", call->title);
    if (!yyjson_is_obj(input)) lines_put_block(display, PLAIN, JOIN(&display->scratch, input));
    JSON_EACH_MEMBER (key, input) {
        yyjson_val *value = json_member(key);
        struct slice text =
            yyjson_is_str(value) ? json_string(value) : JOIN(&display->scratch, value);
        if (has_diff && slice_is_among(json_string(key), "old_text new_text content")) continue;
        lines_put_block(display, PLAIN,
                        JOIN(&display->scratch, json_string(key),
                             slice_contains(text, "\n") ? ":\n" : ": ", text));
    }
    if (!has_diff) return;
    struct stream *stream = lines_begin(display);
    PUT(&stream->pending, draw_diff(display, diff));
    stream_flush(stream);
}

static void show_answer(struct display *display, const struct open_call *call, yyjson_val *event)
{
    struct slice by = json_get_string(event, "by");
    struct slice reason = json_get_string(event, "reason");
    if (slice_is(by, APPROVED_BY_RULE)) by = slice_of("a rule");
    NOTE(display, YELLOW, call->title, call->approved ? " is approved by " : " is denied by ",
         by.len > 0 ? by : slice_of("a person"), reason.len > 0 ? ": " : "", reason);
    if (json_present(json_get(event, "input")))
        NOTE(display, YELLOW, "Its input was changed to ", json_get(event, "input"));
}

/* A command says at the end why it failed, and most other tools have only one line. */
static struct slice take_last_line(struct slice *lines)
{
    struct slice text = slice_without(*lines, "\n");
    const char *newline = find_last(text, '\n');
    lines->len = newline != NULL ? (size_t)(newline + 1 - text.ptr) : 0;
    return trim_space(slice_from(text, lines->len));
}

static void show_result(struct display *display, const struct open_call *call, yyjson_val *event,
                        uint64_t time)
{
    struct arena *scratch = &display->scratch;
    struct slice status = json_get_string(event, "status");
    bool completed = slice_is(status, "completed");
    bool failed = slice_is(status, "failed");
    struct stream *stream = lines_begin(display);
    struct buffer *out = &stream->pending;
    size_t width = stream_width(stream);
    bool nested = call->is_nested;

    struct buffer outcome = buffer_in(scratch);
    if (!completed && !failed) PUT(&outcome, " · ");
    if (slice_is(status, "unknown")) {
        PUT(&outcome, "interrupted, outcome unknown");
    } else if (!completed && !failed) {
        put_brief(&outcome, status, NOTE_COLUMNS);
    } else if (call->began > 0) {
        PUT(&outcome, " · ");
        put_duration(&outcome, time - MIN_OF(time, call->began));
    }
    size_t taken = (nested ? 7 : 5) + columns_of(call->title) + columns_of(buffer_slice(&outcome));

    struct slice below = NO_SLICE;
    /* Only the output tells what became of an MCP server. */
    bool explains = failed || (slice_is(status, "unknown") &&
                               slice_starts_with(json_get_string(event, "tool"), MCP_PREFIX));
    if (explains || display->is_verbose) below = content_text(scratch, json_get(event, "output"));
    if (slice_is(status, "cancelled") && call->tail.len > 0) below = buffer_slice(&call->tail);
    struct slice cause = NO_SLICE;
    if (explains && !display->is_verbose) {
        struct slice earlier = below =
            tail_of(scratch, below, secrets_of(display), FAILURE_LINES + 1);
        struct slice last = take_last_line(&earlier);
        size_t least = MIN_OF(columns_of(call->subject), LEAST_SUBJECT_COLUMNS);
        if (last.len > 0 && taken + least + 3 + columns_of(last) <= width) {
            cause = JOIN(scratch, " · ", last);
            below = earlier;
        }
    }

    PUT(out, nested ? "    " : "  ");
    put_styled(stream,
               completed ? GREEN
               : failed  ? RED
                         : YELLOW,
               completed ? "✓ "
               : failed  ? "✗ "
                         : "- ");
    put_styled(stream, BOLD, c_string(scratch, call->title));
    PUT(out, " ");
    taken += columns_of(cause);
    put_brief(out, call->subject, MAX_OF(width - MIN_OF(width, taken), LEAST_SUBJECT_COLUMNS / 2));
    begin_style(stream, DIM);
    PUT(out, cause, buffer_slice(&outcome));
    lines_end(stream);
    if (completed) PUT(out, call->diff);
    lines_put_block(display, DIM, below);
}

void calls_take_event(struct display *display, struct slice type, yyjson_val *event, uint64_t time)
{
    if (!slice_is_among(type, "tool.call tool.result approval.requested approval.resolved")) return;
    bool shows = display->mode == DISPLAY_LIVE || display->mode == DISPLAY_TIMELINE;
    struct open_call **link = find_call(display, json_get_string(event, "call_id"));
    bool is_new = *link == NULL;
    if (is_new) *link = open_call(display, event);
    struct open_call *call = *link;
    if (slice_is(type, "tool.result")) {
        if (shows) show_result(display, call, event, time);
        for (struct open_call *later = call->next; later != NULL; later = later->next) {
            if ((later->takes_turns || call->takes_turns) &&
                slice_equals(later->agent, call->agent))
                later->began = time;
        }
        forget_call(link);
        return;
    }

    call->began = time;
    call->parked = slice_is(type, "approval.requested");
    call->approved = json_get_true(event, "approved");
    call->was_shown |= call->approved && !json_present(json_get(event, "by"));
    struct diff diff;
    if (slice_is(type, "tool.call") && find_diff(event, &diff)) keep_diff(display, call, diff);
    if (call->was_shown) call->diff = NO_SLICE;
    if (!shows) return;
    if (display->is_verbose && is_new && json_get(event, "input") != NULL)
        show_input(display, call, event);
    if (call->parked && display->mode == DISPLAY_TIMELINE)
        NOTE(display, YELLOW, "? ", call->title, " ", call->subject, " · asks for approval");
    if (display->is_verbose && slice_is(type, "approval.resolved"))
        show_answer(display, call, event);
}

const struct open_call *calls_find_running(struct display *display, struct stream *rows,
                                           size_t width)
{
    struct arena *scratch = &display->scratch;
    struct open_call *running = NULL;
    struct slice output = NO_SLICE;
    /* A command that has output comes first, and then a call that others may be waiting for. */
    for (struct open_call *call = display->calls; call != NULL && output.len == 0;
         call = call->next) {
        if (call->parked) continue;
        if (display->workspace != NULL)
            output = workspace_tail(display->workspace, scratch, call->id);
        if (running == NULL || output.len > 0 || call->is_nested > running->is_nested)
            running = call;
    }
    if (output.len == 0) return running;
    running->tail.len = 0;
    PUT(&running->tail, tail_of(scratch, output, secrets_of(display), LIVE_LINES));
    for (struct slice rest = buffer_slice(&running->tail); rest.len > 0;) {
        begin_style(rows, DIM);
        PUT(&rows->pending, "    ");
        put_clipped(&rows->pending, slice_split(&rest, '\n'), MAX_OF(width, 8) - 4);
        end_style(rows);
        PUT(&rows->pending, "\n");
    }
    return running;
}
