#include "journal/record.h"

static const struct {
    const char *name;
    const char *payload_field;
    uint8_t name_length;
    uint8_t traits;
} kinds[] = {
#define DESCRIBE_KIND(kind, name, field, traits) {name, field, sizeof(name) - 1, traits},
    RECORD_KINDS(DESCRIBE_KIND)
#undef DESCRIBE_KIND
        [RECORD_UNKNOWN] = {""},
};

const char *record_name(enum record_kind kind)
{
    return kinds[kind].name;
}

const char *record_payload_field(enum record_kind kind)
{
    return kinds[kind].payload_field;
}

bool record_is(enum record_kind kind, enum record_trait trait)
{
    return (kinds[kind].traits & trait) != 0;
}

void record_set_kind(struct record *record, struct slice name, unsigned marks)
{
    size_t i = 0;
    while (i < RECORD_UNKNOWN &&
           !slice_equals(name, (struct slice){kinds[i].name, kinds[i].name_length}))
        i++;
    record->kind = (enum record_kind)i;
    record->name = name;
    record->marks = marks;
}

struct slice record_stored_name(const struct record *record)
{
    if (record->kind == RECORD_UNKNOWN) return record->name;
    return (struct slice){kinds[record->kind].name, kinds[record->kind].name_length};
}

unsigned record_marks(const struct record *record)
{
    return record->kind == RECORD_UNKNOWN ? record->marks
                                          : kinds[record->kind].traits & STORED_TRAITS;
}

struct slice record_why_unreadable(struct arena *arena, const struct record *record)
{
    if (record->kind != RECORD_UNKNOWN || (record->marks & MAY_SKIP)) return NO_SLICE;
    return JOIN(arena, "the session has a record of a later release, ", quoted(record->name),
                ": upgrade cairn to use it");
}
