/* commands.h: what host.c and commands.c need of each other. Others use host.h. */
#ifndef CAIRN_HOST_COMMANDS_H
#define CAIRN_HOST_COMMANDS_H

#include "host/host.h"

/* Has the reactor poll the core before it next waits. */
void host_ask_for_poll(struct host *host);

/* The core's `reply`, with the host as its context. */
void commands_reply(void *context, uint32_t id, const char *json, size_t length);

/* Calls the hook of the first command that has its reply. False if there is none. */
bool commands_call_hook(struct host *host);

#endif
