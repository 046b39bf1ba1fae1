/* piece.h: the arguments of PUT and JOIN, packed so that each is one call.
 *
 * V8 keeps a counter for every call site in every instance, and runs most of the module
 * unoptimised. One call to a loop that it does optimise is smaller and faster than a call a piece.
 */
#ifndef CAIRN_BASE_PIECE_H
#define CAIRN_BASE_PIECE_H

#include "base/slice.h"

struct yyjson_val;

/* clang-format off */
struct quoted { struct slice text; };
struct escaped { struct slice text; };
struct lent { struct slice bytes; };

ALWAYS_INLINE struct quoted quoted(struct slice text) { return (struct quoted){text}; }
ALWAYS_INLINE struct escaped escaped(struct slice text) { return (struct escaped){text}; }
ALWAYS_INLINE struct lent lent(struct slice bytes) { return (struct lent){bytes}; }

enum piece_kind { PIECE_BYTES = 1, PIECE_QUOTED, PIECE_ESCAPED, PIECE_LENT, PIECE_NUMBER, PIECE_JSON };
enum { PIECE_KIND_BITS = 3 };

union piece {
    struct slice bytes;
    uint64_t number;
    struct yyjson_val *json;
};

ALWAYS_INLINE union piece piece_of_slice(struct slice x) { return (union piece){x}; }
ALWAYS_INLINE union piece piece_of_string(const char *x) { return (union piece){{x, strlen(x)}}; }
ALWAYS_INLINE union piece piece_of_bool(bool x) { return piece_of_string(x ? "true" : "false"); }
ALWAYS_INLINE union piece piece_of_quoted(struct quoted x) { return (union piece){x.text}; }
ALWAYS_INLINE union piece piece_of_escaped(struct escaped x) { return (union piece){x.text}; }
ALWAYS_INLINE union piece piece_of_lent(struct lent x) { return (union piece){x.bytes}; }
ALWAYS_INLINE union piece piece_of_number(uint64_t x) { return (union piece){.number = x}; }
ALWAYS_INLINE union piece piece_of_json(struct yyjson_val *x) { return (union piece){.json = x}; }

#define PIECE(x, place) _Generic((x),                                                          \
    char *: piece_of_string, const char *: piece_of_string, struct slice: piece_of_slice,      \
    bool: piece_of_bool, struct quoted: piece_of_quoted, struct escaped: piece_of_escaped,     \
    struct lent: piece_of_lent, struct yyjson_val *: piece_of_json,                            \
    int: piece_of_number, unsigned: piece_of_number, unsigned long: piece_of_number,           \
    unsigned long long: piece_of_number)(x),

#define PIECE_KIND(x, place) | (uint64_t)_Generic((x),                                         \
    char *: PIECE_BYTES, const char *: PIECE_BYTES, struct slice: PIECE_BYTES,                 \
    bool: PIECE_BYTES, struct quoted: PIECE_QUOTED, struct escaped: PIECE_ESCAPED,             \
    struct lent: PIECE_LENT, struct yyjson_val *: PIECE_JSON,                                  \
    default: PIECE_NUMBER) << (place) * PIECE_KIND_BITS

#define EACH_1(f, n, x) f(x, n)
#define EACH_2(f, n, x, ...) f(x, n) EACH_1(f, (n) + 1, __VA_ARGS__)
#define EACH_3(f, n, x, ...) f(x, n) EACH_2(f, (n) + 1, __VA_ARGS__)
#define EACH_4(f, n, x, ...) f(x, n) EACH_3(f, (n) + 1, __VA_ARGS__)
#define EACH_5(f, n, x, ...) f(x, n) EACH_4(f, (n) + 1, __VA_ARGS__)
#define EACH_6(f, n, x, ...) f(x, n) EACH_5(f, (n) + 1, __VA_ARGS__)
#define EACH_7(f, n, x, ...) f(x, n) EACH_6(f, (n) + 1, __VA_ARGS__)
#define EACH_8(f, n, x, ...) f(x, n) EACH_7(f, (n) + 1, __VA_ARGS__)
#define EACH_9(f, n, x, ...) f(x, n) EACH_8(f, (n) + 1, __VA_ARGS__)
#define EACH_10(f, n, x, ...) f(x, n) EACH_9(f, (n) + 1, __VA_ARGS__)
#define EACH_11(f, n, x, ...) f(x, n) EACH_10(f, (n) + 1, __VA_ARGS__)
#define EACH_12(f, n, x, ...) f(x, n) EACH_11(f, (n) + 1, __VA_ARGS__)
#define EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, l, chosen, ...) chosen
#define EACH(f, ...)                                                                           \
    EACH_PICK(__VA_ARGS__, EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5,  \
              EACH_4, EACH_3, EACH_2, EACH_1, )(f, 0, __VA_ARGS__)

/* Two arguments: the kinds, from the lowest bits up, and the array of pieces. */
#define PIECES(...) \
    (0 EACH(PIECE_KIND, __VA_ARGS__)), (const union piece[]){EACH(PIECE, __VA_ARGS__)}
/* clang-format on */

#endif
