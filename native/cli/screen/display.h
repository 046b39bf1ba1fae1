/* display.h: events as a person reads them.
 *
 * A terminal gets text as it streams. A pipe cannot take a retracted attempt back, so it gets each
 * turn's answer once it is final, and what the model says on the way counts as progress.
 *
 * calls.h shows tool calls and narration.h all else. Both write through lines.h. */
#ifndef CAIRN_CLI_SCREEN_DISPLAY_H
#define CAIRN_CLI_SCREEN_DISPLAY_H

#include "cli/screen/markdown.h"
#include "cli/screen/status.h"
#include "cli/screen/tally.h"
#include "tools/workspace.h"

enum display_mode {
    DISPLAY_LIVE,     /* Answers to `replies`, and all else to `progress`. */
    DISPLAY_TIMELINE, /* Stored events with their prompts, all to `replies`. */
    DISPLAY_SILENT,   /* Only learn which calls are open. */
    DISPLAY_JSON,
};

struct display {
    enum display_mode mode;
    bool is_verbose;
    bool wants_json;            /* So even a terminal gets only the answer. */
    struct slice only_reply_to; /* If set, the answers of other turns are progress. */
    struct stream *replies;
    struct stream *progress;

    const struct workspace *workspace; /* If calls run here. */
    struct arena scratch;
    struct open_call *calls;
    bool streamed;         /* Deltas are on the screen that no message has confirmed. */
    struct buffer held;    /* A message that may turn out to be the answer. */
    struct buffer thought; /* Thinking that has not been shown, */
    struct buffer thinker; /* and the label of its subagent. */
    struct markdown reply;
    struct stream aside; /* Progress that waits for the end of a streaming reply. */
    bool is_mid_line;    /* `replies` is no terminal, and its last line has no end yet. */
    struct context_use context;
    struct status status;
    uv_timer_t *ticker;
    const char *activity;
    uint64_t active_since;
    uint64_t give_up_at; /* Of the outage that has been announced. */
    uint64_t retry_at;
    uint64_t turn_began;
};

void display_init(struct display *display, struct reactor *reactor, struct stream *replies,
                  struct stream *progress);
void display_close(struct display *display);

/* From now on it shows the output of the workspace's commands, and its changes to files. */
void display_watch(struct display *display, struct workspace *workspace);

/* Takes `{seq, request_id, created_at, event}`. */
void display_event(struct display *display, yyjson_val *logged);

/* Whether the call is open, and an event has said that it is approved. */
bool display_saw_approval(struct display *display, struct slice call_id);

/* Starts or stops the sign of life. Stopping also leaves the cursor on a fresh line. */
void display_animate(struct display *display, bool on);

#endif
