/* allowance.h: what the answer "always" covers, until the program exits. */
#ifndef CAIRN_CLI_ALLOWANCE_H
#define CAIRN_CLI_ALLOWANCE_H

#include "cli/program.h"

struct allowance {
    const char *label;        /* For the question, such as "this command". */
    const char *confirmation; /* The same, in full. */
    struct slice key;         /* Equal for the calls that one answer covers. */
    struct allowance *next;
};

/* `call` is {tool, input}. The result lasts as long as `scratch`. */
struct allowance allowance_for(struct program *program, yyjson_val *call);

bool allowance_is_given(const struct program *program, struct allowance allowance);

/* Remembers it, and says so. */
void allowance_give(struct program *program, struct allowance allowance);

#endif
