#include "store/row.h"

#include "base/checksum.h"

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
