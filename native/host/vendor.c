#include "host/vendor.h"

#include "host/system.h"

enum family {
    FAMILY_ANTHROPIC = VENDOR_ANTHROPIC,
    FAMILY_OPENAI = VENDOR_OPENAI,
    FAMILY_OTHER = -1
};

static enum family family_of(struct slice model)
{
    if (slice_starts_with(model, "claude-")) return FAMILY_ANTHROPIC;
    bool is_gpt = slice_starts_with(model, "gpt-") && !slice_starts_with(model, "gpt-oss");
    bool is_o_series = model.len > 1 && model.ptr[0] == 'o' && is_digit(model.ptr[1]);
    bool is_openai = is_gpt || is_o_series || slice_starts_with(model, "chatgpt-") ||
                     slice_starts_with(model, "ft:");
    return is_openai ? FAMILY_OPENAI : FAMILY_OTHER;
}

bool vendor_contradicts(const char *provider, struct slice model)
{
    return family_of(model) == (strcmp(provider, "claude") == 0 ? FAMILY_OPENAI : FAMILY_ANTHROPIC);
}

struct slice vendor_variable(const char *name)
{
    const char *value = environment_variable(name);
    return value != NULL ? trim_space(slice_of(value)) : NO_SLICE;
}

static bool is_set(const char *name)
{
    return vendor_variable(name).len > 0;
}

static const char *anthropic_key_variable(void)
{
    bool has_token = !is_set("ANTHROPIC_API_KEY") && is_set("ANTHROPIC_AUTH_TOKEN");
    return has_token ? "ANTHROPIC_AUTH_TOKEN" : "ANTHROPIC_API_KEY";
}

/* Empty unless Azure's key is the one to use. */
static struct slice azure_url(struct arena *arena)
{
    struct slice base = vendor_variable("OPENAI_BASE_URL");
    struct slice query = vendor_variable("AZURE_OPENAI_ENDPOINT");
    struct slice resource = slice_without(slice_split(&query, '?'), "/");
    struct slice version = vendor_variable("OPENAI_API_VERSION");
    if (!is_set("AZURE_OPENAI_API_KEY")) return NO_SLICE;
    if (slice_contains(base, ".azure.") || slice_contains(base, "api-version=")) return base;
    if (base.len > 0 || resource.len == 0 || is_set("OPENAI_API_KEY")) return NO_SLICE;
    if (query.len == 0 && version.len > 0) query = JOIN(arena, "api-version=", version);
    /* The portal also gives whole URLs. */
    struct slice path = slice_from(resource, slice_find(resource, strlen("https://"), '/'));
    const char *missing = path.len > 0 && slice_contains(path, "/openai") ? "" : "/openai";
    return JOIN(arena, resource, missing, query.len > 0 ? "?" : "", query);
}

const char *vendor_choose_provider(struct arena *arena, const struct service_wishes *wishes)
{
    enum family family = family_of(wishes->model);
    bool has_azure = azure_url(arena).len > 0;
    bool has_openai_key = is_set("OPENAI_API_KEY") || has_azure;
    bool has_openai_url = is_set("OPENAI_BASE_URL") || has_azure;
    const char *openai = has_openai_key ? "codex" : "chat";
    bool prefers_claude = is_set(anthropic_key_variable()) || is_set("AI_GATEWAY_API_KEY");
    const char *by_keys = prefers_claude || !(has_openai_key || has_openai_url) ? "claude" : openai;
    if (wishes->model.len == 0) return by_keys;

    if (wishes->base_url != NULL) {
        struct slice url = slice_of(wishes->base_url);
        struct slice rest = url;
        if (slice_ends_with(slice_without(slice_split(&rest, '?'), "/"), "/messages"))
            return "claude";
        if (family == FAMILY_OPENAI) return "codex";
        if (family == FAMILY_ANTHROPIC) return wishes->key != NULL ? by_keys : "claude";
        if (slice_contains(url, "anthropic")) return "claude";
        /* Anthropic's base URLs are written without a version, and all others with one. */
        return wishes->key == NULL || slice_contains(url, "/v1") ? "chat" : by_keys;
    }
    /* A vendor's own URL serves only its own models. Another URL may serve any. */
    if (family == FAMILY_ANTHROPIC) return has_openai_url ? by_keys : "claude";
    if (family == FAMILY_OPENAI && has_openai_key) return "codex";
    if (is_set("ANTHROPIC_BASE_URL") || is_set("AI_GATEWAY_API_KEY")) return by_keys;
    if (has_openai_url) return openai;
    return family == FAMILY_OPENAI ? "codex" : by_keys;
}

static struct vendor vendor_of(enum vendor_name name, const char *key_variable,
                               const char *url_variable, const char *default_url)
{
    return (struct vendor){name, key_variable, url_variable, vendor_variable(url_variable),
                           default_url};
}

struct vendor vendor_choose(struct arena *arena, const char *provider,
                            const struct service_wishes *wishes)
{
    bool is_claude = strcmp(provider, "claude") == 0;
    struct vendor own = is_claude ? vendor_of(VENDOR_ANTHROPIC, anthropic_key_variable(),
                                              "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
                                  : vendor_of(VENDOR_OPENAI, "OPENAI_API_KEY", "OPENAI_BASE_URL",
                                              "https://api.openai.com");
    if (wishes->base_url != NULL || wishes->key != NULL) return own;
    struct slice azure = is_claude ? NO_SLICE : azure_url(arena);
    if (azure.len > 0)
        return (struct vendor){VENDOR_AZURE, "AZURE_OPENAI_API_KEY", "Azure's URL", azure, ""};
    if (own.url.len > 0 || is_set(own.key_variable) || !is_set("AI_GATEWAY_API_KEY")) return own;
    return vendor_of(VENDOR_GATEWAY, "AI_GATEWAY_API_KEY", "AI_GATEWAY_BASE_URL",
                     "https://ai-gateway.vercel.sh");
}

static struct slice origin_of(struct slice url)
{
    size_t host = slice_find(url, 0, '/') + 2;
    url.len = MIN_OF(slice_find(url, MIN_OF(host, url.len), '/'), slice_find(url, 0, '?'));
    return url;
}

bool have_same_origin(struct slice url, struct slice other)
{
    return slice_equals(origin_of(url), origin_of(other));
}

bool vendor_has_origin(const struct vendor *vendor, struct slice url)
{
    return have_same_origin(url, vendor->url) ||
           have_same_origin(url, slice_of(vendor->default_url));
}

bool vendor_is_at(const struct vendor *vendor, const struct service_wishes *wishes)
{
    if (wishes->base_url == NULL ||
        vendor_has_origin(vendor, trim_space(slice_of(wishes->base_url))))
        return true;
    bool is_named = wishes->model.len > 0 ? (int)family_of(wishes->model) == (int)vendor->name
                                          : wishes->provider != NULL;
    return wishes->key == NULL && is_named;
}

static void put_header(struct buffer *out, const char *name, const char *variable)
{
    if (is_set(variable)) PUT(out, name, ": ", vendor_variable(variable), "\n");
}

struct slice vendor_headers(struct arena *arena, const struct vendor *vendor)
{
    struct buffer lines = buffer_in(arena);
    if (vendor->name == VENDOR_ANTHROPIC) {
        put_header(&lines, "anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID");
        PUT(&lines, vendor_variable("ANTHROPIC_CUSTOM_HEADERS"));
    } else if (vendor->name != VENDOR_GATEWAY) {
        put_header(&lines, "openai-organization", "OPENAI_ORG_ID");
        put_header(&lines, "openai-project", "OPENAI_PROJECT_ID");
        PUT(&lines, vendor_variable("OPENAI_CUSTOM_HEADERS"));
    }
    return buffer_slice(&lines);
}
