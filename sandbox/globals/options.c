#include "intl.h"

static bool read_first_locale(JSContext *ctx, JSValueConst locales, DynBuf *tag)
{
    if (JS_IsNull(locales))
        JS_ThrowTypeError(ctx, "the locale is null: give undefined or \"en-US\"");
    if (JS_IsNull(locales)) return false;
    OWNED(first, JS_IsObject(locales)   ? JS_GetPropertyUint32(ctx, locales, 0)
                 : JS_IsString(locales) ? JS_DupValue(ctx, locales)
                                        : JS_UNDEFINED);
    if (JS_IsUndefined(first)) dbuf_putstr(tag, "default");
    return JS_IsUndefined(first) || text_put_value(ctx, tag, first);
}

/* Takes a tag of the form `ll` or `ll-RR`. */
static bool choose_locale(struct options *options, struct span tag, const char *languages)
{
    /* Scripts say "default", which is well formed and names no locale. */
    if (span_is(tag, "default")) tag = span_of("en-US");
    if (tag.len != 2 && (tag.len != 5 || tag.ptr[2] != '-')) return false;
    char *locale = options->locale;
    for (size_t i = 0; i < tag.len; i++) {
        if (i != 2 && !is_ascii_letter(tag.ptr[i])) return false;
        locale[i] = (char)(i <= 2 ? tag.ptr[i] | 0x20 : tag.ptr[i] & ~0x20);
    }
    if (word_index("en|en-US", span_of(locale)) >= 0) return true;
    /* French Canada orders accents from the end of a word. */
    return languages != NULL && word_index(languages, (struct span){locale, 2}) >= 0 &&
           strcmp(locale, "fr-CA") != 0;
}

struct options options_open(JSContext *ctx, int argc, JSValueConst *argv, const char *languages,
                            const char *instead)
{
    struct options options = {ctx, ARG(1), .locale = ""};
    if (JS_IsUndefined(ARG(0))) {
        strcpy(options.locale, "en-US"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    } else {
        TEXT(tag);
        options.failed = !read_first_locale(ctx, argv[0], &tag);
        if (!options.failed && !choose_locale(&options, span_in(&tag), languages)) {
            options.failed = true;
            refuse(ctx, "the locale \"%.*s\"" NOT_AVAILABLE "use \"en-US\", or %s",
                   SHOWN(span_in(&tag)), instead);
        }
    }
    if (JS_IsNull(options.object)) options_throw(&options, true, "the options are null");
    return options;
}

void options_refuse(struct options *options, const char *what, const char *instead)
{
    if (!options->failed) refuse(options->ctx, "%s" NOT_AVAILABLE "%s", what, instead);
    options->failed = true;
}

void options_throw(struct options *options, bool is_type_error, const char *message)
{
    if (!options->failed)
        (is_type_error ? JS_ThrowTypeError : JS_ThrowRangeError)(options->ctx, "%s", message);
    options->failed = true;
}

JSValue option_value(struct options *options, const char *key)
{
    if (options->failed || !JS_IsObject(options->object)) return JS_UNDEFINED;
    JSValue value = JS_GetPropertyStr(options->ctx, options->object, key);
    options->failed = JS_IsException(value);
    return options->failed ? JS_UNDEFINED : value;
}

bool option_text(struct options *options, const char *key, DynBuf *out)
{
    JSContext *ctx = options->ctx;
    OWNED(value, option_value(options, key));
    if (JS_IsUndefined(value)) return false;
    options->failed = !text_put_value(ctx, out, value);
    return !options->failed;
}

int option_choice(struct options *options, const char *key, const char *words, int fallback)
{
    JSContext *ctx = options->ctx;
    TEXT(text);
    if (!option_text(options, key, &text)) return fallback;
    int index = word_index(words, span_in(&text));
    if (index >= 0) return index;
    JS_ThrowRangeError(ctx, "the option %s is \"%.*s\", and must be one of %s", key,
                       SHOWN(span_in(&text)), words);
    options->failed = true;
    return fallback;
}

int option_number(struct options *options, const char *key, int least, int most, int fallback)
{
    JSContext *ctx = options->ctx;
    OWNED(value, option_value(options, key));
    if (JS_IsUndefined(value)) return fallback;
    double number = 0;
    if (JS_ToFloat64(ctx, &number, value) == 0) {
        if (number >= least && number <= most) return (int)number;
        JS_ThrowRangeError(ctx, "the option %s must be from %d to %d", key, least, most);
    }
    options->failed = true;
    return fallback;
}

int option_flag(struct options *options, const char *key, int fallback)
{
    JSContext *ctx = options->ctx;
    OWNED(value, option_value(options, key));
    return JS_IsUndefined(value) ? fallback : JS_ToBool(ctx, value);
}

void option_limit(struct options *options, const char *key, const char *words)
{
    JSContext *ctx = options->ctx;
    TEXT(text);
    if (!option_text(options, key, &text) || word_index(words, span_in(&text)) >= 0) return;
    refuse(ctx, "the option %s: \"%.*s\"" NOT_AVAILABLE "leave it out", key, SHOWN(span_in(&text)));
    options->failed = true;
}

JSValue resolved_new(JSContext *ctx, const char *locale)
{
    JSValue resolved = JS_NewObject(ctx);
    resolved_word(ctx, resolved, "locale", locale, 0);
    return resolved;
}

void resolved_word(JSContext *ctx, JSValueConst resolved, const char *key, const char *words,
                   int index)
{
    if (index != ABSENT) put_property(ctx, resolved, key, text_string(ctx, word_at(words, index)));
}

void resolved_number(JSContext *ctx, JSValueConst resolved, const char *key, int number)
{
    if (number != ABSENT) put_property(ctx, resolved, key, JS_NewInt32(ctx, number));
}
