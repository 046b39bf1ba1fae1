/* DOMException: an Error with the name, and the code, that a web standard gives it. */
#include "native.h"

/* By code. */
static const char coded_names[] =
    "|IndexSizeError||HierarchyRequestError|WrongDocumentError|InvalidCharacterError||"
    "NoModificationAllowedError|NotFoundError|NotSupportedError|InUseAttributeError|"
    "InvalidStateError|SyntaxError|InvalidModificationError|NamespaceError|InvalidAccessError||"
    "TypeMismatchError|SecurityError|NetworkError|AbortError|URLMismatchError|QuotaExceededError|"
    "TimeoutError|InvalidNodeTypeError|DataCloneError";

static JSValue new_exception(JSContext *ctx, JSValueConst prototype, struct span name,
                             struct span message)
{
    enum { HIDDEN = JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE };
    JSValue error = JS_NewError(ctx);
    if (JS_IsException(error)) return error;
    if (JS_IsObject(prototype)) JS_SetPrototype(ctx, error, prototype);
    int code = max_int(word_index(coded_names, name), 0);
    JS_DefinePropertyValueStr(ctx, error, "name", text_string(ctx, name), HIDDEN);
    JS_DefinePropertyValueStr(ctx, error, "message", text_string(ctx, message), HIDDEN);
    JS_DefinePropertyValueStr(ctx, error, "code", JS_NewInt32(ctx, code), HIDDEN);
    return error;
}

JSValue throw_dom_exception(JSContext *ctx, const char *name, const char *message)
{
    JSValue error = new_exception(ctx, class_prototype(ctx, CLASS_dom_exception), span_of(name),
                                  span_of(message));
    return JS_IsException(error) ? error : JS_Throw(ctx, error);
}

NATIVE(construct)
{
    TEXT(message);
    TEXT(name);
    if (!JS_IsUndefined(ARG(0)) && !text_put_value(ctx, &message, argv[0])) return JS_EXCEPTION;
    if (JS_IsUndefined(ARG(1))) {
        dbuf_putstr(&name, "Error");
    } else if (!text_put_value(ctx, &name, argv[1])) {
        return JS_EXCEPTION;
    }
    OWNED(prototype, JS_GetPropertyStr(ctx, self, "prototype"));
    if (JS_IsException(prototype)) return prototype;
    return new_exception(ctx, prototype, span_in(&name), span_in(&message));
}

static JSValue make_prototype(JSContext *ctx)
{
    OWNED(error, JS_NewError(ctx));
    OWNED(parent, JS_GetPrototype(ctx, error));
    return JS_NewObjectProto(ctx, parent);
}

static const member members[] = {PROTOTYPE_OF("DOMException", CLASS_dom_exception), {0}};

const struct native_class dom_exception_class = {"DOMException", construct, .members = members,
                                                 .make_prototype = make_prototype};
