/* intl.h: what the locale methods and the classes of Intl share. The only locale is en-US. */
#ifndef SANDBOX_INTL_H
#define SANDBOX_INTL_H

#include "native.h"

#define NOT_AVAILABLE " is not available in this sandbox: "

enum { ABSENT = -1, LOCALE_BYTES = 8 };

/* options.c. Once reading has thrown, `failed` is set and the rest give their defaults. */
struct options {
    JSContext *ctx;
    JSValueConst object;
    bool failed;
    char locale[LOCALE_BYTES];
};

/* Reads the arguments `locales` and `options`. `languages` lists those whose rules are the same as
 * en-US's for this job, or is NULL. `instead` is the advice for any other. */
struct options options_open(JSContext *ctx, int argc, JSValueConst *argv, const char *languages,
                            const char *instead);

JSValue option_value(struct options *options, const char *key); /* Undefined after a failure. */
bool option_text(struct options *options, const char *key, DynBuf *out); /* Whether it is there. */
int option_choice(struct options *options, const char *key, const char *words, int fallback);
int option_number(struct options *options, const char *key, int least, int most, int fallback);
int option_flag(struct options *options, const char *key, int fallback);

/* Refuses the option unless it is absent or among `words`. */
void option_limit(struct options *options, const char *key, const char *words);

/* Fail the reading, unless it has failed already. */
void options_refuse(struct options *options, const char *what, const char *instead);
void options_throw(struct options *options, bool is_type_error, const char *message);

/* For resolvedOptions. They skip a value that is ABSENT. */
JSValue resolved_new(JSContext *ctx, const char *locale);
void resolved_word(JSContext *ctx, JSValueConst resolved, const char *key, const char *words,
                   int index);
void resolved_number(JSContext *ctx, JSValueConst resolved, const char *key, int number);

/* intl.c: a formatter's output, as one string or as the array of `formatToParts`. */
struct parts {
    JSContext *ctx;
    DynBuf text;
    JSValue list; /* Undefined for a string. */
};
struct parts parts_begin(JSContext *ctx, bool is_list);
void parts_add(struct parts *parts, const char *type, struct span text); /* Skips empty text. */
JSValue parts_end(struct parts *parts);

/* An instance of a class whose data is `settings`, unless the options have failed. */
JSValue intl_new(struct options *options, enum class_index index, JSValueConst target,
                 const void *settings, size_t size);

/* For `format` and `compare`, which are bound to their object: see BOUND. */
JSValue intl_bind(JSContext *ctx, JSValueConst object, JSCFunctionData *function, int length);

/* decimal.c: a number as its decimal digits, which is how ICU rounds it. */
enum { DECIMAL_DIGITS = 400 };

struct decimal {
    enum { DECIMAL_FINITE, DECIMAL_INFINITE, DECIMAL_NAN } kind;
    bool is_negative;
    int count; /* Of digits, the first and last of which are not 0. Zero has none. */
    int point; /* The value is 0.digits times ten to this power. */
    uint8_t digits[DECIMAL_DIGITS];
};

#define ROUNDING_MODES "ceil|floor|expand|trunc|halfCeil|halfFloor|halfExpand|halfTrunc|halfEven"
enum rounding {
    CEIL,
    FLOOR,
    EXPAND,
    TRUNC,
    HALF_CEIL,
    HALF_FLOOR,
    HALF_EXPAND,
    HALF_TRUNC,
    HALF_EVEN
};

bool decimal_read(JSContext *ctx, JSValueConst value, struct decimal *number);
void decimal_round(struct decimal *number, int fraction_digits, enum rounding mode);

/* The options that say how many digits a number shows. Either pair may be ABSENT. */
struct digits {
    int least_integer;
    int least_fraction, most_fraction;
    int least_significant, most_significant;
    enum rounding mode;
    bool strips_zeros;
};
struct digits digits_read(struct options *options, int least_fraction, int most_fraction,
                          bool is_compact);

/* Rounds it, and gives the number of fraction digits to show. */
int digits_apply(const struct digits *digits, struct decimal *number);

/* Whether English takes it for singular. */
bool decimal_is_one(const struct decimal *number, int fraction_digits);

/* Adds its digits. Groups are marked if the integer has `least_grouped` digits. */
void decimal_put(struct parts *parts, const struct decimal *number, int least_integer,
                 int fraction_digits, int least_grouped);

/* time_zone.c */
enum { ZONE_NAME_BYTES = 32 };

struct zone {
    char name[ZONE_NAME_BYTES];
    const struct zone_group *group; /* NULL for a bare offset. */
    int offset_minutes;             /* Of standard time. */
};

struct zone_moment {
    int offset_minutes;
    bool is_summer;
};

struct civil_date {
    int year, month, day, weekday; /* January and Sunday are 0. */
};

#define ZONE_STYLES "short|long|shortOffset|longOffset|shortGeneric|longGeneric"
enum zone_style { ZONE_SHORT, ZONE_LONG, ZONE_SHORT_OFFSET, ZONE_LONG_OFFSET };

struct civil_date civil_date_at(double epoch_ms);
bool zone_find(struct zone *zone, struct span name);

/* These two refuse what the table does not hold. */
bool zone_at(JSContext *ctx, const struct zone *zone, double epoch_ms, struct zone_moment *moment);
bool zone_put_name(JSContext *ctx, DynBuf *out, const struct zone *zone, struct zone_moment moment,
                   enum zone_style style);

/* collation.c */
#define SENSITIVITIES "base|accent|case|variant"
#define CASE_ORDERS "upper|lower|false"

struct collation {
    enum { SENSE_BASE, SENSE_ACCENT, SENSE_CASE, SENSE_VARIANT } sensitivity;
    enum { UPPER_FIRST, LOWER_FIRST, NEITHER_FIRST } case_order;
    bool is_numeric;
    bool ignores_punctuation;
};

/* -1, 0 or 1, for two flat strings. It refuses if their order rests on a character that it lacks.
 */
JSValue collation_compare(JSContext *ctx, const struct collation *collation, JSValueConst a,
                          JSValueConst b);

#endif
