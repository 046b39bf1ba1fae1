#include "base/fields.h"

#include "base/text.h"

enum { SHOWN_KEY_BYTES = 80 };

static void fail(struct fields *fields, struct slice error)
{
    if (fields->error.len > 0) return;
    fields->error = JOIN(fields->arena, fields->owner, fields->owner.len > 0 ? ": " : "", error);
}

struct fields fields_open(struct arena *arena, yyjson_val *object, struct slice owner,
                          const char *known)
{
    struct fields fields = {.arena = arena, .object = object, .owner = owner};
    yyjson_val *unknown = json_unknown_key(object, known);
    if (!yyjson_is_obj(object)) {
        fields.error = JOIN(arena, owner, owner.len > 0 ? "" : "the fields", " must be an object");
    } else if (unknown != NULL) {
        fail(&fields, JOIN(arena, "unknown field ",
                           quoted(text_head(json_string(unknown), SHOWN_KEY_BYTES))));
    }
    return fields;
}

void fields_refuse(struct fields *fields, const char *key, struct slice complaint)
{
    fail(fields, fields->subject != NULL ? JOIN(fields->arena, fields->subject, " ", complaint)
                                         : JOIN(fields->arena, "`", key, "` ", complaint));
}

void fields_merge(struct fields *fields, const struct fields *nested)
{
    if (fields->error.len == 0) fields->error = nested->error;
}

yyjson_val *fields_value(const struct fields *fields, const char *key)
{
    yyjson_val *value = json_get(fields->object, key);
    return json_present(value) ? value : NULL;
}

void fields_require(struct fields *fields, const char *key)
{
    if (fields_value(fields, key) == NULL) fields_refuse(fields, key, slice_of("is required"));
}

struct slice fields_text(struct fields *fields, const char *key)
{
    yyjson_val *value = fields_value(fields, key);
    if (value != NULL && !yyjson_is_str(value)) {
        fields_refuse(fields, key, slice_of("must be a string"));
    }
    return json_string(value);
}

struct slice fields_name(struct fields *fields, const char *key, size_t longest)
{
    struct slice name = fields_text(fields, key);
    if (fields_value(fields, key) == NULL || (name.len > 0 && name.len <= longest)) return name;
    fields_refuse(fields, key, JOIN(fields->arena, "must be 1 to ", longest, " bytes long"));
    return NO_SLICE;
}

struct slice fields_id(struct fields *fields, const char *key, size_t longest)
{
    if (!json_was_repaired(fields_value(fields, key))) return fields_name(fields, key, longest);
    fields_refuse(fields, key,
                  slice_of("is not valid text: it must be UTF-8, with no lone surrogate"));
    return NO_SLICE;
}

uint64_t fields_number(struct fields *fields, const char *key, uint64_t least, uint64_t absent)
{
    yyjson_val *value = fields_value(fields, key);
    uint64_t number = 0;
    if (value == NULL) return absent;
    if (json_to_number(value, &number) && number >= least) return number;
    fields_refuse(fields, key, JOIN(fields->arena, "must be a whole number from ", least, " up"));
    return absent;
}

bool fields_flag(struct fields *fields, const char *key, bool absent)
{
    yyjson_val *value = fields_value(fields, key);
    if (yyjson_is_bool(value)) return yyjson_is_true(value);
    if (value != NULL) fields_refuse(fields, key, slice_of("must be true or false"));
    return absent;
}

unsigned fields_choice(struct fields *fields, const char *key, const char *choices)
{
    yyjson_val *value = fields_value(fields, key);
    if (value == NULL) return 0;
    struct buffer complaint = buffer_in(fields->arena);
    struct slice rest = slice_of(choices);
    for (unsigned place = 1; rest.len > 0; place++) {
        struct slice choice = slice_split(&rest, ' ');
        if (slice_equals(choice, json_string(value))) return place;
        PUT(&complaint, place == 1 ? "must be " : rest.len > 0 ? ", " : " or ", quoted(choice));
    }
    fields_refuse(fields, key, buffer_slice(&complaint));
    return 0;
}

yyjson_val *fields_object(struct fields *fields, const char *key, size_t depth)
{
    yyjson_val *value = fields_value(fields, key);
    if (value == NULL) return NULL;
    if (!yyjson_is_obj(value)) {
        fields_refuse(fields, key, slice_of("must be an object"));
    } else if (!json_nests_within(fields->arena, value, depth)) {
        fields_refuse(fields, key, JOIN(fields->arena, "nests more than ", depth, " deep"));
    } else {
        return value;
    }
    return NULL;
}
