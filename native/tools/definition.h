/* definition.h: what each workspace tool is called and takes, and the check of its arguments. */
#ifndef CAIRN_TOOLS_DEFINITION_H
#define CAIRN_TOOLS_DEFINITION_H

#include "tools/tool.h"

enum { MOST_PARAMETERS = 5 };

enum parameter_type { TYPE_STRING, TYPE_INTEGER, TYPE_BOOLEAN };

struct parameter {
    const char *name;
    enum parameter_type type;
    bool required;
    const char *description;
    uint64_t least; /* Of an integer. */
};

struct definition {
    const char *name;
    const char *description;
    struct parameter parameters[MOST_PARAMETERS + 1];
    struct tool_check (*check)(const struct tool_call *call);
    /* NULL for bash, which takes time. */
    struct tool_result (*run)(const struct tool_call *call);
};

/* Finds the call's tool. Returns what is wrong with its name or its arguments, or nothing. */
struct slice definition_match(const struct tool_call *call, const struct definition **out);

#endif
