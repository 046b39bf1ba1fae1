/* sent_request.h: keeping enough of a request to write it again for a person to read.
 *
 * A body is its messages, which the context has, and its settings: the model, the instructions, the
 * tools and so on. `request.settings` holds the body without its messages.
 *
 * SR1. It is written with the first records of a request, if the context's last one differs. So a
 *      conversation normally has one, and another after each rewrite.
 * SR2. It holds nothing that may be a credential or be made from a turn's context. */
#ifndef CAIRN_MODEL_CONTEXT_SENT_REQUEST_H
#define CAIRN_MODEL_CONTEXT_SENT_REQUEST_H

#include "model/context/context.h"

/* The record for `request`. `is_private` says that its instructions may tell of a context. */
struct record sent_request_record(struct arena *arena, const struct request *request,
                                  bool is_private);

/* Start one with the heap of its context. */
struct sent_request {
    struct context context;
    struct slice settings, notes;
    uint64_t reply_at; /* The position of the last message, if that is a reply. */
    const struct provider *provider_before_reply;
    bool is_summary;
    bool is_answered;
};

/* Takes the conversation's records in order. */
void sent_request_apply(struct sent_request *sent, struct arena *scratch,
                        const struct record *record);

/* Takes the request's own reply back, if the commit at `position` had one. */
void sent_request_drop_reply(struct sent_request *sent, uint64_t position);

/* Appends `{provider, body, notes}`. `body` is JSON in a string, or null. */
void sent_request_put(struct buffer *out, struct arena *scratch, const struct sent_request *sent);

#endif
