/* reply.h: how a model request ended, in terms that are the same for every provider. */
#ifndef CAIRN_MODEL_PROVIDER_REPLY_H
#define CAIRN_MODEL_PROVIDER_REPLY_H

#include "journal/records/usage.h"

enum failure_kind {
    FAILURE_TRANSIENT,   /* Overload, a server error, a cut or garbled stream. Retried. */
    FAILURE_UNREACHABLE, /* No response at all. Retried. */
    FAILURE_TIMEOUT,     /* `first_byte_ms` or `stall_ms` passed. Retried. */
    FAILURE_RATE,        /* Retried. */
    FAILURE_CONTEXT,     /* Too many tokens or bytes: the context must shrink. */
    FAILURE_INVALID,     /* Something in the request was refused, perhaps in its history. */
    FAILURE_AUTH,
    FAILURE_QUOTA,
    FAILURE_POLICY,
    FAILURE_CONFIGURATION, /* A wrong URL or model, a redirect, or the host refused to send. */
    FAILURE_LIMIT,         /* The reply passed `reply_bytes`. */
    FAILURE_EMPTY,         /* The reply had no text and no call. Retried. */
};

/* Whether a failure is the service's condition, which waiting will mend. */
enum outage {
    OUTAGE_NONE,
    OUTAGE_DOWN,     /* It did not answer properly. A wrong URL looks the same. */
    OUTAGE_BUSY,     /* It is there, and says to come back later. */
    OUTAGE_SHORTAGE, /* This machine has no descriptor or memory to reach it with. */
};

struct failure {
    enum failure_kind kind;
    struct slice message;    /* One short sentence of valid text, not escaped, naming the cause. */
    uint64_t retry_after_ms; /* 0 if the provider named no delay. */
    bool final;              /* The provider said not to retry, whatever the kind. */
    enum outage outage;
    uint64_t status;    /* 0 if there is none. */
    struct slice words; /* For failure_says. Never journaled. */
};

struct reply_call {
    struct slice id;    /* As in `stored`: not yet used in the context, and needing no escape. */
    struct slice kind;  /* Empty for a function. Else what the provider needs to answer it. */
    struct slice name;  /* Not escaped. */
    struct slice input; /* A minified JSON object. `{}` if malformed. */
    bool malformed;     /* Finished, but its input was no JSON object. It is answered, not run. */
};

/* What the provider did by itself in the course of a reply. */
struct reply_notice {
    enum notice_kind { NOTICE_CALL, NOTICE_RESULT, NOTICE_CITATION } kind;
    struct slice id;   /* Of the call. Not escaped. */
    struct slice tool; /* Likewise. */
    struct slice json; /* The input, the output or the citation, in the provider's format. */
};

enum outcome {
    OUTCOME_END,        /* With or without calls. */
    OUTCOME_MAX_TOKENS, /* Out of output or of window. Its whole calls may be run. */
    OUTCOME_PAUSE,      /* Send the conversation again as it now stands. */
    OUTCOME_REFUSAL,    /* The model declined; `failure.message` has its words, if any. */
    OUTCOME_FAILURE,
};

struct reply {
    enum outcome outcome;
    struct failure failure;
    struct usage usage;

    /* What later requests carry: minified JSON in the provider's format, which the provider can
     * splice and will accept. Cut calls and unsigned thinking are left out. May be empty. */
    struct slice stored;
    bool bound; /* `stored` holds reasoning that is only valid after this request's prefix. */

    const struct reply_call *calls; /* Exactly the calls in `stored` that need a result. */
    size_t call_count;
    bool cut_call; /* A call was begun and never finished. */

    const struct reply_notice *notices;
    size_t notice_count;
    bool made_image;    /* A tool of the provider's did, which is an answer without text. */
    bool asks_approval; /* Such a tool waits for one, which cairn has no way to give. */
    bool filled_window; /* The provider said that this is why it stopped. */
    bool from_ollama;
};

/* A stored reply with nothing provider-specific left. */
struct plain_reply {
    struct slice text; /* Escaped. */
    struct reply_call *calls;
    size_t call_count;
};

#endif
