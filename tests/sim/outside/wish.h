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
    bool resumes, takes_over;
    struct node *node; /* The process to ask first. */

    /* For `granted`. */
    struct slice id;
    uint64_t cursor;
    struct slice text;
    const struct entry *newest; /* Of the book, when the command was sent. */
    uint64_t sent_at;
    uint64_t began_at; /* For the first of several pages. */
};

void wish_for(uint64_t delay_ms, struct wish wish);

#endif
