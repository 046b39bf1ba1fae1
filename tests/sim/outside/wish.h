/* wish.h: a command that a user wants carried out. It goes to any process, an owner or not, and is
 * sent again until one answers it. */
#ifndef CAIRN_SIM_OUTSIDE_WISH_H
#define CAIRN_SIM_OUTSIDE_WISH_H

#include "sim/host/node.h"

struct wish {
    struct book *book;
    struct slice json;
    /* Optional. Checks the answer, and may make another wish. */
    void (*granted)(struct wish *wish, yyjson_val *ok);
    void (*denied)(struct wish *wish); /* Optional. After an error. */
    bool is_given_up;                  /* After one failure, which it is allowed. */
    struct node *node;                 /* The process to ask first. */

    /* For `granted`. */
    struct slice id;
    uint64_t cursor;
    struct slice text;
    const struct entry *newest; /* Of the book, when the command was sent. */
};

void wish_for(uint64_t delay_ms, struct wish wish);

/* `{"<name>": {"scope": ..., <members>}}` */
#define COMMAND(command, book, ...) \
    TEXT("{\"" command "\":{\"scope\":", quoted((book)->name), TEXT(__VA_ARGS__), "}}")

#endif
