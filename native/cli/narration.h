/* narration.h: what the display shows of the events that are not about a tool call. */
#ifndef CAIRN_CLI_NARRATION_H
#define CAIRN_CLI_NARRATION_H

#include "cli/display.h"

void narrate(struct display *display, struct slice type, yyjson_val *event, uint64_t time);

/* Shows the message and the thinking that wait for what follows them. */
void narrate_held(struct display *display);

#endif
