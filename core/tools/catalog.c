#include "tools/catalog.h"

#include "base/text.h"

enum { VERSION = 1, NAME_BYTES = 64, ID_BYTES = 128, WORKSPACE_BYTES = 4096, SCHEMA_DEPTH = 64 };

static struct slice read_line(struct fields *fields, struct arena *arena, const char *key,
                              size_t longest)
{
    struct slice line = fields_name(fields, key, longest);
    if (text_has_control(line)) fields_refuse(fields, key, slice_of("holds a control character"));
    return arena_keep(arena, line);
}

struct slice catalog_read(struct catalog *catalog, struct arena *scratch, struct slice frame,
                          uint64_t frame_limit)
{
    struct arena *arena = &catalog->offer.arena;
    if (frame.len > frame_limit) {
        return JOIN(scratch, "the catalog is ", frame.len, " bytes, and max_frame_bytes is ",
                    frame_limit);
    }
    yyjson_val *json = json_parse(scratch, frame);
    if (!slice_is(json_get_string(json, "type"), "catalog")) {
        return slice_of("the first frame is not a catalog");
    }
    if (json_get_number(json, "version") != VERSION) {
        return JOIN(scratch, "the catalog is not of version ", VERSION);
    }

    /* Not fields_open, since a later hand may add members. */
    struct fields fields = {.arena = scratch, .object = json, .owner = slice_of("catalog")};
    fields_require(&fields, "runtime_id");
    catalog->runtime_id = read_line(&fields, arena, "runtime_id", ID_BYTES);
    catalog->name = read_line(&fields, arena, "name", NAME_BYTES);
    catalog->workspace = read_line(&fields, arena, "workspace", WORKSPACE_BYTES);
    catalog->instructions =
        arena_keep(arena, fields_name(&fields, "instructions", CATALOG_INSTRUCTIONS_BYTES));
    uint64_t own_limit = fields_number(&fields, "max_frame_bytes", 1, frame_limit);
    catalog->frame_limit = MIN_OF(own_limit, frame_limit);
    uint64_t own_language = fields_number(&fields, "language", 1, 1);
    catalog->language = MIN_OF(own_language, CATALOG_LANGUAGE);
    catalog->offer.limits.nesting = SCHEMA_DEPTH;
    config_read_tools(&catalog->offer, &fields);
    return fields.error;
}
