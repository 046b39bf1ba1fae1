/* service.h: where a provider's requests go, and the credential that goes with them.
 *
 * js/agent/environment.ts and model.ts follow the same rules, and tests/agent/environment.test.mjs
 * holds both hosts to them. The core cannot, since it would have to see a URL before anyone knew it
 * to hold no password. */
#ifndef CAIRN_HOST_SERVICE_H
#define CAIRN_HOST_SERVICE_H

#include "base/json.h"

struct service {
    const char *provider;
    struct slice endpoint;
    struct slice query; /* Of the base URL. It may hold a key, so the core is not told. */
    bool gateway;
    struct slice
        secrets; /* The key, and what else of the query and headers may be one, as lines. */
    const char *key_variable; /* Where the key is looked for. NULL if it is not. */
    struct slice headers;     /* The credential and the user's, as lines with lower-case names. */
};

/* What is NULL or empty comes from the environment, but an empty `key` sends none. */
struct service_wishes {
    const char *provider;
    struct slice model;
    const char *base_url;
    const char *key;
    yyjson_val *headers;    /* An object. */
    bool skips_key_headers; /* Those are another key's. */
    bool sends_nothing;     /* So a missing key is no fault. */
};

/* Returns why the wishes cannot be met, or nothing. */
struct slice service_choose(struct service *service, struct arena *arena,
                            struct service_wishes wishes);

/* The same for a fallback of `first`, whose key and headers never leave its origin. */
struct slice service_choose_fallback(struct service *service, struct arena *arena,
                                     struct service_wishes wishes, const struct service *first,
                                     const struct service_wishes *first_wishes);

/* The URL of `request`. */
const char *service_url(const struct service *service, struct arena *arena, yyjson_val *request);

/* Its headers and the service's, as lines that end in CRLF. */
struct slice service_headers(const struct service *service, struct arena *arena,
                             yyjson_val *request);

/* Appends the `secrets` of a response's head: the service's, as the core takes them. */
void service_put_secrets(struct buffer *out, const struct service *service);

#endif
