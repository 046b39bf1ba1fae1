/* lookup.h: asking a server for its model's window, in its list of models and then in Ollama's list
 * of those that are loaded. A server that does not say is no error. */
#ifndef CAIRN_MODEL_PROVIDER_LOOKUP_H
#define CAIRN_MODEL_PROVIDER_LOOKUP_H

#include "bridge/bridge.h"
#include "model/config/config.h"
#include "model/provider/profile.h"

enum lookup_stage { LOOKUP_UNASKED, LOOKUP_MODELS, LOOKUP_LOADED, LOOKUP_DONE };

/* Start one as zero. */
struct lookup {
    enum lookup_stage stage;
    struct host_wait wait;
    struct buffer body;
    uint64_t deadline;
    bool found; /* The profile has the server's own figure. */
};

/* Begins or goes on, and returns whether it is done. What it finds goes into `profile`. `turn` is
 * as in struct request. */
bool lookup_poll(struct lookup *lookup, struct bridge *bridge, const struct config *config,
                 struct profile *profile, struct slice turn);

void lookup_free(struct lookup *lookup, struct bridge *bridge);

#endif
