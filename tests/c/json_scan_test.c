/* json_scan beside the parser, on seeded mutations of one document. */
#include "base/json_scan.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"

enum { ROUNDS = 100000 };

static const char seed[] =
    "{\"a\":[0,-1.5e+3,true,false,null,{},[[]]],\"\\u00e9\\n\":\"石 \\u0000\\\\\"}";
static const char alphabet[] = "{}[]:,\"\\0123456789.-+eEdtruanl \n\xC3\xA9\xED\xFF";

static void out_of_memory(struct heap *heap, const char *message)
{
    (void)heap, (void)message;
    abort();
}

static uint32_t roll(uint32_t sides)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % sides;
}

static struct slice mutated(struct arena *arena)
{
    struct slice text = slice_of(seed);
    for (uint32_t edits = 1 + roll(3); edits > 0; edits--) {
        size_t at = roll((uint32_t)text.len);
        struct slice added = {alphabet + roll(sizeof alphabet - 1), roll(2)};
        text = JOIN(arena, ((struct slice){text.ptr, at}), added, slice_from(text, at + roll(2)));
    }
    return text;
}

static bool agrees(struct arena *arena, struct slice text, size_t depth)
{
    yyjson_val *value = json_parse(arena, text);
    /* Most of what the parser takes and would write again unchanged, the scan takes too. */
    if (depth == 0) return value == NULL || !slice_equals(JOIN(arena, value), text);
    return value != NULL && text_repaired(arena, text).ptr == text.ptr && !text_has_control(text) &&
           json_nests_within(arena, value, depth) && !json_nests_within(arena, value, depth - 1);
}

int main(void)
{
    struct heap heap = {.escape = out_of_memory};
    struct arena arena = {.heap = &heap};
    size_t taken = 0;
    for (size_t round = 0; round < ROUNDS; round++, arena_free(&arena)) {
        struct slice text = mutated(&arena);
        size_t depth = json_scan(text);
        taken += depth > 0;
        if (agrees(&arena, text, depth)) continue;
        fprintf(stderr, "depth %zu for %.*s\n", depth, (int)text.len, text.ptr);
        return EXIT_FAILURE;
    }
    return taken > ROUNDS / 20 && taken < ROUNDS / 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
