/* narration.h: what the display shows of the events that are not about a tool call. */
#ifndef CAIRN_CLI_SCREEN_NARRATION_H
#define CAIRN_CLI_SCREEN_NARRATION_H

#include "cli/screen/display.h"

/* Takes what display_event does. */
void narrate(struct display *display, yyjson_val *logged);

/* Shows the message and the thinking that wait for what follows them. */
void narrate_held(struct display *display);

#endif
