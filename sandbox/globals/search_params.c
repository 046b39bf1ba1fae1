/* URLSearchParams. Its list is an array that no guest code can reach, of names and values in turn.
 */
#include "url.h"

enum { LIST, OWNER, SLOT_COUNT }; /* The owner is a URL, or undefined. */

enum { KEYS, VALUES, ENTRIES };

struct pair {
    JSValue name;
    JSValue value;
};

struct pairs {
    struct pair *at;
    uint32_t count;
};

/* Valid until the list changes, which any guest code may do. */
static struct pairs pairs_of(JSContext *ctx, const struct instance *params)
{
    uint32_t count = 0;
    JSValue *items = qjs_array_elements(ctx, params->slots[LIST], &count);
    return (struct pairs){(struct pair *)items, count / 2};
}

static JSValue to_text(JSContext *ctx, JSValueConst value)
{
    TEXT(text);
    return text_put_value(ctx, &text, value) ? text_string(ctx, span_in(&text)) : JS_EXCEPTION;
}

static JSValue decode(JSContext *ctx, struct span encoded)
{
    TEXT(bytes);
    TEXT(text);
    for (;; dbuf_putc(&bytes, ' ')) {
        percent_decode(&bytes, span_take_until(&encoded, "+"));
        if (!span_skip(&encoded, "+")) break;
    }
    size_t faults = 0;
    text_put_decoded(&text, span_in(&bytes), false, &faults);
    return text_string(ctx, span_in(&text));
}

void params_reset(JSContext *ctx, JSValueConst params, struct span query)
{
    JSValue list = JS_NewArray(ctx);
    for (span_skip(&query, "?"); query.len > 0; span_skip(&query, "&")) {
        struct span pair = span_take_until(&query, "&");
        if (pair.len == 0) continue;
        if (!push(ctx, list, decode(ctx, span_take_until(&pair, "="))) ||
            !push(ctx, list, decode(ctx, span_after(pair, 1)))) {
            break;
        }
    }
    replace(ctx, &instance_of(ctx, params, CLASS_search_params)->slots[LIST], list);
}

JSValue params_new(JSContext *ctx, JSValueConst url)
{
    struct instance *params = NULL;
    JSValue object = instance_new(ctx, CLASS_search_params, JS_UNDEFINED, &params);
    if (params != NULL) params->slots[OWNER] = JS_DupValue(ctx, url);
    return object;
}

static void put_encoded(JSContext *ctx, DynBuf *out, JSValueConst string)
{
    TEXT(text);
    text_put_value(ctx, &text, string);
    for (struct span rest = span_in(&text);; dbuf_putc(out, '+')) {
        percent_encode(out, span_take_until(&rest, " "), "!\"#$%&'()+,/:;<=>?@[\\]^`{|}~");
        if (!span_skip(&rest, " ")) break;
    }
}

/* With its `?`, unless it is empty. */
static void put_query(JSContext *ctx, DynBuf *out, const struct instance *params)
{
    struct pairs pairs = pairs_of(ctx, params);
    for (uint32_t i = 0; i < pairs.count; i++) {
        dbuf_putc(out, i == 0 ? '?' : '&');
        put_encoded(ctx, out, pairs.at[i].name);
        dbuf_putc(out, '=');
        put_encoded(ctx, out, pairs.at[i].value);
    }
}

static JSValue tell_owner(JSContext *ctx, const struct instance *params)
{
    if (JS_IsUndefined(params->slots[OWNER])) return JS_UNDEFINED;
    TEXT(query);
    put_query(ctx, &query, params);
    url_set_query(ctx, params->slots[OWNER], span_in(&query));
    return JS_UNDEFINED;
}

static bool add(JSContext *ctx, JSValueConst list, JSValueConst name, JSValueConst value)
{
    return push(ctx, list, to_text(ctx, name)) && push(ctx, list, to_text(ctx, value));
}

static bool add_pairs(JSContext *ctx, JSValueConst list, JSValueConst iterable)
{
    OWNED(entries, list_values(ctx, iterable));
    uint32_t count = 0;
    const JSValue *items = qjs_array_elements(ctx, entries, &count);
    for (uint32_t i = 0; i < count; i++) {
        OWNED(entry, JS_IsObject(items[i]) ? list_values(ctx, items[i]) : JS_UNDEFINED);
        if (JS_IsException(entry)) return false;
        uint32_t length = 0;
        const JSValue *pair = qjs_array_elements(ctx, entry, &length);
        if (length != 2) JS_ThrowTypeError(ctx, "each entry must be a pair of a name and a value");
        if (length != 2 || !add(ctx, list, pair[0], pair[1])) return false;
    }
    return !JS_IsException(entries);
}

static bool add_properties(JSContext *ctx, JSValueConst list, JSValueConst record)
{
    JSPropertyEnum *keys = NULL;
    uint32_t count = 0;
    bool ok = JS_GetOwnPropertyNames(ctx, &keys, &count, record,
                                     JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY) == 0;
    for (uint32_t i = 0; i < count; i++) {
        OWNED(name, JS_AtomToString(ctx, keys[i].atom));
        OWNED(value, ok ? JS_GetProperty(ctx, record, keys[i].atom) : JS_UNDEFINED);
        ok = ok && add(ctx, list, name, value);
        JS_FreeAtom(ctx, keys[i].atom);
    }
    js_free(ctx, keys);
    return ok;
}

NATIVE(construct)
{
    JSValueConst source = ARG(0);
    TEXT(query);
    if (!JS_IsObject(source) && !JS_IsUndefined(source) && !text_put_value(ctx, &query, source))
        return JS_EXCEPTION;
    struct instance *params = NULL;
    OWNED(object, instance_new(ctx, CLASS_search_params, self, &params));
    if (params == NULL) return JS_EXCEPTION;
    params_reset(ctx, object, span_in(&query));
    if (!JS_IsObject(source)) return JS_DupValue(ctx, object);
    OWNED(method, qjs_iterator_method(ctx, source));
    bool is_record = JS_IsUndefined(method) || JS_IsNull(method);
    bool ok = !JS_IsException(method) &&
              (is_record ? add_properties : add_pairs)(ctx, params->slots[LIST], source);
    return ok ? JS_DupValue(ctx, object) : JS_EXCEPTION;
}

enum operation { GET, GET_ALL, HAS, DELETE, SET, APPEND };

/* The methods that take a name, and perhaps a value. */
NATIVE(by_name)
{
    struct instance *params = instance_of(ctx, self, CLASS_search_params);
    if (params == NULL || !require_arguments(ctx, argc, magic >= SET ? 2 : 1)) return JS_EXCEPTION;
    bool matches_value = (magic == HAS || magic == DELETE) && !JS_IsUndefined(ARG(1));
    OWNED(name, to_text(ctx, argv[0]));
    if (JS_IsException(name)) return name;
    OWNED(value, matches_value || magic >= SET ? to_text(ctx, argv[1]) : JS_UNDEFINED);
    if (JS_IsException(value)) return value;

    OWNED(list, JS_NewArray(ctx));
    struct pairs pairs = magic == APPEND ? (struct pairs){0} : pairs_of(ctx, params);
    bool is_pending = magic >= SET;
    for (const struct pair *pair = pairs.at; pair < pairs.at + pairs.count; pair++) {
        bool matches = JS_StrictEq(ctx, pair->name, name) &&
                       (!matches_value || JS_StrictEq(ctx, pair->value, value));
        if (matches && magic == GET) return JS_DupValue(ctx, pair->value);
        if (matches && magic == HAS) return JS_TRUE;
        if (matches && magic == GET_ALL) push(ctx, list, JS_DupValue(ctx, pair->value));
        if (magic < DELETE || (matches && !is_pending)) continue;
        push(ctx, list, JS_DupValue(ctx, pair->name));
        push(ctx, list, JS_DupValue(ctx, matches ? value : pair->value));
        is_pending &= !matches;
    }
    if (magic < DELETE)
        return magic == GET ? JS_NULL : magic == HAS ? JS_FALSE : JS_DupValue(ctx, list);
    if (magic != APPEND) replace(ctx, &params->slots[LIST], JS_DupValue(ctx, list));
    if (is_pending) add(ctx, params->slots[LIST], name, value);
    return tell_owner(ctx, params);
}

struct sorted_pair {
    struct pair pair;
    uint32_t place; /* Keeps pairs of one name in their order. */
};

static int compare_pairs(const void *left, const void *right, void *ctx)
{
    const struct sorted_pair *a = left;
    const struct sorted_pair *b = right;
    int order = qjs_compare_strings(ctx, a->pair.name, b->pair.name);
    return order != 0 ? order : (a->place > b->place) - (a->place < b->place);
}

NATIVE(sort)
{
    struct instance *params = instance_of(ctx, self, CLASS_search_params);
    if (params == NULL) return JS_EXCEPTION;
    struct pairs pairs = pairs_of(ctx, params);
    struct sorted_pair *sorted = js_malloc(ctx, (pairs.count + 1) * sizeof *sorted);
    if (sorted == NULL) return JS_EXCEPTION;
    for (uint32_t i = 0; i < pairs.count; i++) sorted[i] = (struct sorted_pair){pairs.at[i], i};
    rqsort(sorted, pairs.count, sizeof *sorted, compare_pairs, ctx);
    for (uint32_t i = 0; i < pairs.count; i++) pairs.at[i] = sorted[i].pair;
    js_free(ctx, sorted);
    return tell_owner(ctx, params);
}

NATIVE(to_string)
{
    struct instance *params = instance_of(ctx, self, CLASS_search_params);
    if (params == NULL) return JS_EXCEPTION;
    TEXT(query);
    put_query(ctx, &query, params);
    return text_string(ctx, span_after(span_in(&query), 1));
}

GETTER(get_size)
{
    struct instance *params = instance_of(ctx, self, CLASS_search_params);
    return params != NULL ? JS_NewUint32(ctx, pairs_of(ctx, params).count) : JS_EXCEPTION;
}

NATIVE(for_each)
{
    struct instance *params = instance_of(ctx, self, CLASS_search_params);
    if (params == NULL) return JS_EXCEPTION;
    if (!JS_IsFunction(ctx, argv[0])) return JS_ThrowTypeError(ctx, "not a function");
    for (uint32_t i = 0; i < pairs_of(ctx, params).count; i++) {
        OWNED(name, JS_DupValue(ctx, pairs_of(ctx, params).at[i].name));
        OWNED(value, JS_DupValue(ctx, pairs_of(ctx, params).at[i].value));
        JSValueConst arguments[] = {value, name, self};
        OWNED(result, JS_Call(ctx, argv[0], ARG(1), 3, arguments));
        if (JS_IsException(result)) return result;
    }
    return JS_UNDEFINED;
}

/* An iterator's one slot is its parameters. */
struct cursor {
    uint32_t index;
    int kind;
};

NATIVE(iterate)
{
    if (instance_of(ctx, self, CLASS_search_params) == NULL) return JS_EXCEPTION;
    struct instance *iterator = NULL;
    JSValue object = instance_new(ctx, CLASS_params_iterator, JS_UNDEFINED, &iterator);
    if (iterator == NULL) return object;
    iterator->slots[0] = JS_DupValue(ctx, self);
    *(struct cursor *)iterator->data = (struct cursor){.kind = magic};
    return object;
}

NATIVE(next)
{
    struct instance *iterator = instance_of(ctx, self, CLASS_params_iterator);
    if (iterator == NULL) return JS_EXCEPTION;
    struct cursor *cursor = iterator->data;
    struct pairs pairs = pairs_of(ctx, instance_of(ctx, iterator->slots[0], CLASS_search_params));
    if (cursor->index >= pairs.count) return qjs_iterator_result(ctx, JS_UNDEFINED, true);
    struct pair pair = pairs.at[cursor->index++];
    if (cursor->kind != ENTRIES) {
        JSValueConst part = cursor->kind == KEYS ? pair.name : pair.value;
        return qjs_iterator_result(ctx, JS_DupValue(ctx, part), false);
    }
    JSValue entry = JS_NewArray(ctx);
    push(ctx, entry, JS_DupValue(ctx, pair.name));
    push(ctx, entry, JS_DupValue(ctx, pair.value));
    return qjs_iterator_result(ctx, entry, false);
}

static const member members[] = {
    PROTOTYPE_OF("URLSearchParams", CLASS_search_params),
    ACCESSOR("size", get_size, NULL, 0),
    METHOD("append", 2, by_name, APPEND),
    METHOD("delete", 1, by_name, DELETE),
    METHOD("get", 1, by_name, GET),
    METHOD("getAll", 1, by_name, GET_ALL),
    METHOD("has", 1, by_name, HAS),
    METHOD("set", 2, by_name, SET),
    METHOD("sort", 0, sort, 0),
    METHOD("forEach", 1, for_each, 0),
    METHOD("keys", 0, iterate, KEYS),
    METHOD("values", 0, iterate, VALUES),
    METHOD("entries", 0, iterate, ENTRIES),
    METHOD("[Symbol.iterator]", 0, iterate, ENTRIES),
    METHOD("toString", 0, to_string, 0),
    {0},
};

const struct native_class search_params_class = {"URLSearchParams", construct,
                                                 .slot_count = SLOT_COUNT, .members = members};

static const member iterator_members[] = {METHOD("next", 0, next, 0), {0}};

const struct native_class params_iterator_class = {
    "URLSearchParams Iterator", .slot_count = 1, .data_bytes = sizeof(struct cursor),
    .members = iterator_members, .make_prototype = new_iterator_prototype};
