/* tools.h: the tools of the host and of the hand. Each run is checked as it begins. */
#ifndef CAIRN_SIM_OUTSIDE_TOOLS_H
#define CAIRN_SIM_OUTSIDE_TOOLS_H

#include "sim/host/node.h"

struct tool {
    const char *name;
    bool is_safe;
    bool needs_approval;
    bool is_remote;
    bool is_serial;
    bool is_checked;
    bool suspends;       /* Most of its runs do. */
    bool is_unrun;       /* Its calls wait at once, */
    uint64_t timeout_ms; /* for this long, or 0. */
};

struct tool_run {
    struct mark *mark;
    uint64_t duration_ms;
    bool fails;
    struct slice value; /* JSON. A string if it fails. */
    struct effect *effect;
    uint64_t ends_at;
};

const struct tool *tools_find(struct slice name);

/* One that the plan allows. */
const char *tools_pick(void);

/* As a config or a catalog lists them, in any order. */
void tools_put_list(struct buffer *json, bool remote, bool drops_one);

/* A turn's `tools`: some of the host's own, as the inside of a JSON list. */
struct slice tools_pick_some(void);

struct tool_run *tools_run(struct node *node, struct book *book, struct slice call_id,
                           struct slice tool, yyjson_val *input);

void tools_check(struct request *request);
void tools_serve(struct request *request);
void tools_recall(struct request *request);

#endif
