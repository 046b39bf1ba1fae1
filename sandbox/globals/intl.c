/* The object Intl, what its classes share, and the locale methods that need none of them. */
#include "intl.h"

struct parts parts_begin(JSContext *ctx, bool is_list)
{
    struct parts parts = {ctx, .list = is_list ? JS_NewArray(ctx) : JS_UNDEFINED};
    text_init(ctx, &parts.text);
    return parts;
}

void parts_add(struct parts *parts, const char *type, struct span text)
{
    JSContext *ctx = parts->ctx;
    if (JS_IsUndefined(parts->list)) {
        put_span(&parts->text, text);
    } else if (text.len > 0) {
        JSValue part = JS_NewObject(ctx);
        put_property(ctx, part, "type", JS_NewString(ctx, type));
        put_property(ctx, part, "value", text_string(ctx, text));
        push(ctx, parts->list, part);
    }
}

JSValue parts_end(struct parts *parts)
{
    JSValue result =
        JS_IsUndefined(parts->list) ? text_string(parts->ctx, span_in(&parts->text)) : parts->list;
    dbuf_free(&parts->text);
    return result;
}

JSValue intl_new(struct options *options, enum class_index index, JSValueConst target,
                 const void *settings, size_t size)
{
    if (options->failed) return JS_EXCEPTION;
    struct instance *instance = NULL;
    JSValue object = instance_new(options->ctx, index, target, &instance);
    if (instance != NULL) memcpy(instance->data, settings, size);
    return object;
}

JSValue intl_bind(JSContext *ctx, JSValueConst object, JSCFunctionData *function, int length)
{
    return JS_NewCFunctionData(ctx, function, length, 0, 1, &object);
}

static const member members[] = {
    CLASS("Collator", CLASS_collator),
    CLASS("DateTimeFormat", CLASS_date_format),
    CLASS("ListFormat", CLASS_list_format),
    CLASS("NumberFormat", CLASS_number_format),
    CLASS("PluralRules", CLASS_plural_rules),
    CLASS("RelativeTimeFormat", CLASS_relative_format),
    JS_PROP_STRING_DEF("[Symbol.toStringTag]", "Intl", JS_PROP_CONFIGURABLE),
    {0},
};

GETTER(make_intl)
{
    JSValue intl = JS_NewObject(ctx);
    qjs_define(ctx, intl, members);
    return intl;
}

const member intl_globals[] = {QJS_LAZY_DEF("Intl", make_intl, 0), {0}};

/* QuickJS's own does not pass the locale and options on to the elements. */
NATIVE(join_elements)
{
    OWNED(array, qjs_to_object(ctx, self));
    int64_t length = 0;
    if (JS_IsException(array) || !qjs_length_of(ctx, array, &length)) return JS_EXCEPTION;
    TEXT(out);
    JSValueConst arguments[] = {ARG(0), ARG(1)};
    for (uint32_t i = 0; i < length; i++) {
        if (i > 0) dbuf_putc(&out, ',');
        OWNED(element, JS_GetPropertyUint32(ctx, array, i));
        if (JS_IsUndefined(element) || JS_IsNull(element)) continue;
        OWNED(method, JS_IsException(element) ? element
                                              : JS_GetPropertyStr(ctx, element, "toLocaleString"));
        OWNED(text, JS_IsException(method) ? method : JS_Call(ctx, method, element, 2, arguments));
        if (!text_put_exact(ctx, &out, text)) return JS_EXCEPTION;
    }
    return text_string(ctx, span_in(&out));
}

const member locale_array_methods[] = {METHOD("toLocaleString", 0, join_elements, 0), {0}};

NATIVE(change_case)
{
    /* Unlike Turkish or Greek, these have no rules of their own. */
    static const char languages[] = "en|de|fr|es|it|pt|nl|sv|da|nb|fi|pl|cs|ru|uk|ja|zh|ko|vi|id";
    if (JS_IsUndefined(self) || JS_IsNull(self)) return qjs_to_object(ctx, self);
    if (options_open(ctx, min_int(argc, 1), argv, languages, "toUpperCase and toLowerCase").failed)
        return JS_EXCEPTION;
    return qjs_change_case(ctx, self, magic != 0);
}

const member locale_case_methods[] = {
    METHOD("toLocaleUpperCase", 0, change_case, 0),
    METHOD("toLocaleLowerCase", 0, change_case, 1),
    {0},
};
