#include "journal/records/members.h"

/* Each member goes after a comma. */
static void put_member(struct buffer *out, const struct member *member, const void *value)
{
    size_t before = out->len;
    bool is_set = false;
    PUT(out, ",\"", member->key, "\":");
    if (member->type == MEMBER_NUMBER) {
        uint64_t number = *(const uint64_t *)value;
        is_set = number != 0;
        PUT(out, number);
    } else if (member->type == MEMBER_FLAG) {
        is_set = *(const bool *)value;
        PUT(out, is_set);
    } else {
        struct slice text = *(const struct slice *)value;
        is_set = text.len > 0;
        if (member->traits & AS_JSON) {
            PUT(out, text);
        } else {
            PUT(out, quoted(text));
        }
    }
    if (!is_set && (member->traits & IF_SET)) out->len = before;
}

/* Nothing, if it has no members. */
static struct slice close_object(struct buffer *members)
{
    if (members->len == 0) return NO_SLICE;
    members->ptr[0] = '{';
    PUT(members, "}");
    return buffer_slice(members);
}

struct record members_write(struct arena *arena, enum record_kind kind, const void *from,
                            const struct member *members, size_t count)
{
    struct record record = {.kind = kind};
    struct buffer objects[] = {[IN_FIELDS] = buffer_in(arena), [IN_NOTES] = buffer_in(arena)};
    for (const struct member *member = members; member < members + count; member++) {
        const void *value = (const char *)from + member->offset;
        if (member->place == IN_PAYLOAD) {
            record.payload = *(const struct slice *)value;
        } else {
            put_member(&objects[member->place], member, value);
        }
    }
    record.fields = close_object(&objects[IN_FIELDS]);
    record.notes = close_object(&objects[IN_NOTES]);
    return record;
}

static void read_member(struct arena *arena, const struct member *member, yyjson_val *object,
                        void *value)
{
    if (member->type == MEMBER_NUMBER) {
        *(uint64_t *)value = json_get_number(object, member->key);
    } else if (member->type == MEMBER_FLAG) {
        *(bool *)value = json_get_true(object, member->key);
    } else {
        yyjson_val *json = json_get(object, member->key);
        bool is_json = json != NULL && (member->traits & AS_JSON);
        *(struct slice *)value = is_json ? JOIN(arena, json) : json_string(json);
    }
}

void members_read(struct arena *arena, const struct record *record, void *to,
                  const struct member *members, size_t count)
{
    yyjson_val *objects[] = {[IN_FIELDS] = json_parse(arena, record->fields),
                             [IN_NOTES] = json_parse(arena, record->notes)};
    for (const struct member *member = members; member < members + count; member++) {
        void *value = (char *)to + member->offset;
        if (member->place == IN_PAYLOAD) {
            *(struct slice *)value = record->payload;
        } else {
            read_member(arena, member, objects[member->place], value);
        }
    }
}

size_t members_choice(struct slice name, const char *const *names, size_t count, size_t otherwise)
{
    for (size_t i = 0; i < count; i++) {
        if (slice_is(name, names[i])) return i;
    }
    return otherwise;
}
