#include "host/service.h"

#include "host/head.h"
#include "host/secrets.h"
#include "host/vendor.h"
#include "model/provider/quote.h"

/* Whether every byte is ASCII, from `lowest` up. */
static bool is_printable(struct slice text, char lowest)
{
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.ptr[i] == '\t' ? ' ' : text.ptr[i];
        if (byte < lowest || byte > '~') return false;
    }
    return true;
}

/* Whether some part of a path names a version, as in /v1 and /v1beta/openai. */
static bool has_version(struct slice path)
{
    while (path.len > 0) {
        struct slice part = slice_split(&path, '/');
        if (part.len > 1 && part.ptr[0] == 'v' && is_digit(part.ptr[1])) return true;
    }
    return false;
}

static const char *missing_path(const struct service *service, struct slice url, struct slice path)
{
    if (strcmp(service->provider, "claude") == 0) {
        if (slice_ends_with(url, "/messages")) return "";
        return slice_ends_with(url, "/v1") ? "/messages" : "/v1/messages";
    }
    bool is_whole = slice_ends_with(url, "/responses") || slice_ends_with(url, "/completions");
    return is_whole || has_version(path) || slice_contains(service->query, "api-version=") ? ""
                                                                                           : "/v1";
}

static struct slice set_endpoint(struct service *service, struct arena *arena, struct slice query,
                                 const char *source)
{
    if (slice_contains(query, "#")) return JOIN(arena, source, " must not hold a fragment");
    struct slice url = slice_split(&query, '?');
    while (slice_ends_with(url, "/")) url.len--;
    if (!slice_starts_with(url, "https://") && !slice_starts_with(url, "http://")) {
        return JOIN(arena, source, " must be a URL that begins with https:// or http://");
    }
    struct slice path = slice_from(url, slice_find(url, 0, '/') + 2);
    if (slice_contains(slice_split(&path, '/'), "@")) {
        return JOIN(arena, source, " must not hold a user name or password");
    }
    service->query = arena_keep(arena, query);
    service->endpoint = JOIN(arena, url, missing_path(service, url, path));
    return NO_SLICE;
}

/* Appends those of `lines` that `overrides` has no header for. */
static void put_unless_overridden(struct buffer *out, struct slice lines, struct slice overrides)
{
    for (struct slice name, value; head_next(&lines, &name, &value);) {
        if (head_get(overrides, c_string(out->arena, name)).len > 0) continue;
        PUT(out, name, ": ", value, "\r\n");
    }
}

/* It takes the place of an earlier one of its name. */
static struct slice add_header(struct service *service, struct arena *arena, struct slice given,
                               struct slice value, bool skips_keys)
{
    char *name = c_string(arena, given);
    for (size_t i = 0; i < given.len; i++) name[i] = ascii_lower(name[i]);
    size_t valid = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_!#$%&'*+.^`|~-");
    if (valid == 0 || valid < given.len) return slice_of("a header's name is not valid");
    if (slice_is_among(slice_of(name), "host connection content-length transfer-encoding")) {
        return JOIN(arena, "the header ", name, " cannot be set");
    }
    if (value.ptr == NULL || !is_printable(trim_space(value), ' ')) {
        return JOIN(arena, "the header ", name, " must be one line of ASCII text");
    }
    if (skips_keys && slice_is_among(slice_of(name), "authorization x-api-key api-key"))
        return NO_SLICE;
    struct slice line = JOIN(arena, name, ": ", trim_space(value), "\r\n");
    struct buffer lines = buffer_in(arena);
    put_unless_overridden(&lines, service->headers, line);
    service->headers = JOIN(arena, buffer_slice(&lines), line);
    return NO_SLICE;
}

static struct slice add_headers(struct service *service, struct arena *arena, struct slice lines,
                                const struct service_wishes *wishes)
{
    yyjson_val *object = wishes->headers;
    struct slice error = NO_SLICE;
    while (lines.len > 0 && error.len == 0) {
        struct slice line = trim_space(slice_split(&lines, '\n'));
        size_t colon = slice_find(line, 0, ':');
        if (line.len == 0) continue;
        if (colon == line.len) {
            return JOIN(arena, "each line of ",
                        strcmp(service->provider, "claude") == 0 ? "ANTHROPIC" : "OPENAI",
                        "_CUSTOM_HEADERS must be \"Name: value\"");
        }
        error = add_header(service, arena, trim_space((struct slice){line.ptr, colon}),
                           (struct slice){line.ptr + colon + 1, line.len - colon - 1}, false);
    }
    if (json_present(object) && !yyjson_is_obj(object)) {
        return slice_of("`headers` must be an object of values by name");
    }
    JSON_EACH_MEMBER (key, object) {
        if (error.len > 0) break;
        error = add_header(service, arena, json_string(key), json_string(json_member(key)),
                           wishes->skips_key_headers);
    }
    return error;
}

static struct slice without_scheme(struct slice credential)
{
    bool has_scheme =
        slice_starts_with(credential, "Bearer ") || slice_starts_with(credential, "Basic ");
    if (has_scheme) slice_split(&credential, ' ');
    return credential;
}

static bool has_credential(struct slice headers)
{
    return head_get(headers, "api-key").len > 0 || head_get(headers, "x-api-key").len > 0 ||
           head_get(headers, "authorization").len > 0;
}

static struct slice add_key(struct service *service, struct arena *arena,
                            const struct vendor *vendor, const struct service_wishes *wishes,
                            bool is_vendor)
{
    bool uses_variable =
        wishes->key == NULL && is_vendor && head_get(service->headers, "api-key").len == 0;
    struct slice key = wishes->key != NULL ? trim_space(slice_of(wishes->key))
                       : uses_variable     ? vendor_variable(vendor->key_variable)
                                           : NO_SLICE;
    if (!is_printable(key, '!')) {
        return JOIN(arena, uses_variable ? vendor->key_variable : "the API key",
                    " holds a space or a character that no key has");
    }
    bool is_chat = strcmp(service->provider, "chat") == 0;
    bool needs_none =
        wishes->sends_nothing || (is_chat && (wishes->base_url != NULL || vendor->url.len > 0));
    if (uses_variable && key.len == 0 && !has_credential(service->headers) && !needs_none) {
        bool is_open = wishes->provider == NULL && vendor->name == VENDOR_ANTHROPIC &&
                       !slice_starts_with(wishes->model, "claude-");
        return JOIN(arena, "no API key: set ", vendor->key_variable,
                    is_open ? ", OPENAI_API_KEY or AI_GATEWAY_API_KEY" : "",
                    is_open || is_chat ? ", or OPENAI_BASE_URL for a local server" : "");
    }
    if (key.len == 0) return NO_SLICE;

    bool is_token = uses_variable && strcmp(vendor->key_variable, "ANTHROPIC_AUTH_TOKEN") == 0;
    const char *lead = vendor->name == VENDOR_AZURE                    ? "api-key: "
                       : vendor->name == VENDOR_ANTHROPIC && !is_token ? "x-api-key: "
                                                                       : "authorization: Bearer ";
    struct buffer lines = buffer_in(arena);
    put_unless_overridden(&lines, JOIN(arena, lead, key), service->headers);
    service->headers = JOIN(arena, buffer_slice(&lines), service->headers);
    return NO_SLICE;
}

/* An error loses little by hiding any value. A file that a tool reads must not lose a title or a
 * URL, so there it takes a name that suggests a key. */
static void put_value(struct buffer *out, struct slice name, struct slice value, bool only_keys)
{
    bool is_secret =
        !only_keys && !slice_is_among(name, "anthropic-beta anthropic-version api-version");
    if (is_secret || secrets_name_suggests_key(name)) PUT(out, value, "\n");
}

/* Appends the secret values of the headers and the query, one to a line. */
static void put_values(struct buffer *out, const struct service *service, bool only_keys)
{
    struct slice lines = service->headers;
    for (struct slice name, value; head_next(&lines, &name, &value);) {
        put_value(out, name, without_scheme(value), only_keys);
    }
    for (struct slice rest = service->query; rest.len > 0;) {
        struct slice value = slice_split(&rest, '&');
        struct slice name = slice_split(&value, '=');
        put_value(out, name, value, only_keys);
    }
}

static void note_secrets(struct service *service, struct arena *arena)
{
    struct buffer secrets = buffer_in(arena);
    put_values(&secrets, service, true);
    service->secrets = buffer_slice(&secrets);
}

/* With `is_vendor`, the vendor's variables are meant for the service. */
static struct slice add_credentials(struct service *service, struct arena *arena,
                                    const struct vendor *vendor,
                                    const struct service_wishes *wishes, bool is_vendor)
{
    struct slice lines = is_vendor ? vendor_headers(arena, vendor) : NO_SLICE;
    struct slice error = add_headers(service, arena, lines, wishes);
    if (error.len == 0) error = add_key(service, arena, vendor, wishes, is_vendor);
    note_secrets(service, arena);
    return error;
}

static struct slice locate(struct service *service, struct arena *arena,
                           struct service_wishes *wishes, struct vendor *vendor)
{
    /* An empty URL is none, as in the environment. An empty key is a choice. */
    if (wishes->base_url != NULL && wishes->base_url[0] == '\0') wishes->base_url = NULL;
    const char *provider =
        wishes->provider != NULL ? wishes->provider : vendor_choose_provider(arena, wishes);
    *service = (struct service){.provider = provider};
    /* A guess would hand the key to another vendor. */
    if (wishes->key != NULL && wishes->key[0] != '\0' && wishes->provider == NULL &&
        wishes->base_url == NULL) {
        return slice_of("api_key needs a `provider` or a `base_url`, to say whose key it is");
    }
    if (!slice_is_among(slice_of(provider), "claude codex chat")) {
        return JOIN(arena, "unknown provider \"", provider, "\": use claude, codex or chat");
    }

    *vendor = vendor_choose(arena, provider, wishes);
    service->gateway = vendor->name == VENDOR_GATEWAY;
    service->key_variable = vendor->key_variable;
    bool is_given = wishes->base_url != NULL;
    struct slice url = is_given              ? trim_space(slice_of(wishes->base_url))
                       : vendor->url.len > 0 ? vendor->url
                                             : slice_of(vendor->default_url);
    return set_endpoint(service, arena, url, is_given ? "the base URL" : vendor->url_source);
}

struct slice service_choose(struct service *service, struct arena *arena,
                            struct service_wishes wishes)
{
    struct vendor vendor = {0};
    struct slice error = locate(service, arena, &wishes, &vendor);
    if (error.len > 0) return error;
    return add_credentials(service, arena, &vendor, &wishes, vendor_is_at(&vendor, &wishes));
}

struct slice service_choose_fallback(struct service *service, struct arena *arena,
                                     struct service_wishes wishes, const struct service *first,
                                     const struct service_wishes *first_wishes)
{
    bool is_alone = wishes.provider != NULL || wishes.base_url != NULL || wishes.key != NULL;
    /* A vendor's own URL serves only its own models. Another, or a gateway, may serve any. */
    if (!is_alone && (first_wishes->base_url != NULL || first->gateway ||
                      !vendor_contradicts(first->provider, wishes.model))) {
        *service = *first;
        return NO_SLICE;
    }
    struct vendor vendor = {0};
    struct slice error = locate(service, arena, &wishes, &vendor);
    if (error.len > 0) return error;
    if (have_same_origin(service->endpoint, first->endpoint)) {
        if (wishes.key == NULL && strcmp(service->provider, first->provider) == 0) {
            service->headers = first->headers;
            note_secrets(service, arena);
            return NO_SLICE;
        }
        wishes.headers = first_wishes->headers;
        wishes.skips_key_headers = wishes.key != NULL;
        if (wishes.key == NULL) wishes.key = first_wishes->key;
    }
    /* A variable's key may be the first model's, so it goes only where its vendor is known to be.
     */
    return add_credentials(service, arena, &vendor, &wishes,
                           vendor_has_origin(&vendor, service->endpoint));
}

const char *service_url(const struct service *service, struct arena *arena, yyjson_val *request)
{
    return c_string(arena, JOIN(arena, json_get_string(request, "endpoint"),
                                service->query.len > 0 ? "?" : "", service->query));
}

struct slice service_headers(const struct service *service, struct arena *arena,
                             yyjson_val *request)
{
    struct buffer own = buffer_in(arena);
    JSON_EACH (pair, json_get(request, "headers")) {
        PUT(&own, json_string(yyjson_arr_get(pair, 0)), ": ", json_string(yyjson_arr_get(pair, 1)),
            "\n");
    }
    struct buffer lines = buffer_in(arena);
    put_unless_overridden(&lines, buffer_slice(&own), service->headers);
    PUT(&lines, service->headers);
    return buffer_slice(&lines);
}

void service_put_secrets(struct buffer *out, const struct service *service)
{
    struct buffer values = buffer_on_heap(out->heap);
    put_values(&values, service, false);
    PUT(out, "[");
    for (struct slice rest = buffer_slice(&values); rest.len > 0;) {
        struct slice value = slice_split(&rest, '\n');
        buffer_comma(out);
        PUT(out, "[", value.len, ",", quote_fingerprint(value), "]");
    }
    PUT(out, "]");
    buffer_free(&values);
}
