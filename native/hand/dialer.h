/* dialer.h: a WebSocket with a bearer token that dials again whenever it drops, after 0.1 s and
 * doubling to 30 s. It gives up only when the far end says that it is not welcome. */
#ifndef CAIRN_HAND_DIALER_H
#define CAIRN_HAND_DIALER_H

#include "host/websocket/websocket.h"

/* A link that is silent for twice this long counts as dropped. */
enum { PING_MS = 20000 };

/* The owner sets the three functions. */
struct dialer {
    void (*opened)(struct dialer *dialer);
    void (*message)(struct dialer *dialer, struct slice text);
    /* The link has dropped, or could not be made. */
    void (*dropped)(struct dialer *dialer, struct slice reason, bool for_good);

    struct reactor *reactor;
    struct arena arena;
    const char *url;
    struct slice headers;
    struct websocket *socket; /* NULL between tries. */
    uv_timer_t *timer;
    uint64_t delay_ms;
    uint64_t opened_at;
};

/* Why `url` cannot be dialled with a token, or NULL. */
const char *dialer_check(const char *url);

void dialer_start(struct dialer *dialer, struct reactor *reactor, const char *url,
                  struct slice token);

/* Closes the link with code 1002, and goes on as if it had dropped. */
void dialer_reject(struct dialer *dialer, struct slice reason);

void dialer_stop(struct dialer *dialer);

/* The value of CAIRN_TOKEN without surrounding space. Sets `*fault` if it cannot be one. */
struct slice token_from_environment(const char **fault);

#endif
