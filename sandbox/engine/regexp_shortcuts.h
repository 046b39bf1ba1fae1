/* regexp_shortcuts.h: as shortcuts.h, for `replace` and `split` with a regular expression.
 *
 * In full, `replace` first keeps an array for every match, which for the spaces in a megabyte of
 * prose passes the default memory limit. `split` compiles its pattern again, and calls `exec` at
 * every character. These search directly, and keep only where each group begins and ends. */
#ifndef SANDBOX_REGEXP_SHORTCUTS_H
#define SANDBOX_REGEXP_SHORTCUTS_H

static bool has_method(JSContext *ctx, JSObject *object, JSAtom key, JSCFunction *function)
{
    JSProperty *property = NULL;
    const JSShapeProperty *found = find_own_property(&property, object, key);
    if (found == NULL) return false;
    if ((found->flags & JS_PROP_TMASK) == JS_PROP_AUTOINIT) return true; /* Never yet touched. */
    return (found->flags & JS_PROP_TMASK) == JS_PROP_NORMAL &&
           JS_IsCFunction(ctx, property->u.value, function, 0);
}

static bool is_getter(JSContext *ctx, const JSShapeProperty *kind, const JSProperty *property,
                      JSCFunction *function, int magic)
{
    return (kind->flags & JS_PROP_TMASK) == JS_PROP_GETSET && property->u.getset.getter != NULL &&
           JS_IsCFunction(ctx, JS_MKPTR(JS_TAG_OBJECT, property->u.getset.getter), function, magic);
}

/* `flags` reads a getter for each flag. They lead the prototype in the order of their table, which
 * spares looking up names that have no fixed atom. */
static bool has_builtin_flags(JSContext *ctx, JSObject *prototype)
{
    for (int i = 0; js_regexp_proto_funcs[i].def_type != JS_DEF_CFUNC; i++) {
        const JSCFunctionListEntry *entry = &js_regexp_proto_funcs[i];
        if (i >= prototype->shape->prop_count ||
            !is_getter(ctx, &get_shape_prop(prototype->shape)[i], &prototype->prop[i],
                       entry->u.getset.get.generic, entry->magic)) {
            return false;
        }
    }
    return true;
}

static int flags_of(const JSObject *regexp)
{
    return lre_get_flags(regexp->u.regexp.bytecode->u.str8);
}

/* Not sticky, without named groups, and with the built-in `exec` and `flags`. */
static bool is_plain_regexp(JSContext *ctx, JSValueConst value)
{
    if (JS_GetClassID(value) != JS_CLASS_REGEXP) return false;
    const JSObject *regexp = JS_VALUE_GET_OBJ(value);
    JSObject *prototype = regexp->shape->proto;
    return prototype == JS_VALUE_GET_OBJ(ctx->class_proto[JS_CLASS_REGEXP]) &&
           (flags_of(regexp) & (LRE_FLAG_STICKY | LRE_FLAG_NAMED_GROUPS)) == 0 &&
           regexp->shape->prop_count == 1 && /* `lastIndex` */
           (get_shape_prop(regexp->shape)->flags & JS_PROP_WRITABLE) != 0 &&
           JS_VALUE_GET_TAG(regexp->prop[0].u.value) == JS_TAG_INT &&
           has_method(ctx, prototype, JS_ATOM_exec, js_regexp_exec) &&
           has_builtin_flags(ctx, prototype);
}

/* Whether a plain regular expression would be copied by `RegExp` itself, and unobserved. */
static bool has_builtin_species(JSContext *ctx)
{
    JSObject *prototype = JS_VALUE_GET_OBJ(ctx->class_proto[JS_CLASS_REGEXP]);
    JSProperty *property = NULL;
    const JSShapeProperty *found = find_own_property(&property, prototype, JS_ATOM_constructor);
    if (found == NULL || (found->flags & JS_PROP_TMASK) != JS_PROP_NORMAL ||
        !js_same_value(ctx, property->u.value, ctx->regexp_ctor)) {
        return false;
    }
    found =
        find_own_property(&property, JS_VALUE_GET_OBJ(ctx->regexp_ctor), JS_ATOM_Symbol_species);
    return found != NULL && is_getter(ctx, found, property, (JSCFunction *)js_get_this, 0) &&
           has_method(ctx, prototype, JS_ATOM_Symbol_match, js_regexp_Symbol_match);
}

/* As lre_exec writes it: two places in the text, or NULL if the group took no part. */
struct group {
    uint8_t *start, *end;
};

/* The groups of each match in turn. A match's first group is the whole of it. */
struct matches {
    struct group *groups;
    int count, capacity;
    int per_match;
};

static int index_in(const JSString *text, const uint8_t *place)
{
    return (int)(place - text->u.str8) >> text->is_wide_char;
}

/* A group's text, or undefined if it took no part. */
static JSValue text_of_group(JSContext *ctx, JSString *text, struct group group)
{
    if (group.start == NULL || group.end == NULL) return JS_UNDEFINED;
    return js_sub_string(ctx, text, index_in(text, group.start), index_in(text, group.end));
}

/* Finds the first match, or all if `is_global`. The caller frees `found->groups`. */
static bool find_matches(JSContext *ctx, const JSObject *regexp, JSString *text, bool is_global,
                         struct matches *found)
{
    const uint8_t *program = regexp->u.regexp.bytecode->u.str8;
    bool is_unicode = (flags_of(regexp) & LRE_FLAG_UNICODE) != 0;
    found->per_match = lre_get_capture_count(program);
    for (int from = 0; from <= text->len;) {
        if (js_resize_array(ctx, (void **)&found->groups, sizeof(struct group), &found->capacity,
                            found->count + found->per_match) != 0) {
            return false;
        }
        struct group *match = &found->groups[found->count];
        int outcome = lre_exec((uint8_t **)match, program, text->u.str8, from, text->len,
                               text->is_wide_char, ctx);
        if (outcome < 0) JS_ThrowInterrupted(ctx); /* Only a stopped engine fails a search. */
        if (outcome <= 0) return outcome == 0;
        found->count += found->per_match;
        if (!is_global) break;
        from = index_in(text, match->end);
        if (match->start == match->end) from = (int)string_advance_index(text, from, is_unicode);
    }
    return true;
}

/* replace */

/* What takes the place of one match. `replacer` is a function, or text with `$1` and the like. */
static JSValue replacement_of(JSContext *ctx, JSValueConst subject, JSValueConst replacer,
                              const struct group *match, int count)
{
    JSString *text = JS_VALUE_GET_STRING(subject);
    bool is_function = JS_IsObject(replacer);
    if (!is_function && string_indexof_char(JS_VALUE_GET_STRING(replacer), '$', 0) < 0)
        return JS_DupValue(ctx, replacer);

    JSValue *items = NULL;
    JSValue list = qjs_new_array(ctx, is_function ? count + 2 : count, &items);
    if (JS_IsException(list)) return list;
    for (int i = 0; i < count; i++) {
        JSValue group = text_of_group(ctx, text, match[i]);
        if (JS_IsException(group)) return group; /* Out of memory, and then the whole heap goes. */
        items[i] = group;
    }
    JSValue position = JS_NewInt32(ctx, index_in(text, match->start));
    JSValue replacement = JS_UNDEFINED;
    if (is_function) {
        items[count] = position;
        items[count + 1] = JS_DupValue(ctx, subject);
        replacement = JS_Call(ctx, replacer, JS_UNDEFINED, count + 2, items);
    } else {
        JSValueConst arguments[] = {items[0], subject, position, list, JS_UNDEFINED, replacer};
        replacement = js_string___GetSubstitution(ctx, JS_UNDEFINED, 6, arguments);
    }
    JS_FreeValue(ctx, list);
    return JS_ToStringFree(ctx, replacement);
}

static JSValue replace_matches(JSContext *ctx, JSValueConst subject, JSValueConst replacer,
                               const struct matches *found)
{
    JSString *text = JS_VALUE_GET_STRING(subject);
    StringBuffer out;
    string_buffer_init(ctx, &out, 0);
    int copied = 0;
    for (int i = 0; i < found->count; i += found->per_match) {
        const struct group *match = &found->groups[i];
        string_buffer_concat(&out, text, copied, index_in(text, match->start));
        JSValue replacement = replacement_of(ctx, subject, replacer, match, found->per_match);
        if (JS_IsException(replacement) ||
            string_buffer_concat_value_free(&out, replacement) != 0) {
            string_buffer_free(&out);
            return JS_EXCEPTION;
        }
        copied = index_in(text, match->end);
    }
    string_buffer_concat(&out, text, copied, text->len);
    return string_buffer_end(&out);
}

static JSValue(js_regexp_Symbol_replace)(JSContext *ctx, JSValueConst self, int argc,
                                         JSValueConst *argv)
{
    bool is_function = JS_IsFunction(ctx, argv[1]);
    if (!JS_IsString(argv[0]) || !(is_function || JS_IsString(argv[1])) ||
        !is_plain_regexp(ctx, self))
        return replace_in_full(ctx, self, argc, argv);

    JSObject *regexp = JS_VALUE_GET_OBJ(self);
    bool is_global = (flags_of(regexp) & LRE_FLAG_GLOBAL) != 0;
    if (is_global) regexp->prop[0].u.value = JS_NewInt32(ctx, 0);
    JSValue subject = JS_ToString(ctx, argv[0]); /* Either string may be a rope. */
    JSValue replacer = is_function ? JS_DupValue(ctx, argv[1]) : JS_ToString(ctx, argv[1]);
    struct matches found = {0};
    bool ok = !JS_IsException(subject) && !JS_IsException(replacer) &&
              find_matches(ctx, regexp, JS_VALUE_GET_STRING(subject), is_global, &found);
    JSValue replaced = ok ? replace_matches(ctx, subject, replacer, &found) : JS_EXCEPTION;
    js_free(ctx, found.groups);
    JS_FreeValue(ctx, subject);
    JS_FreeValue(ctx, replacer);
    return replaced;
}

/* split */

/* Takes `piece`, which may be an exception. */
static bool add_piece(JSContext *ctx, JSValueConst pieces, JSValue piece)
{
    return !JS_IsException(piece) &&
           add_fast_array_element(ctx, JS_VALUE_GET_OBJ(pieces), piece, JS_PROP_THROW) > 0;
}

/* The text between the matches, each followed by its match's groups. */
static JSValue split_at_matches(JSContext *ctx, JSString *text, const struct matches *found)
{
    JSValue pieces = JS_NewArray(ctx);
    bool ok = !JS_IsException(pieces);
    int taken = 0;
    for (int i = 0; ok && i < found->count; i += found->per_match) {
        const struct group *match = &found->groups[i];
        int start = index_in(text, match->start);
        int end = index_in(text, match->end);
        if (end == taken || start == text->len) continue; /* An empty match that divides nothing. */
        ok = add_piece(ctx, pieces, js_sub_string(ctx, text, taken, start));
        for (int k = 1; ok && k < found->per_match; k++)
            ok = add_piece(ctx, pieces, text_of_group(ctx, text, match[k]));
        taken = end;
    }
    /* Only the memory limit fails these, and then the whole heap goes. */
    return ok && add_piece(ctx, pieces, js_sub_string(ctx, text, taken, text->len)) ? pieces
                                                                                    : JS_EXCEPTION;
}

static JSValue(js_regexp_Symbol_split)(JSContext *ctx, JSValueConst self, int argc,
                                       JSValueConst *argv)
{
    bool is_common = JS_IsString(argv[0]) && !JS_IsEmptyString(argv[0]) &&
                     JS_IsUndefined(argv[1]) && is_plain_regexp(ctx, self) &&
                     has_builtin_species(ctx);
    if (!is_common) return split_in_full(ctx, self, argc, argv);

    JSValue subject = JS_ToString(ctx, argv[0]);
    if (JS_IsException(subject)) return subject;
    JSString *text = JS_VALUE_GET_STRING(subject);
    struct matches found = {0};
    bool ok = find_matches(ctx, JS_VALUE_GET_OBJ(self), text, true, &found);
    JSValue pieces = ok ? split_at_matches(ctx, text, &found) : JS_EXCEPTION;
    js_free(ctx, found.groups);
    JS_FreeValue(ctx, subject);
    return pieces;
}

#endif
