/* native.h: how the files of this folder write functions and classes, and what they give each
 * other.
 *
 * A function that gives a JSValue or a bool has thrown if that is an exception or false. Running
 * out of memory stops the engine, so it is checked only where going on would not be safe. */
#ifndef SANDBOX_NATIVE_H
#define SANDBOX_NATIVE_H

#include "../engine/internals.h"
#include "globals.h"
#include "text.h"

#define UNUSED __attribute__((unused))

#define NATIVE(name)                                                                      \
    static JSValue name(UNUSED JSContext *ctx, UNUSED JSValueConst self, UNUSED int argc, \
                        UNUSED JSValueConst *argv, UNUSED int magic)
#define GETTER(name) \
    static JSValue name(UNUSED JSContext *ctx, UNUSED JSValueConst self, UNUSED int magic)
/* A function that carries a value. Its arguments are padded to its length. */
#define BOUND(name)                                                                \
    static JSValue name(JSContext *ctx, UNUSED JSValueConst self, UNUSED int argc, \
                        UNUSED JSValueConst *argv, UNUSED int magic, JSValue *owner)
#define ARG(index) (argc > (index) ? argv[index] : JS_UNDEFINED)

/* Entries of a table of members, which ends with {0}. */
typedef JSCFunctionListEntry member;
#define METHOD JS_CFUNC_MAGIC_DEF
#define ACCESSOR JS_CGETSET_MAGIC_DEF
/* An object whose table has no {0}. */
#define NAMESPACE(name, table) \
    JS_OBJECT_DEF(name, table, countof(table), JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE)
#define CLASS(name, index) QJS_LAZY_DEF(name, class_constructor, index)
/* The members that every prototype has. */
#define PROTOTYPE_OF(name, index) \
    CLASS("constructor", index),  \
        JS_PROP_STRING_DEF("[Symbol.toStringTag]", name, JS_PROP_CONFIGURABLE)

/* Declares a value that is freed when its scope ends. */
#define OWNED(name, value)  \
    JSValue name = (value); \
    __attribute__((cleanup(owner_free), unused)) struct owner name##_owner = {ctx, &(name)}
struct owner {
    JSContext *ctx;
    JSValue *value;
};
void owner_free(struct owner *owner);

/* Frees `*place` and stores `value` there. */
void replace(JSContext *ctx, JSValue *place, JSValue value);

/* Appends to an array of our own, whatever setters its prototype has. Takes `value`. */
bool push(JSContext *ctx, JSValueConst array, JSValue value);

/* Adds an ordinary property. Takes `value`. */
void put_property(JSContext *ctx, JSValueConst object, const char *key, JSValue value);

/* Whether a web function was given `count` arguments. */
bool require_arguments(JSContext *ctx, int argc, int count);

/* The values of an iterable, as a new array. */
JSValue list_values(JSContext *ctx, JSValueConst iterable);

/* What Date.now() gives. */
double clock_ms(void);

/* G1: stops the engine. The text is a sentence without its full stop. */
__attribute__((format(printf, 2, 3))) JSValue refuse(JSContext *ctx, const char *format, ...);

/* Classes. One is built when it is first needed. */

/* clang-format off */
#define CLASSES(X)                                                                              \
    X(dom_exception) X(url) X(search_params) X(params_iterator) X(text_encoder) X(text_decoder) \
    X(iterator) X(iterator_helper) X(number_format) X(date_format) X(collator) X(plural_rules)  \
    X(list_format) X(relative_format)
/* clang-format on */

struct native_class {
    const char *name;
    JSCFunctionMagic *construct; /* Its `self` is `new.target`, or undefined. */
    uint8_t length;
    bool is_callable; /* Without `new`. */
    uint8_t slot_count;
    uint16_t data_bytes;
    const member *members;
    const member *statics;
    JSValue (*make_prototype)(JSContext *ctx); /* If it is not a plain object. */
};

#define CLASS_INDEX(name) CLASS_##name,
enum class_index { CLASSES(CLASS_INDEX) CLASS_COUNT };
#define CLASS_DECLARATION(name) extern const struct native_class name##_class;
CLASSES(CLASS_DECLARATION)

/* An instance has values, which begin undefined, and bytes, which begin zeroed. */
struct instance {
    enum class_index index;
    void *data;
    JSValue slots[];
};

bool classes_install(JSContext *ctx);
JSValue class_constructor(JSContext *ctx, JSValueConst unused, int index);
JSValueConst class_prototype(JSContext *ctx, enum class_index index);
JSValue new_iterator_prototype(JSContext *ctx);

/* Sets `*instance`, to NULL if it throws. `target` is `new.target` or undefined. */
JSValue instance_new(JSContext *ctx, enum class_index index, JSValueConst target,
                     struct instance **instance);

/* NULL, having thrown, if `value` is of another class. */
struct instance *instance_of(JSContext *ctx, JSValueConst value, enum class_index index);
void *instance_data(JSContext *ctx, JSValueConst value, enum class_index index);

/* What one engine keeps. */
struct globals {
    uint8_t entropy[GLOBALS_ENTROPY_BYTES];
    uint64_t random_blocks; /* Those that `crypto` has used. */
    char *refusal;
    JSValue prototypes[CLASS_COUNT];
    JSValue constructors[CLASS_COUNT];
};
struct globals *globals_of(JSContext *ctx); /* NULL without globals_install. */

/* dom_exception.c */
JSValue throw_dom_exception(JSContext *ctx, const char *name, const char *message);

/* missing.c: for qjs_explain_faults. */
bool missing_explain(JSContext *ctx, enum qjs_fault fault, const char *name);

/* mistakes.c */
JSValue throw_unawaited(JSContext *ctx);

/* date_parse.c: for qjs_parse_dates. */
bool date_parse(JSContext *ctx, struct qjs_text text, double *time);

/* What globals.c installs. */
extern const member base64_globals[], clone_globals[], crypto_globals[], intl_globals[],
    recent_globals[], recent_array_statics[], recent_error_statics[], recent_promise_statics[],
    recent_regexp_statics[], missing_regexp_statics[], set_methods[], iterator_methods[],
    locale_array_methods[], locale_case_methods[], locale_compare_methods[], locale_date_methods[],
    locale_number_methods[], mistakes_promise_methods[];

#endif
