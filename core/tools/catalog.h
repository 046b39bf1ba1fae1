/* catalog.h: the first frame from an executor or a hand, which says what it is and offers. */
#ifndef CAIRN_TOOLS_CATALOG_H
#define CAIRN_TOOLS_CATALOG_H

#include "model/config/config.h"

/* The latest version of the cells' language that this core knows. See docs/frames.md. */
enum { CATALOG_LANGUAGE = 2 };

enum { CATALOG_INSTRUCTIONS_BYTES = 64 << 10 };

struct catalog {
    struct slice name; /* Empty if it has none. */
    struct slice runtime_id;
    struct slice workspace;
    struct slice instructions; /* For work there, such as those of a repository. May be empty. */
    uint64_t frame_limit;      /* The smaller of its own and the host's. */
    uint64_t language;         /* The latest that both sides know. */
    struct config offer;       /* Only its tools. Its arena holds the whole catalog. */
};

/* Fills `catalog`, whose arena is set. Returns why `frame` is refused, or nothing. */
struct slice catalog_read(struct catalog *catalog, struct arena *scratch, struct slice frame,
                          uint64_t frame_limit);

#endif
