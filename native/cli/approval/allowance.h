/* allowance.h: the calls that need no question, by a rule or by an earlier answer. */
#ifndef CAIRN_CLI_APPROVAL_ALLOWANCE_H
#define CAIRN_CLI_APPROVAL_ALLOWANCE_H

#include "cli/program.h"

/* What the answer "always" would cover. All zero if a person has to see each such call. */
struct allowance {
    const char *label;        /* For the question, such as "this command". */
    const char *confirmation; /* The same, in full. */
    struct slice key;         /* Equal for the calls that one answer covers until the exit. */
    struct slice rule;        /* If there is one, the answer saves it instead. */
    bool is_ruled;            /* A rule covers the call already. */
    bool is_ordinary_change;  /* So does allowance_for_every_file. */
    struct allowance *next;
};

/* `call` is {tool, input}. The result lasts as long as `scratch`. */
struct allowance allowance_for(struct program *program, yyjson_val *call);

/* Changes to all files of the workspace but those of git, of cairn and with secrets. */
struct allowance allowance_for_every_file(void);

bool allowance_is_given(const struct program *program, struct allowance allowance);

/* Remembers or saves it, and says so. */
void allowance_give(struct program *program, struct allowance allowance);

#endif
