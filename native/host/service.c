#include "host/service.h"

#include <ctype.h>
#include <stdlib.h>

#include "host/system.h"

struct vendor {
    const char *key_variable;
    const char *url_variable;
    const char *url;
};

static const struct vendor anthropic = {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL",
                                        "https://api.anthropic.com"};
static const struct vendor openai = {"OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com"};
static const struct vendor gateway = {"AI_GATEWAY_API_KEY", "AI_GATEWAY_BASE_URL",
                                      "https://ai-gateway.vercel.sh"};

static struct slice given_or_variable(const char *given, const char *name)
{
    const char *value = given != NULL ? given : getenv(name);
    return value != NULL ? trim_space(slice_of(value)) : NO_SLICE;
}

static bool is_set(const char *name)
{
    return given_or_variable(NULL, name).len > 0;
}

static const char *default_provider(void)
{
    if (is_set(anthropic.key_variable) || is_set(gateway.key_variable)) return "claude";
    if (is_set(openai.key_variable)) return "codex";
    return is_set(openai.url_variable) ? "chat" : "claude";
}

static bool is_printable(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] <= ' ' || text.ptr[i] > '~') return false;
    }
    return true;
}

/* Whether some part of a path names a version, as in /v1 and /v1beta/openai. */
static bool has_version(struct slice path)
{
    while (path.len > 0) {
        struct slice part = slice_split(&path, '/');
        if (part.len > 1 && part.ptr[0] == 'v' && isdigit((unsigned char)part.ptr[1])) return true;
    }
    return false;
}

static struct slice set_endpoint(struct service *service, struct arena *arena, struct slice url,
                                 const char *source)
{
    while (url.len > 0 && url.ptr[url.len - 1] == '/') url.len--;
    size_t scheme = slice_starts_with(url, "https://")  ? 8
                    : slice_starts_with(url, "http://") ? 7
                                                        : 0;
    if (scheme == 0)
        return JOIN(arena, source, " must be a URL that begins with https:// or http://");
    struct slice path = slice_from(url, scheme);
    if (slice_contains(slice_split(&path, '/'), "@")) {
        return JOIN(arena, source, " must not hold a user name or password");
    }
    if (slice_contains(url, "?") || slice_contains(url, "#"))
        return JOIN(arena, source, " must not hold a query or a fragment");
    bool is_claude = strcmp(service->provider, "claude") == 0;
    bool versioned = is_claude ? slice_is(slice_from(url, url.len - 3), "/v1") : has_version(path);
    service->endpoint = JOIN(arena, url, versioned ? "" : "/v1", is_claude ? "/messages" : "");
    return NO_SLICE;
}

struct slice service_choose(struct service *service, struct arena *arena, const char *provider,
                            const char *base_url, const char *key)
{
    *service = (struct service){.provider = provider != NULL ? provider : default_provider()};
    /* An empty URL is none, as in the environment. An empty key is a choice. */
    if (base_url != NULL && base_url[0] == '\0') base_url = NULL;
    /* A guess would hand the key to another vendor. */
    if (key != NULL && key[0] != '\0' && provider == NULL && base_url == NULL)
        return slice_of("api_key needs a `provider` or a `base_url`, to say whose key it is");
    bool is_claude = strcmp(service->provider, "claude") == 0;
    bool is_chat = strcmp(service->provider, "chat") == 0;
    if (!is_claude && !is_chat && strcmp(service->provider, "codex") != 0) {
        return JOIN(arena, "unknown provider \"", service->provider,
                    "\": use claude, codex or chat");
    }

    /* A key is sent only to the base URL of the same vendor. */
    const struct vendor *vendor = is_claude ? &anthropic : &openai;
    service->gateway = base_url == NULL && key == NULL && is_set(gateway.key_variable) &&
                       !is_set(vendor->key_variable) && !is_set(vendor->url_variable);
    if (service->gateway) vendor = &gateway;
    struct slice url = given_or_variable(base_url, vendor->url_variable);
    service->key = arena_keep(arena, given_or_variable(key, vendor->key_variable));
    service->key_variable = vendor->key_variable;

    if (service->key.len == 0 && !(is_chat && url.len > 0) && key == NULL) {
        return JOIN(arena, "no API key: set ", vendor->key_variable,
                    provider == NULL ? ", OPENAI_API_KEY or AI_GATEWAY_API_KEY" : "",
                    provider == NULL || is_chat ? ", or OPENAI_BASE_URL for a local server" : "");
    }
    if (!is_printable(service->key)) {
        return JOIN(arena, key != NULL ? "the API key" : vendor->key_variable,
                    " holds a space or a character that no key has");
    }
    return set_endpoint(service, arena, url.len > 0 ? url : slice_of(vendor->url),
                        base_url != NULL ? "the base URL" : vendor->url_variable);
}

struct slice service_headers(const struct service *service, struct arena *arena,
                             yyjson_val *request)
{
    struct buffer lines = buffer_in(arena);
    JSON_EACH (pair, json_get(request, "headers")) {
        PUT(&lines, json_string(yyjson_arr_get(pair, 0)), ": ",
            json_string(yyjson_arr_get(pair, 1)), "\r\n");
    }
    if (service->key.len > 0) {
        bool bearer = service->gateway || strcmp(service->provider, "claude") != 0;
        PUT(&lines, bearer ? "authorization: Bearer " : "x-api-key: ", service->key, "\r\n");
    }
    return buffer_slice(&lines);
}
