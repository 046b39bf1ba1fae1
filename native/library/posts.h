/* posts.h: the caller's own commands. */
#ifndef CAIRN_LIBRARY_POSTS_H
#define CAIRN_LIBRARY_POSTS_H

#include "library/agent.h"

/* Sends `json`. `done` may be NULL. */
void posts_send(struct task *task, struct slice json, cairn_done *done, void *context);

/* The work of a task that ends any drain now, and steps until the last commits are made. */
void posts_close(void *context);

#endif
