#include "cli/settings/servers.h"

#include "tools/serve.h"

enum { PATIENCE_MS = 3000, RELISTING_MS = 2000, CLOSING_MS = 1500 };

/* Whether `name` is `whole`, or that of a tool of the server `whole`. */
static bool is_under(struct slice name, struct slice whole)
{
    struct slice rest = slice_from(name, whole.len);
    return slice_equals((struct slice){name.ptr, name.len - rest.len}, whole) &&
           (rest.len == 0 || slice_starts_with(rest, "__"));
}

/* `name` is that of a tool of the server with `prefix`, or is empty for any of them. */
static bool is_wanted(const char *wanted, struct slice prefix, struct slice name)
{
    for (struct slice rest = slice_of(wanted != NULL ? wanted : ""); rest.len > 0;) {
        struct slice item = trim_space(slice_split(&rest, ','));
        if (name.len == 0 ? is_under(item, prefix)
                          : slice_equals(item, prefix) || slice_equals(item, name))
            return true;
    }
    return wanted == NULL;
}

/* A server that is not wanted is read too, since its tokens must stay out of commands. */
static void read_settings(struct servers *servers, const char *wanted)
{
    struct program *program = servers->program;
    struct arena *arena = &program->arena;
    struct mcp_reader reader = {arena, program->config.folder, program->workspace.root,
                                buffer_in(arena)};
    struct buffer prefixes = buffer_in(arena);
    JSON_EACH_MEMBER (key, program->config.servers) {
        struct mcp_settings settings = mcp_settings_read(&reader, key);
        if (reader.blamed != NULL) config_refuse(program, reader.blamed, reader.mistake);
        if (slice_is_among(settings.prefix, c_string(arena, buffer_slice(&prefixes))))
            CONFIG_REFUSE(program, key, "another server's tools are already called ",
                          settings.prefix);
        PUT(&prefixes, settings.prefix, " ");
        if (!secrets_have_room(buffer_slice(&reader.secrets)))
            CONFIG_REFUSE(program, key, "the servers have more keys than cairn can keep secret");
        if (settings.is_disabled || !is_wanted(wanted, settings.prefix, NO_SLICE)) continue;
        if (reader.unset.len == 0) {
            mcp_server_init(&servers->items[servers->count++], &servers->home, &settings);
            continue;
        }
        struct slice note =
            JOIN(arena, "going on without the MCP server ", key, ": ", reader.unset, " is not set");
        program_say(program, json_file_blame(&program->config.json, arena, key, note));
    }
    servers->secrets = buffer_slice(&reader.secrets);
    for (struct slice rest = slice_of(wanted != NULL ? wanted : ""); rest.len > 0;) {
        struct slice item = trim_space(slice_split(&rest, ','));
        bool is_known = !slice_starts_with(item, MCP_PREFIX);
        for (struct slice all = buffer_slice(&prefixes); all.len > 0;)
            is_known |= is_under(item, slice_split(&all, ' '));
        if (!is_known) FAIL(program, EXIT_USAGE, "the settings have no MCP server for ", item);
    }
}

static const struct mcp_server *first_unsettled(const struct servers *servers)
{
    for (const struct mcp_server *each = servers->items; each < servers->items + servers->count;
         each++) {
        if (each->state != MCP_READY && each->state != MCP_STOPPED) return each;
    }
    return NULL;
}

static void ring(uv_timer_t *timer)
{
    *(bool *)timer->data = true;
}

/* Steps the reactor until `is_over` or the time is up. */
static void wait_for(struct servers *servers, bool (*is_over)(const struct servers *servers),
                     uint64_t milliseconds)
{
    bool is_late = false;
    uv_timer_t *timer = reactor_timer(servers->home.reactor, &is_late);
    timer_start(timer, ring, milliseconds);
    while (!is_late && !is_over(servers)) reactor_step(servers->home.reactor);
    reactor_discard(timer);
}

static bool have_settled(const struct servers *servers)
{
    const struct program *program = servers->program;
    return first_unsettled(servers) == NULL || program->interrupted || program->stopped_by != 0;
}

static bool have_ended(const struct servers *servers)
{
    return servers->home.open_links == 0;
}

void servers_set_secrets(struct program *program)
{
    struct slice own = program->host.service.secrets;
    const struct servers *servers = program->servers;
    program->workspace.secrets =
        servers != NULL ? JOIN(&program->arena, servers->secrets, own) : own;
}

void servers_start(struct program *program, const char *wanted)
{
    size_t count = yyjson_obj_size(program->config.servers);
    bool names_one = wanted != NULL && strstr(wanted, MCP_PREFIX) != NULL;
    if (program->servers != NULL || (count == 0 && !names_one)) return;
    struct servers *servers = program->servers = ARENA_NEW(&program->arena, struct servers);
    *servers = (struct servers){program,
                                {&program->reactor, &program->workspace},
                                .items = ARENA_ARRAY(&program->arena, struct mcp_server, count + 1),
                                .catalog.arena.heap = &program->reactor.heap};
    read_settings(servers, wanted);
    servers_set_secrets(program);
    for (size_t i = 0; i < servers->count; i++) mcp_server_start(&servers->items[i]);
    wait_for(servers, have_settled, PATIENCE_MS);
    if (!have_settled(servers)) {
        SAY(program, "waiting for the MCP server ",
            quoted(first_unsettled(servers)->settings.name));
        wait_for(servers, have_settled, UINT32_MAX); /* M3 */
    }
    for (const struct mcp_server *each = servers->items; each < servers->items + servers->count;
         each++) {
        if (each->state != MCP_STOPPED) continue;
        SAY(program, "going on without its tools: ",
            mcp_server_describe(each, &program->scratch, buffer_slice(&each->trouble)));
    }
    mcp_catalog_gather(&servers->catalog, servers->items, servers->count);
    for (struct slice rest = buffer_slice(&servers->catalog.left_out); rest.len > 0;)
        program_say(program, slice_split(&rest, '\n'));
    for (struct slice rest = slice_of(names_one ? wanted : ""); rest.len > 0;) {
        struct slice item = trim_space(slice_split(&rest, ','));
        bool is_tool = slice_contains(slice_from(item, strlen(MCP_PREFIX)), "__");
        if (is_tool && mcp_catalog_find(&servers->catalog, item) == NULL)
            SAY(program, "going on without ", item, ", which no server offers");
    }
}

void servers_put_tools(struct program *program, struct buffer *out, const char *wanted, bool ask)
{
    const struct mcp_catalog *catalog =
        program->servers != NULL ? &program->servers->catalog : NULL;
    for (size_t i = 0; catalog != NULL && i < catalog->count; i++) {
        const struct mcp_tool *tool = &catalog->tools[i];
        if (is_wanted(wanted, tool->server->settings.prefix, tool->name))
            mcp_put_tool(out, tool, ask);
    }
}

static uint64_t hash_tools(struct program *program)
{
    struct buffer tools = buffer_in(&program->scratch);
    servers_put_tools(program, &tools, NULL, false);
    return slice_hash(buffer_slice(&tools));
}

bool servers_refresh(struct program *program)
{
    struct servers *servers = program->servers;
    if (servers == NULL) return false;
    bool has_asked = false;
    for (struct mcp_server *each = servers->items; each < servers->items + servers->count; each++) {
        if (each->may_have_changed) has_asked |= mcp_server_relist(each);
    }
    /* A list that comes later counts the next time. */
    if (has_asked) wait_for(servers, have_settled, RELISTING_MS);
    uint64_t before = hash_tools(program);
    mcp_catalog_gather(&servers->catalog, servers->items, servers->count);
    return hash_tools(program) != before;
}

struct served {
    struct job job;
    struct mcp_call call;
    struct arena arena;
    struct slice progress; /* The start of the command that reports it. */
};

static void free_served(struct served *served)
{
    arena_free(&served->arena);
    heap_free(served->arena.heap, served);
}

static void call_done(struct mcp_call *call, enum mcp_outcome outcome, struct slice result)
{
    struct served *served = CONTAINER_OF(call, struct served, call);
    struct host *host = served->job.host;
    host_release(&served->job);
    if (outcome == MCP_UNKNOWN) {
        result = JOIN(
            &served->arena,
            "The call may or may not have taken effect, so check before you repeat it: ", result);
        host_complete(host, served->job.id,
                      JOIN(&served->arena,
                           "{\"error\":{\"kind\":\"unknown\",\"detail\":", quoted(result), "}}"));
    } else {
        (outcome == MCP_COMPLETED ? host_answer : host_refuse)(host, served->job.id, result);
    }
    free_served(served);
}

static void call_progress(struct mcp_call *call, struct slice json)
{
    struct served *served = CONTAINER_OF(call, struct served, call);
    struct arena scratch = {.heap = served->arena.heap};
    host_tell(served->job.host, JOIN(&scratch, served->progress, json, "}}"));
    arena_free(&scratch);
}

static void abort_call(struct job *job)
{
    struct served *served = CONTAINER_OF(job, struct served, job);
    mcp_abort(&served->call);
    free_served(served);
}

void servers_serve(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    struct program *program = context;
    const struct mcp_tool *tool =
        program->servers != NULL
            ? mcp_catalog_find(&program->servers->catalog, json_get_string(request, "name"))
            : NULL;
    if (tool == NULL) {
        workspace_serve(&program->workspace, host, id, request);
        return;
    }
    struct served *served = HEAP_NEW(&host->reactor->heap, struct served);
    *served =
        (struct served){{abort_call}, {call_done, call_progress}, {.heap = &host->reactor->heap}};
    served->progress = JOIN(&served->arena, "{\"progress\":{\"scope\":", quoted(host->scope),
                            ",\"call_id\":", json_get(request, "call_id"), ",\"data\":");
    host_hold(host, &served->job, id);
    program->workspace.reads = host->database;
    mcp_server_call(tool->server, &served->call, tool->listed, request);
}

void servers_close(struct servers *servers)
{
    if (servers == NULL) return;
    for (size_t i = 0; i < servers->count; i++) mcp_server_close(&servers->items[i]);
    wait_for(servers, have_ended, CLOSING_MS);
    arena_free(&servers->catalog.arena);
}
