/* calls.h: the display's record of open tool calls, and what it shows of each. */
#ifndef CAIRN_CLI_SCREEN_CALLS_H
#define CAIRN_CLI_SCREEN_CALLS_H

#include "cli/screen/display.h"

struct open_call {
    struct open_call *next;
    struct arena arena;
    struct slice id;
    struct slice agent;
    struct slice title; /* Its subagent, if any, and its tool. */
    struct slice subject;
    struct slice diff;  /* Rows to show once it has run. */
    struct buffer tail; /* Its output as it was last shown, which a cancel leaves on the screen. */
    uint64_t began;
    bool is_nested;   /* A subagent or a script made it. */
    bool takes_turns; /* It starts when the calls before it have ended. */
    bool parked;
    bool approved;
    bool was_shown; /* To the person who approved it. */
};

/* Takes every event. Unless the display is silent or JSON, it shows those about calls. */
void calls_take_event(struct display *display, struct slice type, yyjson_val *event, uint64_t time);

/* The call that the sign of life names, or NULL. Appends the rows of its command's tail. */
const struct open_call *calls_find_running(struct display *display, struct stream *rows,
                                           size_t width);

#endif
