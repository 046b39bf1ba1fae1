/* head.h: the header lines of an HTTP message. */
#ifndef CAIRN_HOST_HEAD_H
#define CAIRN_HOST_HEAD_H

#include "host/system.h"

/* Takes the next header from `*rest`. */
bool head_next(struct slice *rest, struct slice *name, struct slice *value);

/* The value of the first header called `name`, in any case, or nothing. */
struct slice head_get(struct slice head, const char *name);

/* The status on a response's first line, or 0. */
unsigned head_status(struct slice head);

/* Appends `"status": ..., "headers": [[name, value], ...]` with the names in lower case. */
void head_put_json(struct buffer *out, struct slice head);

#endif
