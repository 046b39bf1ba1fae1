/* session.h: opening a host's session. Each function returns why it fails, or nothing. */
#ifndef CAIRN_HOST_SESSION_H
#define CAIRN_HOST_SESSION_H

#include "host/host.h"

struct session_settings {
    struct slice name;
    struct slice model;        /* Empty for the provider's default. */
    struct slice instructions; /* May be empty. */
    struct slice tools;        /* The elements of a JSON array. */
    struct slice more;         /* Further members of the configuration, each after a comma. */
};

/* Appends the members of the JSON object `config` to `more`, unless cairn sets them itself. */
struct slice session_add_config(struct buffer *more, struct arena *arena, struct slice config);

/* Has the core check the settings for the host's service, and touches no file. Gives the command
 * that opens the session. */
struct slice session_check(struct host *host, struct arena *arena,
                           const struct session_settings *settings, struct slice *open);

/* An id for a turn that has no natural one. */
struct slice new_request_id(struct arena *arena);

#endif
