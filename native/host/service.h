/* service.h: where a provider's requests go, and the credential that goes with them.
 *
 * js/agent/model.ts follows the same rules, and tests/agent/environment.test.mjs holds both to
 * them. The core cannot, since it would have to see a URL before anyone knew it to hold no
 * password. */
#ifndef CAIRN_HOST_SERVICE_H
#define CAIRN_HOST_SERVICE_H

#include "base/json.h"

struct service {
    const char *provider;
    struct slice endpoint;
    bool gateway;
    struct slice key;         /* Empty for a server that needs none. */
    const char *key_variable; /* Where the key is looked for. */
};

/* Each argument that is NULL is taken from the environment. Returns why that fails, or nothing. */
struct slice service_choose(struct service *service, struct arena *arena, const char *provider,
                            const char *base_url, const char *key);

/* The headers of `request` and the credential, as lines that end in CRLF. */
struct slice service_headers(const struct service *service, struct arena *arena,
                             yyjson_val *request);

#endif
