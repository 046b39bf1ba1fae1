#include "cli/screen/narration.h"

#include "cli/screen/lines.h"

static void show_message(struct display *display)
{
    if (display->held.len > 0) lines_put_message(display, buffer_slice(&display->held));
    buffer_clear(&display->held);
}

static void show_thought(struct display *display)
{
    if (display->thought.len == 0) return;
    NOTE(display, DIM, buffer_slice(&display->thinker), "Thinking:");
    lines_put_block(display, DIM, trim_space(buffer_slice(&display->thought)));
    buffer_clear(&display->thought);
}

void narrate_held(struct display *display)
{
    show_thought(display);
    show_message(display);
}

static void hold_thought(struct display *display, struct slice agent, struct slice text)
{
    if (!slice_equals(agent, buffer_slice(&display->thinker))) show_thought(display);
    buffer_clear(&display->thinker);
    PUT(&display->thinker, agent);
    PUT(&display->thought, text);
}

static void show_prompt(struct display *display, yyjson_val *event)
{
    struct buffer safe = buffer_in(&display->scratch);
    if (json_get_true(event, "compact")) PUT(&safe, "/compact");
    put_text(&safe, trim_space(content_text(&display->scratch, json_get(event, "prompt"))));
    struct stream *stream = lines_begin(display);
    for (struct slice rest = buffer_slice(&safe); rest.len > 0;) {
        put_styled(stream, CYAN, "> ");
        PUT(&stream->pending, slice_split(&rest, '\n'), "\n");
    }
    stream_flush(stream);
}

static void show_queued(struct display *display, yyjson_val *event, uint64_t time)
{
    struct stream *stream = lines_begin(display);
    PUT(&stream->pending, "\n");
    begin_style(stream, DIM);
    put_time(&stream->pending, time);
    PUT(&stream->pending, "  turn ");
    put_brief(&stream->pending, json_get_string(event, "request_id"), NOTE_COLUMNS);
    lines_end(stream);
    struct slice retried = json_get_string(event, "retry_of");
    if (retried.len > 0) NOTE(display, DIM, "Carries on turn ", retried, ".");
    show_prompt(display, event);
}

static void show_tally(struct display *display, struct slice label, struct tally tally)
{
    struct stream *stream = lines_begin(display);
    size_t columns = stream->is_terminal ? MAX_OF(stream_width(stream), 2) - 2 : SIZE_MAX;
    NOTE(display, DIM, label, tally_describe(&display->scratch, &tally, columns));
}

static bool streams(const struct display *display)
{
    return display->mode == DISPLAY_LIVE && display->replies->is_terminal && !display->wants_json;
}

/* A typed answer is the value that was checked, and not the model's own text. */
static void show_output(struct display *display, yyjson_val *output)
{
    buffer_clear(&display->held);
    lines_end_reply(display);
    put_json_safely(&display->replies->pending, JOIN(&display->scratch, output, "\n"));
    stream_flush(display->replies);
}

static void show_result(struct display *display, yyjson_val *report, uint64_t time)
{
    struct slice status = json_get_string(report, "status");
    yyjson_val *answer = json_get(report, "ok");
    bool is_asked_for = display->only_reply_to.len == 0 ||
                        slice_equals(display->only_reply_to, json_get_string(report, "request_id"));
    bool is_replied = answer != NULL && display->mode == DISPLAY_LIVE && is_asked_for;
    if (is_replied && json_get(answer, "output") != NULL) {
        show_output(display, json_get(answer, "output"));
    } else if (is_replied && !streams(display)) {
        buffer_clear(&display->held);
        lines_put_reply(display, json_get_string(answer, "message"));
    }
    lines_end_reply(display);
    show_message(display);
    if (json_get_is(answer, "stop_reason", "max_tokens"))
        NOTE(display, YELLOW, "The reply was cut off at the limit of output tokens.");

    struct buffer duration = buffer_in(&display->scratch);
    if (display->turn_began > 0) put_duration(&duration, time - MIN_OF(time, display->turn_began));
    struct tally tally = {json_get(answer != NULL ? answer : report, "usage"), display->context,
                          buffer_slice(&duration), json_get_string(answer, "model")};
    if (answer != NULL || json_get_number(tally.usage, "output_tokens") > 0)
        show_tally(display, NO_SLICE, tally);
    if (slice_is(status, "cancelled")) NOTE(display, YELLOW, "Cancelled.");
    /* When a live turn fails, the program says why. */
    if (slice_is(status, "failed") && display->mode == DISPLAY_TIMELINE)
        NOTE(display, RED, "Failed: ", json_get_string(report, "error"));
}

static void retract(struct display *display)
{
    if (!display->streamed) return;
    lines_end_reply(display);
    NOTE(display, YELLOW, "That reply broke off, and is discarded.");
}

static void show_speech(struct display *display, struct slice type, struct slice text)
{
    if (slice_is(type, "assistant.delta") && streams(display)) {
        lines_put_reply(display, text);
        display->streamed = true;
    } else if (slice_is(type, "assistant.message")) {
        show_message(display);
        if (display->mode == DISPLAY_LIVE && !streams(display)) {
            PUT(&display->held, text);
        } else if (!display->streamed) {
            lines_put_reply(display, text);
        }
        lines_end_reply(display);
    } else if (slice_is_among(type, "attempt.retracted running")) {
        retract(display);
    }
}

static void show_retry(struct display *display, struct slice agent, yyjson_val *event,
                       uint64_t time)
{
    enum { MINUTE_MS = 60000, BRIEF_MS = 1400 };
    NOTE(display, YELLOW, agent, "Retrying: ", json_get_string(event, "error"));
    uint64_t give_up_at = json_get_number(event, "give_up_at");
    bool is_brief = json_get_number(event, "retry_at") < time + BRIEF_MS &&
                    json_get_number(event, "attempts") < 3;
    if (is_brief || give_up_at == 0 || give_up_at == display->give_up_at) return;
    display->give_up_at = give_up_at;
    NOTE(display, YELLOW, "The turn waits for up to ",
         (give_up_at - MIN_OF(time, give_up_at) + MINUTE_MS - 1) / MINUTE_MS,
         " min. Ctrl-C cancels it; `cairn resume` goes on later.");
}

static void show_rewrite(struct display *display, struct slice agent, yyjson_val *logged)
{
    yyjson_val *event = json_get(logged, "event");
    if (json_get_is(event, "reason", "rewind")) {
        if (display->mode != DISPLAY_TIMELINE) return; /* Whoever rewinds it says so. */
        PUT(&lines_begin(display)->pending, "\n");
        NOTE(display, YELLOW, "Undone: the conversation is back to before turn ",
             json_get_string(logged, "request_id"), ".");
    } else if (display->is_verbose || !json_get_is(event, "reason", "settings")) {
        NOTE(display, DIM, agent, "Context rewritten: ", json_get_string(event, "detail"));
    }
}

static void show_task(struct display *display, struct slice agent, yyjson_val *event)
{
    struct arena *scratch = &display->scratch;
    struct slice task = content_text(scratch, json_get(event, "prompt"));
    if (display->is_verbose) {
        NOTE(display, DIM, agent, "starts:");
        lines_put_block(display, PLAIN, task);
        return;
    }
    struct stream *stream = lines_begin(display);
    begin_style(stream, DIM);
    PUT(&stream->pending, "    ");
    put_brief(&stream->pending, JOIN(scratch, agent, "starts: ", task),
              MAX_OF(stream_width(stream), 8) - 4);
    lines_end(stream);
}

/* What only a verbose display shows. An event that it has no words for is shown as it is. */
static void show_detail(struct display *display, struct slice agent, struct slice type,
                        yyjson_val *event)
{
    static const char told_elsewhere[] =
        "queued running assistant.delta assistant.message tool.call tool.result "
        "approval.requested approval.resolved agent.running cancel.requested";
    if (slice_is(type, "usage")) {
        show_tally(
            display, JOIN(&display->scratch, agent, "Request: "),
            (struct tally){json_get(event, "usage"), .model = json_get_string(event, "model")});
    } else if (slice_is(type, "assistant.message") && agent.len > 0) {
        NOTE(display, DIM, agent, "says:");
        lines_put_block(display, PLAIN, json_get_string(event, "text"));
    } else if (slice_is(type, "agent.result")) {
        struct slice error = json_get_string(event, "error");
        NOTE(display, DIM, agent, json_get_string(event, "status"), error.len > 0 ? ": " : "",
             error);
    } else if (!slice_is_among(type, told_elsewhere)) {
        NOTE(display, DIM, event);
    }
}

void narrate(struct display *display, yyjson_val *logged)
{
    yyjson_val *event = json_get(logged, "event");
    struct slice type = json_get_string(event, "type");
    uint64_t time = json_get_number(logged, "created_at");
    bool timeline = display->mode == DISPLAY_TIMELINE;
    struct slice agent = agent_label(&display->scratch, event);
    struct slice error = json_get_string(event, "error");
    if (slice_is(type, "reasoning.delta")) {
        if (display->is_verbose) hold_thought(display, agent, json_get_string(event, "text"));
        return;
    }
    show_thought(display);
    if (agent.len == 0) show_speech(display, type, json_get_string(event, "text"));
    if (slice_is(type, "queued") && timeline) {
        show_queued(display, event, time);
    } else if (slice_is(type, "steer.queued") && agent.len == 0) {
        show_message(display);
        show_prompt(display, event);
    } else if (slice_is(type, "steer.taken") && agent.len == 0 && timeline) {
        NOTE(display, DIM, "The model gets the message above.");
    } else if (slice_is(type, "steer.withdrawn") && agent.len == 0 && timeline) {
        NOTE(display, YELLOW, "The turn ended before the model got the message above.");
    } else if (slice_is_among(type, "tool.call approval.requested")) {
        show_message(display);
    } else if (slice_is(type, "agent.queued")) {
        show_task(display, agent, event);
    } else if (slice_is(type, "input.withdrawn") && agent.len == 0) {
        NOTE(display, YELLOW, "The message went unanswered, and has left the conversation.");
    } else if (slice_is(type, "retrying")) {
        show_retry(display, agent, event, time);
    } else if (slice_is(type, "model.switched")) {
        NOTE(display, YELLOW, agent, "Going on with ", json_get_string(event, "model"), ": ",
             error);
    } else if (slice_is(type, "output.rejected")) {
        show_message(display);
        NOTE(display, YELLOW, "Asking again: ", error);
    } else if (slice_is(type, "request.adapted")) {
        NOTE(display, YELLOW, agent, "Note: ", json_get_string(event, "detail"));
    } else if (slice_is(type, "provider_tool.call")) {
        NOTE(display, DIM, agent, "The provider ran ", json_get_string(event, "tool"), " ",
             json_get(event, "input"));
    } else if (slice_is(type, "context.rewritten")) {
        show_rewrite(display, agent, logged);
    } else if (slice_is(type, "result")) {
        show_result(display, event, time);
    } else if (display->is_verbose) {
        show_detail(display, agent, type, event);
    }
}
