/* row.h: a row of the log: where it stands, and the checksum that covers that and its body. */
#ifndef CAIRN_STORE_ROW_H
#define CAIRN_STORE_ROW_H

#include "base/slice.h"

/* Positions take the low bits of a row's key, and the scope's id the rest. */
#define POSITION_BITS 36
#define POSITION_END (UINT64_C(1) << POSITION_BITS)
#define FIRST_POSITION 1

static inline uint64_t log_key(uint64_t scope_id, uint64_t position)
{
    return (scope_id << POSITION_BITS) + position;
}

enum { TAG_CONTINUES = 1, TAG_NO_CONTEXT = 2, TAG_MORE = 4, TAG_END = 8 };

struct row_label {
    uint64_t key;
    uint64_t tag;
    uint64_t previous; /* The position of the last earlier commit that changes a context, or 0. */
    uint64_t checksum;
};

/* Tells a row from any other that a restored database may have at its key. All zero for none. */
struct row_mark {
    uint64_t key;
    uint64_t checksum;
};

/* What `checksum` should be. */
uint64_t row_checksum(const struct row_label *label, struct slice body);

/* As much of the start of `text` as one row takes, ending between characters. */
struct slice row_body(struct slice text, uint64_t value_limit);

/* False if the cell is no label. */
bool row_read_label(struct slice cell, struct row_label *out);

#endif
