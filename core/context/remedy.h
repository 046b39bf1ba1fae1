/* remedy.h: what to set aside when a provider refuses a history, the least loss first. */
#ifndef CAIRN_CONTEXT_REMEDY_H
#define CAIRN_CONTEXT_REMEDY_H

#include "context/rewrite.h"

enum retelling { KEEP_MESSAGES, RETELL_ALL, RETELL_WITHOUT_RESULTS, RETELL_NOTHING };

struct remedy {
    const char *sets_aside;
    bool joins;
    bool plain;
    enum reach images;
    enum reach results;
    enum retelling retelling;
};

/* The first after `tried`, which may be NULL, that would change the messages before the last
 * `inputs`. NULL if none is left. */
const struct remedy *remedy_after(const struct remedy *tried, const struct context *context,
                                  size_t inputs, const struct failure *failure);

#endif
