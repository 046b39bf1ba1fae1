#include "mcp/catalog.h"

#include <stdio.h>

#include "base/text.h"
#include "mcp/transport.h"
#include "model/config/schema.h"

/* The first three are within what the core takes, also from a hand. */
enum { NAME_BYTES = 64, MOST_TOOLS = 4000, SCHEMA_DEPTH = 64, MARK_BYTES = 9 };

/* A name that had to change ends in a hash of the original, so it cannot become another tool's. */
static struct slice make_name(struct arena *arena, struct slice prefix, struct slice own)
{
    size_t room = NAME_BYTES - prefix.len - 2;
    if (slice_equals(mcp_plain_name(arena, own, room), own)) return JOIN(arena, prefix, "__", own);
    char mark[MARK_BYTES + 1];
    snprintf(mark, sizeof mark, "_%08x", (unsigned)(slice_hash(own) & UINT32_MAX));
    return JOIN(arena, prefix, "__", mcp_plain_name(arena, own, room - MARK_BYTES), mark);
}

const struct mcp_tool *mcp_catalog_find(const struct mcp_catalog *catalog, struct slice name)
{
    for (size_t i = 0; catalog != NULL && i < catalog->count; i++) {
        if (slice_equals(catalog->tools[i].name, name)) return &catalog->tools[i];
    }
    return NULL;
}

/* Why the tool cannot be offered, or NULL. */
static const char *find_fault(struct mcp_catalog *catalog, const struct mcp_tool *tool)
{
    yyjson_val *schema = json_get(tool->listed, "inputSchema");
    struct buffer headers = buffer_in(&catalog->arena);
    if (json_get_string(tool->listed, "name").len == 0) return "it has no name";
    if (mcp_catalog_find(catalog, tool->name) != NULL) return "another has its name";
    if (json_present(schema) && (!yyjson_is_obj(schema) || !schema_admits_objects(schema)))
        return "its input is not an object";
    if (json_present(schema) && !json_nests_within(&catalog->arena, schema, SCHEMA_DEPTH))
        return "its schema nests too deeply";
    bool sends_headers = tool->server->is_stateless && tool->server->transport == &mcp_http;
    if (sends_headers && !mcp_put_call_headers(&headers, tool->listed, NULL))
        return "its `x-mcp-header` is not valid";
    return NULL;
}

static void add_tools(struct mcp_catalog *catalog, struct mcp_server *server)
{
    struct arena *arena = &catalog->arena;
    yyjson_val *list = json_parse(arena, JOIN(arena, "[", buffer_slice(&server->tools), "]"));
    if (catalog->count + yyjson_arr_size(list) > MOST_TOOLS) {
        struct slice what = JOIN(arena, "is left out: there would be over ", MOST_TOOLS, " tools");
        PUT(&catalog->left_out, mcp_server_describe(server, arena, what), "\n");
        return;
    }
    JSON_EACH (listed, list) {
        /* It can only be run as a task, which is a capability that cairn does not declare. */
        if (json_get_is(json_get(listed, "execution"), "taskSupport", "required")) continue;
        struct slice own = json_get_string(listed, "name");
        struct mcp_tool tool = {make_name(arena, server->settings.prefix, own), server, listed};
        const char *fault = find_fault(catalog, &tool);
        if (fault == NULL) {
            catalog->tools[catalog->count++] = tool;
            continue;
        }
        struct slice what = JOIN(arena, "has a tool ", quoted(text_head(own, NAME_BYTES)),
                                 " that is left out: ", fault);
        PUT(&catalog->left_out, mcp_server_describe(server, arena, what), "\n");
    }
}

void mcp_catalog_gather(struct mcp_catalog *catalog, struct mcp_server *servers, size_t count)
{
    arena_reset(&catalog->arena);
    catalog->tools = ARENA_ARRAY(&catalog->arena, struct mcp_tool, MOST_TOOLS);
    catalog->count = 0;
    catalog->left_out = buffer_in(&catalog->arena);
    for (size_t i = 0; i < count; i++) add_tools(catalog, &servers[i]);
}

void mcp_put_tool(struct buffer *out, const struct mcp_tool *tool, bool asks)
{
    /* The server's word is taken only for the order of calls, never for approval or a replay. */
    bool only_reads = json_get_true(json_get(tool->listed, "annotations"), "readOnlyHint");
    buffer_comma(out);
    PUT(out, "{\"name\":\"", tool->name,
        "\",\"description\":", quoted(json_get_string(tool->listed, "description")),
        ",\"parameters\":", json_get(tool->listed, "inputSchema"),
        ",\"serial\":", (bool)!only_reads, ",\"approval\":", asks, "}");
}
