/* Intl.Collator and localeCompare. collation.c has the order itself. */
#include "intl.h"

struct collator {
    char locale[LOCALE_BYTES];
    struct collation collation;
};

static struct options read_collator(JSContext *ctx, int argc, JSValueConst *argv,
                                    struct collator *collator)
{
    /* These sort as English does. */
    struct options opened = options_open(ctx, argc, argv, "en|de|fr|it|nl|pt", "compare with <");
    struct options *options = &opened;
    memcpy(collator->locale, options->locale, LOCALE_BYTES);
    collator->collation = (struct collation){SENSE_VARIANT, NEITHER_FIRST, false, false};
    if (!JS_IsObject(options->object)) return opened; /* A sort calls this very often. */
    struct collation *collation = &collator->collation;
    option_limit(options, "usage", memcmp(options->locale, "en", 2) == 0 ? "sort|search" : "sort");
    option_limit(options, "collation", "default");
    collation->is_numeric = option_flag(options, "numeric", false);
    collation->case_order = option_choice(options, "caseFirst", CASE_ORDERS, NEITHER_FIRST);
    collation->sensitivity = option_choice(options, "sensitivity", SENSITIVITIES, SENSE_VARIANT);
    collation->ignores_punctuation = option_flag(options, "ignorePunctuation", false);
    return opened;
}

static JSValue compare(JSContext *ctx, const struct collator *collator, JSValueConst left,
                       JSValueConst right)
{
    if (collator == NULL) return JS_EXCEPTION;
    OWNED(a, JS_ToString(ctx, left));
    OWNED(b, JS_IsException(a) ? a : JS_ToString(ctx, right));
    return JS_IsException(b) ? b : collation_compare(ctx, &collator->collation, a, b);
}

NATIVE(locale_compare)
{
    if (JS_IsUndefined(self) || JS_IsNull(self)) return qjs_to_object(ctx, self);
    struct collator collator;
    if (read_collator(ctx, argc - 1, argv + 1, &collator).failed) return JS_EXCEPTION;
    return compare(ctx, &collator, self, argv[0]);
}

const member locale_compare_methods[] = {METHOD("localeCompare", 1, locale_compare, 0), {0}};

NATIVE(construct)
{
    struct collator collator;
    struct options options = read_collator(ctx, argc, argv, &collator);
    return intl_new(&options, CLASS_collator, self, &collator, sizeof collator);
}

BOUND(compare_bound)
{
    return compare(ctx, instance_data(ctx, *owner, CLASS_collator), argv[0], argv[1]);
}

GETTER(get_compare)
{
    return intl_bind(ctx, self, compare_bound, 2);
}

static const member members[] = {
    PROTOTYPE_OF("Intl.Collator", CLASS_collator),
    ACCESSOR("compare", get_compare, NULL, 0),
    {0},
};

const struct native_class collator_class = {"Collator", construct, .is_callable = true,
                                            .data_bytes = sizeof(struct collator),
                                            .members = members};
