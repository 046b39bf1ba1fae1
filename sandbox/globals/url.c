/* The class URL. An instance keeps each part as a string. */
#include "url.h"

enum { PARAMS = URL_PART_COUNT, SLOT_COUNT };

/* Properties that are more than one part. */
enum { HREF = URL_PART_COUNT, ORIGIN, HOST_AND_PORT };

enum parse_result { CONSTRUCTS, GIVES_NULL, GIVES_BOOLEAN };

static struct instance *load(JSContext *ctx, JSValueConst object, struct url *url)
{
    struct instance *instance = instance_of(ctx, object, CLASS_url);
    if (instance == NULL) return NULL;
    for (int i = 0; i < URL_PART_COUNT; i++)
        text_put_value(ctx, &url->parts[i], instance->slots[i]);
    url->form = *(struct url_form *)instance->data;
    return instance;
}

static void store(JSContext *ctx, struct instance *instance, const struct url *url)
{
    for (int i = 0; i < URL_PART_COUNT; i++)
        replace(ctx, &instance->slots[i], text_string(ctx, url_part(url, i)));
    *(struct url_form *)instance->data = url->form;
    if (JS_IsObject(instance->slots[PARAMS]))
        params_reset(ctx, instance->slots[PARAMS], url_part(url, URL_QUERY));
}

void url_set_query(JSContext *ctx, JSValueConst object, struct span query)
{
    replace(ctx, &instance_of(ctx, object, CLASS_url)->slots[URL_QUERY], text_string(ctx, query));
}

/* Nothing for an empty part. */
static void put_part(DynBuf *out, const char *before, const struct url *url, enum url_part part)
{
    if (url->parts[part].size > 0) dbuf_putstr(out, before);
    put_span(out, url_part(url, part));
}

static void put_host_and_port(DynBuf *out, const struct url *url)
{
    put_part(out, "", url, URL_HOST);
    put_part(out, ":", url, URL_PORT);
}

static void put_href(DynBuf *out, const struct url *url)
{
    put_part(out, "", url, URL_SCHEME);
    dbuf_putstr(out, url->form.has_host ? "://" : ":");
    put_part(out, "", url, URL_USERNAME);
    put_part(out, ":", url, URL_PASSWORD);
    if (url->parts[URL_USERNAME].size + url->parts[URL_PASSWORD].size > 0) dbuf_putc(out, '@');
    put_host_and_port(out, url);
    struct span path = url_part(url, URL_PATH);
    bool looks_like_host = !url->form.has_host && path.len > 1 && memcmp(path.ptr, "//", 2) == 0;
    put_part(out, looks_like_host ? "/." : "", url, URL_PATH);
    put_part(out, "", url, URL_QUERY);
    put_part(out, "", url, URL_FRAGMENT);
}

static void put_origin(JSContext *ctx, DynBuf *out, const struct url *url)
{
    URL(inner);
    if (span_is(url_part(url, URL_SCHEME), "blob") &&
        url_parse(&inner, url_part(url, URL_PATH), NULL) &&
        word_index("http|https", url_part(&inner, URL_SCHEME)) >= 0) {
        url = &inner;
    }
    if (!url_is_special(url) || span_is(url_part(url, URL_SCHEME), "file")) {
        dbuf_putstr(out, "null");
        return;
    }
    put_part(out, "", url, URL_SCHEME);
    dbuf_putstr(out, "://");
    put_host_and_port(out, url);
}

GETTER(get)
{
    URL(url);
    TEXT(out);
    if (load(ctx, self, &url) == NULL) return JS_EXCEPTION;
    if (magic == HREF) {
        put_href(&out, &url);
    } else if (magic == ORIGIN) {
        put_origin(ctx, &out, &url);
    } else if (magic == HOST_AND_PORT) {
        put_host_and_port(&out, &url);
    } else if (magic < URL_QUERY || url.parts[magic].size > 1) {
        put_part(&out, "", &url, magic);
    }
    if (magic == URL_SCHEME) dbuf_putc(&out, ':');
    return text_string(ctx, span_in(&out));
}

static JSValue throw_invalid(JSContext *ctx, JSValueConst input)
{
    JS_ThrowTypeError(ctx, "Invalid URL");
    JSValue error = JS_GetException(ctx);
    put_property(ctx, error, "code", JS_NewString(ctx, "ERR_INVALID_URL"));
    put_property(ctx, error, "input", JS_DupValue(ctx, input));
    return JS_Throw(ctx, error);
}

static JSValue set(JSContext *ctx, JSValueConst self, JSValueConst value, int magic)
{
    TEXT(text);
    URL(url);
    if (!text_put_value(ctx, &text, value)) return JS_EXCEPTION;
    struct instance *instance =
        magic == HREF ? instance_of(ctx, self, CLASS_url) : load(ctx, self, &url);
    if (instance == NULL) return JS_EXCEPTION;
    if (magic != HREF) {
        url_change(&url, magic == HOST_AND_PORT ? URL_HOST : magic, span_in(&text),
                   magic == HOST_AND_PORT);
    } else if (!url_parse(&url, span_in(&text), NULL)) {
        return throw_invalid(ctx, value);
    }
    store(ctx, instance, &url);
    return JS_UNDEFINED;
}

GETTER(get_params)
{
    URL(url);
    struct instance *instance = load(ctx, self, &url);
    if (instance == NULL) return JS_EXCEPTION;
    if (!JS_IsObject(instance->slots[PARAMS])) {
        instance->slots[PARAMS] = params_new(ctx, self);
        store(ctx, instance, &url);
    }
    return JS_DupValue(ctx, instance->slots[PARAMS]);
}

NATIVE(to_string)
{
    return get(ctx, self, HREF);
}

NATIVE(parse)
{
    TEXT(text);
    TEXT(base_text);
    bool has_base = !JS_IsUndefined(ARG(1));
    if (!require_arguments(ctx, argc, 1) || !text_put_value(ctx, &text, argv[0]) ||
        (has_base && !text_put_value(ctx, &base_text, argv[1]))) {
        return JS_EXCEPTION;
    }
    URL(url);
    URL(base);
    bool is_valid = (!has_base || url_parse(&base, span_in(&base_text), NULL)) &&
                    url_parse(&url, span_in(&text), has_base ? &base : NULL);
    if (magic == GIVES_BOOLEAN) return JS_NewBool(ctx, is_valid);
    if (!is_valid) return magic == GIVES_NULL ? JS_NULL : throw_invalid(ctx, argv[0]);
    struct instance *instance = NULL;
    JSValue object =
        instance_new(ctx, CLASS_url, magic == CONSTRUCTS ? self : JS_UNDEFINED, &instance);
    if (instance != NULL) store(ctx, instance, &url);
    return object;
}

static const member members[] = {
    PROTOTYPE_OF("URL", CLASS_url),
    ACCESSOR("href", get, set, HREF),
    ACCESSOR("origin", get, NULL, ORIGIN),
    ACCESSOR("protocol", get, set, URL_SCHEME),
    ACCESSOR("username", get, set, URL_USERNAME),
    ACCESSOR("password", get, set, URL_PASSWORD),
    ACCESSOR("host", get, set, HOST_AND_PORT),
    ACCESSOR("hostname", get, set, URL_HOST),
    ACCESSOR("port", get, set, URL_PORT),
    ACCESSOR("pathname", get, set, URL_PATH),
    ACCESSOR("search", get, set, URL_QUERY),
    ACCESSOR("hash", get, set, URL_FRAGMENT),
    ACCESSOR("searchParams", get_params, NULL, 0),
    METHOD("toString", 0, to_string, 0),
    METHOD("toJSON", 0, to_string, 0),
    {0},
};

static const member statics[] = {
    METHOD("parse", 1, parse, GIVES_NULL),
    METHOD("canParse", 1, parse, GIVES_BOOLEAN),
    {0},
};

const struct native_class url_class = {"URL",
                                       parse,
                                       .length = 1,
                                       .slot_count = SLOT_COUNT,
                                       .data_bytes = sizeof(struct url_form),
                                       .members = members,
                                       .statics = statics};
