/* omission.h: what to set aside when a provider refuses a history, the least loss first. */
#ifndef CAIRN_MODEL_CONTEXT_OMISSION_H
#define CAIRN_MODEL_CONTEXT_OMISSION_H

#include "model/context/rewrite.h"

enum retelling { KEEP_MESSAGES, RETELL_ALL, RETELL_WITHOUT_RESULTS, RETELL_NOTHING };

struct omission {
    const char *sets_aside;
    bool joins;
    bool plain;
    enum reach images;
    enum reach results;
    enum retelling retelling;
    bool if_named; /* Only if the error speaks of images or files. */
    uint8_t
        history_divisor; /* If set, the last round stays, and what precedes it shrinks so much. */
    uint8_t result_divisor; /* If set, the latest results do too. */
};

/* The first after `tried`, which may be NULL, that would change the messages before the last
 * `inputs`. NULL if none is left. */
const struct omission *omission_after(const struct omission *tried, const struct context *context,
                                      size_t inputs, const struct failure *failure);

/* Where the last round of calls begins, if the model has yet to see its results. Otherwise where
 * the last `inputs` do. */
size_t omission_news_start(const struct context *context, size_t inputs);

/* The bytes of text in the largest of the latest results. */
size_t omission_largest_result(const struct context *context);

#endif
