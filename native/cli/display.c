#include "cli/display.h"

enum { TICK_MS = 100, NOTE_COLUMNS = 400 };

struct open_call {
    struct open_call *next;
    struct arena arena;
    struct slice id;
    struct slice tool;
    struct slice subject;
    uint64_t began;
    bool parked;
    bool approved;
};

void display_init(struct display *display, struct reactor *reactor, struct stream *replies,
                  struct stream *progress)
{
    *display = (struct display){.replies = replies,
                                .progress = progress,
                                .reactor = reactor,
                                .scratch.heap = &reactor->heap,
                                .held = buffer_on_heap(&reactor->heap),
                                .ticker = reactor_timer(reactor, display),
                                .activity = "working"};
    status_init(&display->status, progress);
}

void display_close(struct display *display)
{
    display_animate(display, false);
    status_close(&display->status);
    reactor_discard(display->ticker);
}

static void put_reply(struct display *display, struct slice text)
{
    struct stream *stream = display->replies;
    status_erase(&display->status);
    size_t *column = &display->status.column;
    size_t width = stream_width(stream);
    if (stream->is_terminal) {
        struct buffer safe = buffer_in(&display->scratch);
        put_text(&safe, text);
        *column = wrap_put(&display->wrap, &stream->pending, buffer_slice(&safe), *column, width);
    } else {
        put_text(&stream->pending, text);
        *column = column_after(buffer_slice(&stream->pending), *column, width);
    }
    stream_flush(stream);
}

/* The stream for a line of progress, with its cursor at the start of a line. */
static struct stream *begin_line(struct display *display)
{
    status_erase(&display->status);
    if (display->status.column > 0) put_reply(display, slice_of("\n"));
    display->wrap = (struct wrap){0};
    return display->mode == DISPLAY_TIMELINE ? display->replies : display->progress;
}

static void end_line(struct stream *stream)
{
    end_style(stream);
    PUT(&stream->pending, "\n");
    stream_flush(stream);
}

static void note(struct display *display, const char *style, const char *label, struct slice text)
{
    struct stream *stream = begin_line(display);
    begin_style(stream, style);
    PUT(&stream->pending, "  ", label);
    put_brief(&stream->pending, text, NOTE_COLUMNS);
    end_line(stream);
}

static void show_held(struct display *display)
{
    if (display->held.len == 0) return;
    struct stream *stream = begin_line(display);
    put_text(&stream->pending, trim_space(buffer_slice(&display->held)));
    end_line(stream);
    buffer_clear(&display->held);
}

static void set_activity(struct display *display, const char *activity)
{
    if (strcmp(activity, display->activity) != 0) display->active_since = wall_clock_ms();
    display->activity = activity;
}

static void tick(uv_timer_t *timer)
{
    struct display *display = timer->data;
    uint64_t now = wall_clock_ms();
    const struct open_call *call = display->calls;
    while (call != NULL && call->parked) call = call->next;
    if (display->retry_at > now) {
        status_draw(&display->status, slice_of("trying again in"), display->retry_at - now + 1000);
    } else if (call != NULL) {
        status_draw(&display->status, JOIN(&display->scratch, call->tool, " ", call->subject),
                    now - MIN_OF(now, call->began));
    } else {
        status_draw(&display->status, slice_of(display->activity),
                    now - MIN_OF(now, display->active_since));
    }
    arena_reset(&display->scratch);
}

void display_animate(struct display *display, bool on)
{
    uv_timer_stop(display->ticker);
    display->active_since = wall_clock_ms();
    if (on && display->progress->is_terminal && display->mode == DISPLAY_LIVE) {
        uv_timer_start(display->ticker, tick, TICK_MS, TICK_MS);
    }
    if (!on) status_hide(&display->status);
    if (!on) show_held(display);
    if (!on) begin_line(display);
}

/* What a call is about: its command, its path, or else its input. */
static struct slice call_subject(struct arena *arena, yyjson_val *input)
{
    static const char *const telling[] = {"command", "path", "code", "prompt"};
    for (size_t i = 0; i < COUNT_OF(telling); i++) {
        yyjson_val *value = json_get(input, telling[i]);
        if (yyjson_is_str(value)) return json_string(value);
    }
    return JOIN(arena, input);
}

static struct open_call **find_call(struct display *display, yyjson_val *event)
{
    struct open_call **link = &display->calls;
    struct slice id = json_get_string(event, "call_id");
    while (*link != NULL && !slice_equals((*link)->id, id)) link = &(*link)->next;
    return link;
}

static void forget_call(struct open_call **link)
{
    struct arena arena = (*link)->arena;
    *link = (*link)->next;
    arena_free(&arena);
}

static void track_call(struct display *display, yyjson_val *event, uint64_t time, bool parked)
{
    struct open_call **link = find_call(display, event);
    if (*link == NULL) {
        struct arena arena = {.heap = &display->reactor->heap};
        struct slice subject = call_subject(&display->scratch, json_get(event, "input"));
        struct open_call *call = *link = ARENA_NEW(&arena, struct open_call);
        call->id = arena_keep(&arena, json_get_string(event, "call_id"));
        call->tool = arena_keep(&arena, json_get_string(event, "tool"));
        struct buffer brief = buffer_in(&display->scratch);
        put_brief(&brief, subject, NOTE_COLUMNS);
        call->subject = arena_keep(&arena, buffer_slice(&brief));
        call->arena = arena;
    }
    (*link)->began = time;
    (*link)->parked = parked;
    (*link)->approved = json_get_true(event, "approved");
}

bool display_saw_approval(struct display *display, struct slice call_id)
{
    const struct open_call *call = display->calls;
    while (call != NULL && !slice_equals(call->id, call_id)) call = call->next;
    return call != NULL && call->approved;
}

/* A command says at the end why it failed, and other tools have only one line. */
static struct slice last_line(struct slice text)
{
    text = trim_space(text);
    const char *newline = find_last(text, '\n');
    return newline != NULL ? slice_from(text, (size_t)(newline + 1 - text.ptr)) : text;
}

static void show_call_result(struct display *display, yyjson_val *event, uint64_t time)
{
    const struct open_call *call = *find_call(display, event);
    struct slice status = json_get_string(event, "status");
    bool completed = slice_is(status, "completed");
    bool failed = slice_is(status, "failed");
    struct stream *stream = begin_line(display);
    struct buffer *out = &stream->pending;
    size_t width = stream_width(stream);

    struct buffer outcome = buffer_in(&display->scratch);
    if (failed) put_brief(&outcome, last_line(json_get_string(event, "output")), width / 2);
    if (slice_is(status, "unknown")) PUT(&outcome, "interrupted, outcome unknown");
    if (outcome.len == 0 && !completed) put_brief(&outcome, status, width / 2);
    if (call != NULL && (completed || failed)) {
        if (outcome.len > 0) PUT(&outcome, " · ");
        put_duration(&outcome, time - MIN_OF(time, call->began));
    }

    struct slice tool = json_get_string(event, "tool");
    bool nested = json_present(json_get(event, "agent")) || json_present(json_get(event, "parent"));
    size_t taken = tool.len + column_after(buffer_slice(&outcome), 0, SIZE_MAX) + 11;
    PUT(out, nested ? "    " : "  ");
    put_styled(stream,
               completed ? GREEN
               : failed  ? RED
                         : YELLOW,
               completed ? "✓ "
               : failed  ? "✗ "
                         : "- ");
    begin_style(stream, BOLD);
    put_brief(out, tool, width);
    end_style(stream);
    PUT(out, " ");
    if (call != NULL) put_brief(out, call->subject, MAX_OF(width - MIN_OF(width, taken), 12));
    begin_style(stream, DIM);
    if (outcome.len > 0) PUT(out, " · ", buffer_slice(&outcome));
    end_line(stream);
}

static void show_prompt(struct display *display, yyjson_val *prompt)
{
    struct buffer text = buffer_in(&display->scratch);
    PUT(&text, json_string(prompt));
    JSON_EACH (part, prompt) {
        PUT(&text,
            json_present(json_get(part, "text")) ? json_get_string(part, "text")
                                                 : slice_of("[image]"),
            "\n");
    }
    struct stream *stream = begin_line(display);
    for (struct slice rest = trim_space(buffer_slice(&text)); rest.len > 0;) {
        put_styled(stream, CYAN, "> ");
        put_text(&stream->pending, slice_split(&rest, '\n'));
        PUT(&stream->pending, "\n");
    }
    stream_flush(stream);
}

static void show_queued(struct display *display, yyjson_val *event, uint64_t time)
{
    struct stream *stream = begin_line(display);
    PUT(&stream->pending, "\n");
    begin_style(stream, DIM);
    put_time(&stream->pending, time);
    PUT(&stream->pending, "  turn ");
    put_brief(&stream->pending, json_get_string(event, "request_id"), NOTE_COLUMNS);
    end_line(stream);
    show_prompt(display, json_get(event, "prompt"));
}

static void show_usage(struct display *display, yyjson_val *answer, uint64_t time)
{
    yyjson_val *usage = json_get(answer, "usage");
    uint64_t cached = json_get_number(usage, "cache_read_tokens");
    struct buffer text = buffer_in(&display->scratch);
    put_count(&text, json_get_number(usage, "input_tokens"));
    PUT(&text, " tokens in");
    if (cached > 0) PUT(&text, " (");
    if (cached > 0) put_count(&text, cached);
    PUT(&text, cached > 0 ? " cached), " : ", ");
    put_count(&text, json_get_number(usage, "output_tokens"));
    PUT(&text, " out · ");
    put_duration(&text, time - MIN_OF(time, display->turn_began));
    PUT(&text, " · ", json_get_string(answer, "model"));
    if (slice_is(json_get_string(answer, "stop_reason"), "max_tokens")) {
        note(display, YELLOW, "The reply was cut off at the limit of output tokens.", NO_SLICE);
    }
    note(display, DIM, "", buffer_slice(&text));
}

static bool streams(const struct display *display)
{
    return display->mode == DISPLAY_LIVE && display->replies->is_terminal;
}

static void show_result(struct display *display, yyjson_val *report, uint64_t time)
{
    struct slice status = json_get_string(report, "status");
    yyjson_val *answer = json_get(report, "ok");
    bool is_asked_for = display->only_reply_to.len == 0 ||
                        slice_equals(display->only_reply_to, json_get_string(report, "request_id"));
    if (answer != NULL && display->mode == DISPLAY_LIVE && !streams(display) && is_asked_for) {
        buffer_clear(&display->held);
        put_reply(display, json_get_string(answer, "message"));
    }
    show_held(display);
    if (answer != NULL) show_usage(display, answer, time);
    if (slice_is(status, "cancelled")) note(display, YELLOW, "Cancelled.", NO_SLICE);
    /* When a live turn fails, the program says why. */
    if (slice_is(status, "failed") && display->mode == DISPLAY_TIMELINE) {
        note(display, RED, "Failed: ", json_get_string(report, "error"));
    }
}

static void retract(struct display *display)
{
    if (display->streamed)
        note(display, YELLOW, "That reply broke off, and is discarded.", NO_SLICE);
    display->streamed = false;
}

static void show_speech(struct display *display, struct slice type, struct slice text)
{
    if (slice_is(type, "assistant.delta") && streams(display)) {
        put_reply(display, text);
        display->streamed = true;
    } else if (slice_is(type, "assistant.message")) {
        show_held(display);
        if (display->mode == DISPLAY_LIVE && !streams(display)) {
            PUT(&display->held, text);
        } else if (!display->streamed) {
            put_reply(display, text);
        }
        display->streamed = false;
        begin_line(display);
    } else if (slice_is(type, "attempt.retracted")) {
        retract(display);
    }
}

static void show_retry(struct display *display, yyjson_val *event, uint64_t time)
{
    enum { MINUTE_MS = 60000, BRIEF_MS = 1400 };
    note(display, YELLOW, "Retrying: ", json_get_string(event, "error"));
    uint64_t give_up_at = json_get_number(event, "give_up_at");
    bool is_brief = json_get_number(event, "retry_at") < time + BRIEF_MS &&
                    json_get_number(event, "attempts") < 3;
    if (is_brief || give_up_at == 0 || give_up_at == display->give_up_at) return;
    display->give_up_at = give_up_at;
    note(display, YELLOW, "The turn waits for up to ",
         JOIN(&display->scratch,
              (give_up_at - MIN_OF(time, give_up_at) + MINUTE_MS - 1) / MINUTE_MS,
              " min. Ctrl-C cancels it; `cairn resume` goes on later."));
}

static void show(struct display *display, struct slice type, yyjson_val *event, uint64_t time)
{
    bool timeline = display->mode == DISPLAY_TIMELINE;
    if (!json_present(json_get(event, "agent")))
        show_speech(display, type, json_get_string(event, "text"));
    if (slice_is(type, "queued") && timeline) {
        show_queued(display, event, time);
    } else if (slice_is(type, "steer.queued")) {
        show_prompt(display, json_get(event, "prompt"));
    } else if (slice_is(type, "running")) {
        retract(display);
    } else if (slice_is(type, "tool.call")) {
        show_held(display);
    } else if (slice_is(type, "tool.result")) {
        show_call_result(display, event, time);
    } else if (slice_is(type, "approval.requested") && timeline) {
        const struct open_call *call = *find_call(display, event);
        note(display, YELLOW, "? ",
             JOIN(&display->scratch, call->tool, " ", call->subject, " · asks for approval"));
    } else if (slice_is(type, "retrying")) {
        show_retry(display, event, time);
    } else if (slice_is(type, "request.adapted")) {
        note(display, YELLOW, "Note: ", json_get_string(event, "detail"));
    } else if (slice_is(type, "provider_tool.call")) {
        note(
            display, DIM, "The provider ran ",
            JOIN(&display->scratch, json_get_string(event, "tool"), " ", json_get(event, "input")));
    } else if (slice_is(type, "context.rewritten") &&
               !slice_is(json_get_string(event, "reason"), "settings")) {
        note(display, DIM, "Context rewritten: ", json_get_string(event, "detail"));
    } else if (slice_is(type, "result")) {
        show_result(display, event, time);
    }
}

static void track_activity(struct display *display, struct slice type, yyjson_val *event,
                           uint64_t time)
{
    set_activity(display, slice_is(type, "reasoning.delta") ? "thinking" : "working");
    if (slice_is(type, "running") && display->turn_began == 0) display->turn_began = time;
    if (slice_is(type, "retrying")) display->retry_at = json_get_number(event, "retry_at");
    if (slice_is(type, "tool.call") || slice_starts_with(type, "approval.")) {
        track_call(display, event, time, slice_is(type, "approval.requested"));
    }
}

void display_event(struct display *display, yyjson_val *logged)
{
    yyjson_val *event = json_get(logged, "event");
    struct slice type = json_get_string(event, "type");
    uint64_t time = json_get_number(logged, "created_at");
    track_activity(display, type, event, time);
    if (display->mode == DISPLAY_JSON) {
        put_json_safely(&display->replies->pending, JOIN(&display->scratch, logged, "\n"));
        stream_flush(display->replies);
    } else if (display->mode != DISPLAY_SILENT) {
        show(display, type, event, time);
    }

    if (slice_is(type, "tool.result")) {
        struct open_call **link = find_call(display, event);
        if (*link != NULL) forget_call(link);
        display->active_since = time;
    } else if (slice_is(type, "result")) {
        display->turn_began = display->retry_at = 0;
    }
    if (!display->status.shown) status_redraw(&display->status);
    arena_reset(&display->scratch);
}
