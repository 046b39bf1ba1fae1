#include "store/row.h"

#include "base/checksum.h"
#include "base/text.h"

enum {
    ROW_BYTES = 128 << 10,
    ROW_OVERHEAD = 64, /* SQLite's limit is on the whole row. */
};

struct slice row_body(struct slice text, uint64_t value_limit)
{
    size_t most = (size_t)MIN_OF(ROW_BYTES, value_limit - ROW_OVERHEAD);
    struct slice body = text_head(text, most);
    /* Bytes that were damaged before they had a checksum may hold no character to cut at. */
    if (body.len == 0) body.len = most;
    return body;
}

uint64_t row_checksum(const struct row_label *label, struct slice body)
{
    const uint64_t place[] = {label->key, label->tag, label->previous};
    return checksum_of((struct slice){(const char *)place, sizeof place}, body);
}

bool row_read_label(struct slice cell, struct row_label *out)
{
    return slice_to_number(slice_split(&cell, ' '), &out->key) &&
           slice_to_number(slice_split(&cell, ' '), &out->tag) && out->tag < TAG_END &&
           slice_to_number(slice_split(&cell, ' '), &out->previous) &&
           slice_to_number(cell, &out->checksum);
}
