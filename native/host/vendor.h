/* vendor.h: which provider and whose key the environment gives, for service.c. */
#ifndef CAIRN_HOST_VENDOR_H
#define CAIRN_HOST_VENDOR_H

#include "host/service.h"

struct vendor {
    enum vendor_name { VENDOR_ANTHROPIC, VENDOR_OPENAI, VENDOR_AZURE, VENDOR_GATEWAY } name;
    const char *key_variable;
    const char *url_source; /* What errors call `url`. */
    struct slice url;       /* As the environment gives it, or empty. */
    const char *default_url;
};

/* Trimmed. Empty if it is not set. */
struct slice vendor_variable(const char *name);

const char *vendor_choose_provider(struct arena *arena, const struct service_wishes *wishes);
struct vendor vendor_choose(struct arena *arena, const char *provider,
                            const struct service_wishes *wishes);

bool have_same_origin(struct slice url, struct slice other);

/* Whether `url` is at its own origin, or at the one that the environment gives it. */
bool vendor_has_origin(const struct vendor *vendor, struct slice url);

/* Whether its variables are meant for the URL, which must be so for its key to go there. */
bool vendor_is_at(const struct vendor *vendor, const struct service_wishes *wishes);

/* The headers that its SDK would add, as lines of `Name: value`. */
struct slice vendor_headers(struct arena *arena, const struct vendor *vendor);

/* Whether `model` is by its name a vendor's, and `provider` the other vendor's API. */
bool vendor_contradicts(const char *provider, struct slice model);

#endif
