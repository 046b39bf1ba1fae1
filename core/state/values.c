#include "state/values.h"

struct value {
    struct value *next;
    size_t key_len;
    size_t len;
    char member[]; /* `"key":"text"` */
};

static struct value **find(const struct values *values, struct slice key)
{
    struct value **link = (struct value **)&values->first;
    while (*link != NULL && !slice_equals((struct slice){(*link)->member, (*link)->key_len}, key)) {
        link = &(*link)->next;
    }
    return link;
}

static void remove_value(struct heap *heap, struct value **link)
{
    struct value *value = *link;
    *link = value->next;
    heap_free(heap, value);
}

bool values_apply(struct values *values, struct arena *scratch, const struct record *record)
{
    if (record->kind != RECORD_CELL_STORED) return false;
    JSON_EACH_MEMBER (key, json_parse(scratch, record->payload)) {
        struct buffer member = buffer_in(scratch);
        PUT(&member, key);
        size_t key_len = member.len;
        struct value **link = find(values, buffer_slice(&member));
        if (*link != NULL) remove_value(scratch->heap, link);
        if (!yyjson_is_str(json_member(key))) continue;

        PUT(&member, ":", json_member(key));
        struct value *value = heap_alloc(scratch->heap, sizeof *value + member.len);
        *value = (struct value){*link, key_len, member.len};
        memcpy(value->member, member.ptr, member.len);
        *link = value;
    }
    return true;
}

struct slice values_json(const struct values *values, struct arena *arena)
{
    struct buffer out = buffer_in(arena);
    PUT(&out, "{");
    for (const struct value *value = values->first; value != NULL; value = value->next) {
        buffer_comma(&out);
        buffer_put_bytes(&out, value->member, value->len);
    }
    PUT(&out, "}");
    return buffer_slice(&out);
}

struct record values_record(struct slice changes)
{
    return (struct record){.kind = RECORD_CELL_STORED, .payload = changes};
}

bool values_would_fit(const struct values *values, struct arena *scratch, struct slice changes,
                      uint64_t limit)
{
    uint64_t bytes = 0;
    size_t count = 0;
    yyjson_val *changed = json_parse(scratch, changes);
    if (yyjson_obj_size(changed) > MOST_STORED_KEYS) return false;
    for (const struct value *value = values->first; value != NULL; value = value->next) {
        bytes += value->len;
        count++;
    }
    bytes += changes.len;
    JSON_EACH_MEMBER (key, changed) {
        const struct value *old = *find(values, JOIN(scratch, key));
        if (old != NULL) bytes -= MIN_OF(old->len, bytes);
        count = count + yyjson_is_str(json_member(key)) - (old != NULL);
    }
    return bytes <= limit && count <= MOST_STORED_KEYS;
}

void values_clear(struct values *values, struct heap *heap)
{
    while (values->first != NULL) remove_value(heap, &values->first);
}
