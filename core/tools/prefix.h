/* prefix.h: the two tools that the model is offered in Code Mode, with the rest described inside
 * the first. The bytes depend only on the config, the turn's `tools` and the hand's name, workspace
 * and tools, so a restart or a new link leaves the prompt cache whole. */
#ifndef CAIRN_TOOLS_PREFIX_H
#define CAIRN_TOOLS_PREFIX_H

#include "tools/code.h"

/* Sets the driver's prefix for cells that run on `peer`, or with NULL for the host's tools alone.
 * While a request is out, it leaves things as they are. */
void prefix_show(struct code *code, const struct peer *peer, const struct model_settings *settings);

/* The first time, for a config that has just been read. */
void prefix_begin(struct code *code);

#endif
