/* session.h: a host's one session, which the core's scheduler drives on request. */
#ifndef CAIRN_HOST_SESSION_H
#define CAIRN_HOST_SESSION_H

#include "host/host.h"

struct session_settings {
    struct slice name;
    const char *owner;  /* With NULL it serves every session unasked, and `name` is not used. */
    struct slice model; /* Empty for the provider's default, or if the host has routes. */
    struct slice instructions; /* May be empty. */
    struct slice tools;        /* The elements of a JSON array. */
    struct slice more;         /* Further members of the configuration, each after a comma. */
    struct slice serving;      /* The same for `serve`. */
};

/* Appends the members of the JSON object `config` to `more`, unless cairn sets them itself.
 * Returns why it fails, or nothing. */
struct slice session_add_config(struct buffer *more, struct arena *arena, struct slice config);

/* Gives the core the settings for the host's service, and touches no file. Returns why they are
 * refused, or nothing. */
struct slice session_serve(struct host *host, struct arena *arena,
                           const struct session_settings *settings);

/* Keeps other programs and libraries from the session until the host closes. Fails with the kind
 * "busy" if one of them has it open, or if any agent is driving it. */
struct command session_reserve(struct host *host, struct arena *arena, struct slice name);

/* The first half of that, which needs no session_serve. It gives no `ok`. */
struct command session_lock(struct host *host, struct arena *arena, struct slice name);

/* Has turns driven up to the one whose `first_seq` is `through`, and sits out waits to retry. Gives
 * the result of `resume`, and fails if that is an error. */
struct command session_resume(struct host *host, struct arena *arena, struct slice name,
                              uint64_t through, bool takes_over, struct watcher watcher);

#define EVERY_TURN UINT64_MAX

/* An id for a turn that has no natural one. */
struct slice new_request_id(struct arena *arena);

#endif
