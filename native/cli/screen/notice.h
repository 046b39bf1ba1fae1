/* notice.h: what the conversation tells the person between turns, broken between words. */
#ifndef CAIRN_CLI_SCREEN_NOTICE_H
#define CAIRN_CLI_SCREEN_NOTICE_H

#include "cli/program.h"

/* Prints `label` and then `text`, whose further rows line up under its first. */
void notice_show(struct program *program, const char *style, struct slice label, struct slice text);

#define NOTICE(program, style, ...) \
    notice_show(program, style, slice_of("  "), JOIN(&(program)->scratch, __VA_ARGS__))

#endif
