/* settings.h: from cairn_options to a core that serves, on an open database. */
#ifndef CAIRN_LIBRARY_SETTINGS_H
#define CAIRN_LIBRARY_SETTINGS_H

#include "library/agent.h"

/* Applies the agent's `options`, whose tools are `tool_size` apart, or fails the task. Wrong
 * settings make no file. */
void settings_apply(struct task *task, size_t tool_size);

#endif
