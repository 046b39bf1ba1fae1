/* remote.h: answers a host's `remote_*` requests, through an executor that it dials. */
#ifndef CAIRN_HAND_REMOTE_H
#define CAIRN_HAND_REMOTE_H

#include "host/host.h"

struct remote_settings {
    const char *url;
    struct slice token;
    bool asks; /* The executor's tools need approval, except replay-safe ones that say nothing. */
    /* Tells a person that the link has dropped, or could not be made. */
    void (*trouble)(void *context, struct slice reason);
    void *context;
};

/* Sets `host->remote`. It starts nothing until a turn needs it. */
struct remote *remote_open(struct host *host, struct remote_settings settings);

/* Whether the executor was there a while ago and is still being dialled. Takes NULL. */
bool remote_is_expected_back(const struct remote *remote);

/* Call after host_close. Takes NULL. */
void remote_close(struct remote *remote);

#endif
