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

bool record_kind_named(struct slice name, enum record_kind *out)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_equals(name, (struct slice){kinds[i].name, kinds[i].name_length})) {
            *out = (enum record_kind)i;
            return true;
        }
    }
    return false;
}
