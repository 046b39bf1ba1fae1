/* profile.h: what has been learned about one model at one service, mostly from its refusals.
 *
 * PR1. Only cairn's own optional additions are ever left out of a request. What the user set is
 *      sent, or the turn fails.
 * PR2. Leaving something out is a trial. It is saved with the reply that it gets, and is taken back
 *      if the request fails all the same.
 * PR3. Servers are restarted and accounts change, so a saved fact lapses after a day. That the
 *      service has answered does not. */
#ifndef CAIRN_MODEL_PROVIDER_PROFILE_H
#define CAIRN_MODEL_PROVIDER_PROFILE_H

#include "base/buffer.h"
#include "model/provider/reply.h"

enum fact {
    FACT_ANSWERED,
    FACT_WINDOW,       /* In tokens. */
    FACT_LISTS_WINDOW, /* It can be asked for the window. */
    FACT_TRUNCATES,    /* It drops what does not fit, and says nothing. */
    FACT_ODD_COUNTS,   /* It counts too few tokens even when all fit, so counts prove nothing. */

    /* From here on they are trials (PR2). */
    FACT_OUTPUT, /* The highest output limit that it takes. */
    NO_RESPONSES_API,
    NO_TOOLS,
    NO_ENCRYPTED_REASONING,
    NO_REASONING_SUMMARY,
    NO_CACHE_KEY,
    NO_CUSTOM_TOOLS,
    NO_STRICT,
    NO_STREAM_OPTIONS,
    NO_PAST_REASONING,
    NO_EMPTY_CONTENT,
    NO_EAGER_INPUT,
    NO_CACHE_MARKS,
    NO_THINKING_DISPLAY,
    OTHER_LIMIT_NAME, /* Chat has two names for the output limit. */
    NO_OUTPUT_LIMIT,
    REFUSED_SCHEMA, /* The fingerprint of the last one that it would not bind an answer to. */
    NO_STRUCTURED_OUTPUT,
    FACT_COUNT,
};

enum { MOST_FACT = 100000000 };

/* A fact that is not known is 0. */
struct facts {
    uint32_t of[FACT_COUNT];
};

struct profile {
    uint64_t key; /* Of the configured provider, endpoint and model. */
    struct facts known;
    struct facts saved;
    bool window_is_old;      /* It was read from the database, and the server has not been asked. */
    uint32_t refused_tokens; /* The size of the last request that was refused until it shrank. */
};

struct request;

/* The name under which a fact is stored. */
const char *fact_name(enum fact fact);

/* Takes a fact that was saved `age_ms` ago. */
void profile_load(struct profile *profile, struct slice name, uint64_t value, uint64_t age_ms);

/* Learns the window, if `failure` names it. */
void profile_learn_window(struct profile *profile, const struct failure *failure);

/* Begins a trial if `failure` names something that `request` could do without. Returns whether the
 * next request will differ from that one. */
bool profile_adapt(struct profile *profile, const struct request *request,
                   const struct failure *failure);

/* PR2 */
void profile_end_trials(struct profile *profile);

/* What the requests of a service with this fact lack, or NULL if that is no trial. */
const char *fact_effect(enum fact fact);

#endif
