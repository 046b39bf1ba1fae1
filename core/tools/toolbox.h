/* toolbox.h: a driver, and what its tools keep beside it. */
#ifndef CAIRN_TOOLS_TOOLBOX_H
#define CAIRN_TOOLS_TOOLBOX_H

#include "tools/code.h"
#include "turn/driver.h"

struct toolbox {
    struct driver driver;
    struct code code;
    struct pointer_map call_runs; /* By their struct call. */
};

/* Every driver comes from tools_new_driver. */
static inline struct toolbox *toolbox_of(const struct driver *driver)
{
    return CONTAINER_OF(driver, struct toolbox, driver);
}

static inline struct code *code_of(const struct driver *driver)
{
    return &toolbox_of(driver)->code;
}

#endif
