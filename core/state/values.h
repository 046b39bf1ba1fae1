/* values.h: what a conversation's cells have stored, as a fold over its `cell.stored` records.
 *
 * In JSON, here and in frames, each key maps to a string of JSON text, or to null for a removal. */
#ifndef CAIRN_STATE_VALUES_H
#define CAIRN_STATE_VALUES_H

#include "journal/record.h"

enum { MOST_STORED_KEYS = 1024 };

/* Start one as all zero. */
struct values {
    struct value *first;
};

/* False, with nothing changed, if the record is of another kind. */
bool values_apply(struct values *values, struct arena *scratch, const struct record *record);

/* The record that makes those changes. */
struct record values_record(struct slice changes);

/* As one object. */
struct slice values_json(const struct values *values, struct arena *arena);

/* Whether there would be at most MOST_STORED_KEYS and `limit` bytes after the changes. */
bool values_would_fit(const struct values *values, struct arena *scratch, struct slice changes,
                      uint64_t limit);

void values_clear(struct values *values, struct heap *heap);

#endif
