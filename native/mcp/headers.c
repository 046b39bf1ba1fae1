/* The HTTP headers in which revision 2026-07-28 repeats a call's tool and some of its arguments. */
#include "host/digest.h"
#include "mcp/transport.h"

static void put_header(struct buffer *out, struct slice name, struct slice value)
{
    bool is_plain = value.len == trim_space(value).len && !slice_starts_with(value, "=?base64?");
    for (size_t i = 0; i < value.len; i++) is_plain &= value.ptr[i] >= ' ' && value.ptr[i] <= '~';
    if (is_plain) {
        /* That is how libcurl is told to send an empty one. */
        PUT(out, name, value.len > 0 ? ": " : ";", value, "\n");
        return;
    }
    PUT(out, name, ": =?base64?");
    put_base64(out, value);
    PUT(out, "?=\n");
}

struct mirror {
    struct buffer *out;
    struct buffer names; /* Of the headers so far, each with a space after it. */
    bool is_valid;
};

static bool is_new_name(struct mirror *mirror, struct slice name)
{
    const char *text = c_string(mirror->out->arena, name);
    for (struct slice rest = buffer_slice(&mirror->names); rest.len > 0;) {
        if (equals_in_any_case(slice_split(&rest, ' '), text)) return false;
    }
    PUT(&mirror->names, name, " ");
    return true;
}

/* The depth of a schema is bounded before its tool is offered. */
static void put_properties(struct mirror *mirror, yyjson_val *schema, yyjson_val *input)
{
    struct arena *arena = mirror->out->arena;
    JSON_EACH_MEMBER (key, json_get(schema, "properties")) {
        yyjson_val *property = json_member(key);
        yyjson_val *value = yyjson_obj_getn(input, json_string(key).ptr, json_string(key).len);
        put_properties(mirror, property, value);
        if (json_get(property, "x-mcp-header") == NULL) continue;
        struct slice name = json_get_string(property, "x-mcp-header");
        mirror->is_valid &=
            mcp_is_header_name(name) && is_new_name(mirror, name) &&
            slice_is_among(json_get_string(property, "type"), "string integer boolean");
        if (!mirror->is_valid || !json_present(value) || yyjson_is_ctn(value)) continue;
        put_header(mirror->out, JOIN(arena, "Mcp-Param-", name),
                   yyjson_is_str(value) ? json_string(value) : JOIN(arena, value));
    }
}

bool mcp_put_call_headers(struct buffer *out, yyjson_val *tool, yyjson_val *input)
{
    struct mirror mirror = {out, buffer_in(out->arena), true};
    put_header(out, slice_of("Mcp-Name"), json_get_string(tool, "name"));
    put_properties(&mirror, json_get(tool, "inputSchema"), input);
    return mirror.is_valid;
}
