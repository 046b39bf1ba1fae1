/* rig.h: one exchange with a provider and no session around it. The caller plays the server. */
#ifndef CAIRN_TESTS_RIG_H
#define CAIRN_TESTS_RIG_H

#include "model/provider/exchange.h"

struct rig {
    struct bridge bridge;
    struct arena arena; /* For the caller too. */
    struct config config;
    struct request request;
    struct responses_socket *link;
    struct exchange *exchange;
    uint32_t stream; /* The id of the response or socket. */
};

/* Sends a request and answers it with the head of a stream. */
void rig_open(struct rig *rig, const char *provider, bool on_socket);

/* Delivers `bytes` in pieces of `size`, each in memory of its own so that a sanitizer sees
 * overruns. */
void rig_feed(struct rig *rig, struct slice bytes, size_t size);

/* Ends the stream. */
const struct reply *rig_end(struct rig *rig);

/* The body of a request that carries `reply` and a result for each call. NULL if it is not JSON. */
yyjson_val *rig_next_request(struct rig *rig, const struct reply *reply);

/* Aborts the program if the exchange leaked. */
void rig_close(struct rig *rig);

#endif
