#include "cli/screen/display.h"

#include "cli/screen/calls.h"
#include "cli/screen/lines.h"
#include "cli/screen/narration.h"

enum { TICK_MS = 100 };

void display_init(struct display *display, struct reactor *reactor, struct stream *replies,
                  struct stream *progress)
{
    struct buffer empty = buffer_on_heap(&reactor->heap);
    *display = (struct display){.replies = replies,
                                .progress = progress,
                                .scratch.heap = &reactor->heap,
                                .held = empty,
                                .thought = empty,
                                .thinker = empty,
                                .ticker = reactor_timer(reactor, display),
                                .activity = "working"};
    display->aside = *progress;
    display->aside.pending = empty;
    display->aside.is_held = true;
    markdown_init(&display->reply, &reactor->heap);
    status_init(&display->status, progress);
}

void display_close(struct display *display)
{
    display_animate(display, false);
    status_close(&display->status);
    reactor_discard(display->ticker);
}

/* Gives the bottom of the screen the open end of the reply and the tail of a command. Returns the
 * call that the sign of life names. */
static const struct open_call *update_rows(struct display *display)
{
    struct stream rows = {.colours = display->progress->colours,
                          .pending = buffer_in(&display->scratch)};
    struct page page = {&rows, stream_width(display->progress), .breaks_words = true};
    markdown_preview(&display->reply, &page);
    const struct open_call *call = calls_find_running(display, &rows, page.width);
    status_set_rows(&display->status, buffer_slice(&rows.pending));
    return call;
}

static void tick(uv_timer_t *timer)
{
    struct display *display = timer->data;
    uint64_t now = wall_clock_ms();
    const struct open_call *call = update_rows(display);
    if (display->retry_at > now) {
        status_draw(&display->status, slice_of("trying again in"), display->retry_at - now + 1000);
    } else if (call != NULL) {
        status_draw(&display->status, JOIN(&display->scratch, call->title, " ", call->subject),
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
    if (on) return;
    status_hide(&display->status);
    status_set_rows(&display->status, NO_SLICE);
    narrate_held(display);
    lines_flush(display);
}

static void set_activity(struct display *display, const char *activity)
{
    if (strcmp(activity, display->activity) != 0) display->active_since = wall_clock_ms();
    display->activity = activity;
}

static void track_turn(struct display *display, struct slice type, yyjson_val *event, uint64_t time)
{
    set_activity(display, slice_is(type, "reasoning.delta") ? "thinking" : "working");
    if (slice_is(type, "running") && display->turn_began == 0) display->turn_began = time;
    if (slice_is(type, "retrying")) display->retry_at = json_get_number(event, "retry_at");
    if (slice_is(type, "tool.result")) display->active_since = time;
    if (json_present(json_get(event, "agent"))) return;
    if (slice_is_among(type, "queued context.rewritten")) display->context.tokens = 0;
    if (slice_is(type, "usage")) {
        yyjson_val *usage = json_get(event, "usage");
        display->context = (struct context_use){json_get_number(usage, "input_tokens") +
                                                    json_get_number(usage, "output_tokens"),
                                                json_get_number(event, "context_window")};
    }
}

void display_event(struct display *display, yyjson_val *logged)
{
    yyjson_val *event = json_get(logged, "event");
    struct slice type = json_get_string(event, "type");
    uint64_t time = json_get_number(logged, "created_at");
    track_turn(display, type, event, time);
    if (display->mode == DISPLAY_JSON) {
        put_json_safely(&display->replies->pending, JOIN(&display->scratch, logged, "\n"));
        stream_flush(display->replies);
    } else if (display->mode != DISPLAY_SILENT) {
        narrate(display, logged);
    }
    calls_take_event(display, type, event, time);

    if (slice_is(type, "result")) display->turn_began = display->retry_at = 0;
    if (display->status.is_on && !display->status.shown) update_rows(display);
    if (!display->status.shown) status_redraw(&display->status);
    arena_reset(&display->scratch);
}
