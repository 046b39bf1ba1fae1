/* The order of text: Unicode's collation algorithm, for the characters that are listed here.
 *
 * A character becomes one or more elements. Two texts are compared by the primary weights of their
 * elements (the letters), then by the secondary (accents), then by the tertiary (case and form).
 * Of some scripts only their place is known, and of the rest nothing. Text may hold those, as long
 * as the answer does not rest on them. */
#include "intl.h"

/* In order, and in lower case. */
static const uint16_t order[] =
    u"\t\n\v\f\r\x85\u2028\u2029 _-‐‒–—―,;:!¡?¿.·'‹›\"«»()[]{}§¶@*/\\&#%‰†‡•′"
    u"`´^¯¨¸°©®←→↑↓+±÷×<=>¬|¦~−\u2600¤¢$"
    u"£¥₩₪₫€₹₺₽₿0123456789"
    u"abcdeəfghiıjklmnŋopqrstuvwxyzþ"
    u"αβγδεζηθικλμνξοπρστυφχψω"
    u"абвгдђеєжзѕиійјклљмнњопрстћуфхцчџшщъыьэюя"
    u"\u05D0\u0627\u0905\u0E01\u1100\u3041\u4E00";

/* Scripts and symbols that take the place of one character in `order`. */
static const struct range {
    uint32_t first, last;
    uint16_t place;
    bool is_ordered; /* By code point. Otherwise the order within it is not known. */
} ranges[] = {
    {0x05D0, 0x05EA, 0x05D0, false},   {0x0627, 0x063A, 0x0627, false},
    {0x0641, 0x064A, 0x0627, false},   {0x0905, 0x0939, 0x0905, false},
    {0x0E01, 0x0E2E, 0x0E01, true},    {0x1100, 0x1112, 0x1100, true},
    {0x1161, 0x1175, 0x1100, true},    {0x11A8, 0x11C2, 0x1100, true},
    {0x2600, 0x2757, 0x2600, false},   {0x3041, 0x3096, 0x3041, false},
    {0x30A1, 0x30FA, 0x3041, false},   {0x4E00, 0x9FFF, 0x4E00, false},
    {0x1F300, 0x1F64F, 0x2600, false}, {0x1F680, 0x1F6C5, 0x2600, false},
    {0x1F90C, 0x1F9FF, 0x2600, false},
};

/* Combining accents in order, and after them the secondary weights that `variants` call for. */
static const uint16_t accents[] =
    u"\u0332\u0313\u0314\u0301\u0300\u0306\u0302\u030C\u030A\u0308\u030B\u0303\u0307\u0338\u0327"
    u"\u0328\u0304\u0335\u0309\u030F\u0311\u031B\u0323\u0324\u0325\u0326\u032D\u032E\u0330\u0331"
    u"\uE000\uE001\uE002\uE003";

enum { COMMON = 1, COMPATIBLE = 3, RAISED = 20, FINAL = 25, UNBROKEN = 27 };
enum { UPPER_STEP = 6 }; /* What upper case adds to a tertiary weight. */

/* Characters that sort as others do, but for an accent or their form. */
static const struct variant {
    uint16_t point;
    uint16_t spelling[3];
    uint8_t tertiary;
} variants[] = {
    {u'ø', u"o\u0338", COMMON},
    {u'ł', u"l\u0335", COMMON},
    {u'đ', u"d\u0335", COMMON},
    {u'ħ', u"h\u0335", COMMON},
    {u'ð', u"d\uE000", COMPATIBLE},
    {u'ґ', u"г\uE000", COMPATIBLE},
    {u'æ', u"a\uE000e", COMPATIBLE},
    {u'œ', u"o\uE000e", COMPATIBLE},
    {u'ß', u"s\uE000s", COMPATIBLE},
    {u'‘', u"'\uE000", COMPATIBLE},
    {u'’', u"'\uE001", COMPATIBLE},
    {u'‚', u"'\uE002", COMPATIBLE},
    {u'“', u"\"\uE000", COMPATIBLE},
    {u'”', u"\"\uE001", COMPATIBLE},
    {u'„', u"\"\uE002", COMPATIBLE},
    {u'…', u"...", COMPATIBLE},
    {u'ĳ', u"ij", COMPATIBLE},
    {u'ﬁ', u"fi", COMPATIBLE},
    {u'ﬂ', u"fl", COMPATIBLE},
    {u'µ', u"μ", COMPATIBLE},
    {u'ς', u"σ", FINAL},
    {u'ª', u"a", RAISED},
    {u'º', u"o", RAISED},
    {u'¹', u"1", RAISED},
    {u'²', u"2", RAISED},
    {u'³', u"3", RAISED},
    {u'™', u"TM", RAISED},
    {0x00A0, u" ", UNBROKEN},
    {0x202F, u" ", UNBROKEN},
    {0x2011, u"‐", UNBROKEN},
};

/* A primary weight is a place in `order`, above the code point of a character in a range. */
enum {
    POINT_BITS = 21,
    POINT_MASK = (1 << POINT_BITS) - 1,
    UNKNOWN = 0x3FF,
    UNORDERED = 1U << 31U
};
enum { MAX_NUMBER_DIGITS = 254 };

struct element {
    uint32_t primary; /* 0 for an accent. */
    uint8_t secondary;
    uint8_t tertiary;
    bool is_upper;
};

struct cursor {
    const struct collation *collation;
    struct qjs_text text;
    uint32_t *points; /* The text decomposed, unless it is ASCII. */
    uint32_t at;
    uint32_t number_end;
    bool follows_ignored; /* The accents of ignored punctuation go with it. */
    uint32_t unknown;     /* The last such character that it met, or 0. */
    struct element queue[3];
    int queued, taken;
};

enum level { PRIMARY, SECONDARY, CASE, TERTIARY };

/* From 1, or 0 if it is not there. */
static uint32_t index_in(const uint16_t *list, uint32_t point)
{
    for (uint32_t i = 0; list[i] != 0; i++) {
        if (list[i] == point) return i + 1;
    }
    return 0;
}

static uint32_t place_of(uint32_t point)
{
    static uint8_t ascii_places[0x80];
    if (point >= 0x80) return index_in(order, point);
    if (ascii_places[point] == 0) ascii_places[point] = (uint8_t)index_in(order, point);
    return ascii_places[point];
}

static uint32_t point_at(const struct cursor *cursor, uint32_t index)
{
    if (index >= cursor->text.length) return 0;
    return cursor->points ? cursor->points[index] : ((const uint8_t *)cursor->text.units)[index];
}

static uint32_t lowercase(uint32_t point)
{
    if (point < 0x80) return is_ascii_letter((int)point) ? point | 0x20U : point;
    uint32_t lowered[LRE_CC_RES_LEN_MAX];
    /* ϴ becomes θ too, but is a variant of its capital. */
    return point != u'ϴ' && lre_case_conv(lowered, point, 1) == 1 ? lowered[0] : point;
}

static bool is_ignorable(uint32_t point)
{
    return (point < 0xA0 && (point < ' ' || point > '~') && place_of(point) == 0) ||
           point == 0xAD || (point >= 0x200B && point <= 0x200F) || point == 0xFE0F ||
           point == 0xFEFF;
}

static void add_unknown(struct cursor *cursor, uint32_t point)
{
    cursor->unknown = point;
    cursor->queue[cursor->queued++] =
        (struct element){UNKNOWN << POINT_BITS | point, COMMON, COMMON};
}

/* False if it is not known. */
static bool add_element(struct cursor *cursor, uint32_t point, int tertiary, bool is_upper)
{
    struct element element = {0, COMMON, (uint8_t)tertiary, is_upper};
    for (size_t i = 0; point >= ranges[0].first && i < countof(ranges); i++) {
        if (point < ranges[i].first || point > ranges[i].last) continue;
        element.primary = place_of(ranges[i].place) << POINT_BITS | point;
        if (!ranges[i].is_ordered) element.primary |= UNORDERED;
    }
    if (element.primary == 0) element.primary = place_of(point) << POINT_BITS;
    if (element.primary == 0) {
        element.secondary += index_in(accents, point);
        if (element.secondary == COMMON) return false;
        element.is_upper = false;
    } else {
        cursor->follows_ignored =
            cursor->collation->ignores_punctuation && element.primary < place_of('`') << POINT_BITS;
    }
    if (element.is_upper) element.tertiary += UPPER_STEP;
    if (!cursor->follows_ignored) cursor->queue[cursor->queued++] = element;
    return true;
}

/* A number sorts by its count of digits, after any zeros, and then by the digits. */
static void begin_number(struct cursor *cursor)
{
    uint32_t end = cursor->at;
    while (is_ascii_digit((int)point_at(cursor, end))) end++;
    while (cursor->at + 1 < end && point_at(cursor, cursor->at) == '0') cursor->at++;
    cursor->number_end = end;
    if (end - cursor->at > MAX_NUMBER_DIGITS) {
        add_unknown(cursor, '0');
        return;
    }
    /* Numbers come before other digits, such as raised ones. */
    uint32_t primary = (place_of('0') << POINT_BITS) - 1 - MAX_NUMBER_DIGITS + (end - cursor->at);
    cursor->follows_ignored = false;
    cursor->queue[cursor->queued++] = (struct element){primary, COMMON, COMMON};
}

static void read_character(struct cursor *cursor)
{
    uint32_t point = point_at(cursor, cursor->at);
    if (cursor->collation->is_numeric && cursor->at >= cursor->number_end &&
        is_ascii_digit((int)point)) {
        begin_number(cursor);
        return;
    }
    cursor->at++;
    if (is_ignorable(point)) return;
    uint32_t lower = lowercase(point);
    uint32_t next = point_at(cursor, cursor->at);
    if (lower == u'и' && next == 0x0306) {
        cursor->at++;
        add_element(cursor, u'й', COMMON, lower != point);
        return;
    }
    /* Catalan's l· is one letter, and a breve may join an и across another accent. */
    bool is_joined =
        (lower == 'l' && next == u'·') || (lower == u'и' && index_in(accents, next) > 0);
    bool is_private = point >= 0xE000 && point <= 0xF8FF;
    for (size_t i = 0; point >= 0x80 && i < countof(variants); i++) {
        if (variants[i].point != lower) continue;
        const uint16_t *spelling = variants[i].spelling;
        for (int k = 0; k < 3 && spelling[k] != 0; k++) {
            uint32_t letter = lowercase(spelling[k]);
            add_element(cursor, letter, variants[i].tertiary,
                        lower != point || letter != spelling[k]);
        }
        return;
    }
    if (is_joined || is_private || !add_element(cursor, lower, COMMON, lower != point))
        add_unknown(cursor, is_joined ? next : point);
}

/* 0 at the end. */
static uint32_t next_weight(struct cursor *cursor, enum level level)
{
    for (;;) {
        if (cursor->taken == cursor->queued) {
            if (cursor->at == cursor->text.length) return 0;
            cursor->taken = cursor->queued = 0;
            read_character(cursor);
            continue;
        }
        struct element element = cursor->queue[cursor->taken++];
        if (level == SECONDARY) return element.secondary;
        if (level != TERTIARY && element.primary == 0) continue;
        if (level == PRIMARY) return element.primary;
        int case_order = cursor->collation->case_order;
        uint32_t by_case = element.is_upper == (case_order == UPPER_FIRST) ? 1 : 2;
        if (level == CASE) return by_case;
        return element.tertiary + (case_order == NEITHER_FIRST ? 0 : by_case << 8U);
    }
}

static bool open_cursor(JSContext *ctx, struct cursor *cursor, JSValueConst string)
{
    struct qjs_text text = cursor->text = qjs_text_of(string);
    uint32_t ascii = 0;
    while (!text.wide && ascii < text.length && ((const uint8_t *)text.units)[ascii] < 0x80)
        ascii++;
    if (!text.wide && ascii == text.length) return true;
    int length = qjs_decompose(ctx, string, &cursor->points);
    cursor->text.length = (uint32_t)length;
    return length >= 0;
}

static JSValue refuse_character(JSContext *ctx, uint32_t point)
{
    return refuse(ctx,
                  "the place of U+%04X in the alphabet" NOT_AVAILABLE "in place of "
                  "localeCompare or Intl.Collator, compare such text with < and >",
                  point);
}

static JSValue compare_texts(JSContext *ctx, const struct cursor *left, const struct cursor *right)
{
    int sensitivity = left->collation->sensitivity;
    for (enum level level = PRIMARY; level <= TERTIARY; level++) {
        if (level == SECONDARY ? sensitivity != SENSE_ACCENT && sensitivity != SENSE_VARIANT
                               : level != PRIMARY && sensitivity != (int)level) {
            continue;
        }
        struct cursor a = *left;
        struct cursor b = *right;
        uint32_t x = 0;
        uint32_t y = 0;
        do {
            x = next_weight(&a, level);
            y = next_weight(&b, level);
        } while (x == y && x != 0);
        if (x >> POINT_BITS == UNKNOWN) return refuse_character(ctx, x & POINT_MASK);
        if (y >> POINT_BITS == UNKNOWN) return refuse_character(ctx, y & POINT_MASK);
        if ((x & UNORDERED) != 0 && x >> POINT_BITS == y >> POINT_BITS)
            return refuse_character(ctx, x & POINT_MASK);
        /* One that both have may be an accent, a digit or nothing at all. */
        bool is_in_doubt = left->collation->is_numeric || (x == y && sensitivity != SENSE_BASE);
        if (a.unknown != 0 && is_in_doubt) return refuse_character(ctx, a.unknown);
        if (x != y) return JS_NewInt32(ctx, (x & ~UNORDERED) < (y & ~UNORDERED) ? -1 : 1);
    }
    return JS_NewInt32(ctx, 0);
}

JSValue collation_compare(JSContext *ctx, const struct collation *collation, JSValueConst a,
                          JSValueConst b)
{
    if (JS_StrictEq(ctx, a, b)) return JS_NewInt32(ctx, 0);
    struct cursor left = {collation};
    struct cursor right = {collation};
    bool is_open = open_cursor(ctx, &left, a) && open_cursor(ctx, &right, b);
    JSValue result = is_open ? compare_texts(ctx, &left, &right) : JS_EXCEPTION;
    js_free(ctx, left.points);
    js_free(ctx, right.points);
    return result;
}
