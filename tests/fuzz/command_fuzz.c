/* Any lines, as commands. Each gets one reply in valid JSON, and whatever they did, another
 * instance can read every scope afterwards, unless an import brought records that break the state's
 * invariants. A line that is one `!` restarts the instance, and "?" stands for the id of a call
 * that waits in the scope "a". */
#include "splice.h"
#include "support/canned.h"

enum { MOST_COMMANDS = 24 };

static struct test_host *restart(struct test_host *old, struct database *database)
{
    if (old != NULL) host_free(old);
    struct test_host *host = host_new(database);
    host->serve = canned_serve;
    return host;
}

static void read_everything(struct test_host *host, bool has_imported)
{
    static const char *const readers[] = {"{\"page\":{\"limit\":1000,", "{\"pending\":{",
                                          "{\"export\":{", "{\"turn\":{\"latest\":true,"};
    JSON_EACH (scope, host_ok(host, "{\"scopes\":{}}")) {
        for (size_t i = 0; i < COUNT_OF(readers); i++) {
            struct slice json =
                JOIN(&host->arena, readers[i], "\"scope\":", json_get(scope, "scope"), "}}");
            yyjson_val *reply = strict_command(host, json);
            CHECK(json_get(reply, "ok") != NULL ||
                  (has_imported && json_get_is(reply, "kind", "format")));
        }
    }
}

static struct slice name_call(struct test_host *host, struct slice line)
{
    const char *gap = line.len > 0 ? memmem(line.ptr, line.len, "\"?\"", 3) : NULL;
    if (gap == NULL) return line;
    yyjson_val *pending = strict_command(host, slice_of("{\"pending\":{\"scope\":\"a\"}}"));
    yyjson_val *calls = json_get(yyjson_arr_get_first(json_get(pending, "ok")),
                                 slice_contains(line, "approve") ? "approvals" : "suspended");
    struct slice head = {line.ptr, (size_t)(gap - line.ptr)};
    return JOIN(&host->arena, head, quoted(json_get_string(yyjson_arr_get_first(calls), "call_id")),
                slice_from(line, head.len + 3));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct database *database = database_open();
    struct test_host *host = restart(NULL, database);
    struct slice rest = {(const char *)data, size};
    bool has_imported = false;
    for (size_t count = 0; rest.len > 0 && count < MOST_COMMANDS; count++) {
        struct slice line = slice_split(&rest, '\n');
        if (slice_is(line, "!")) {
            host = restart(host, database);
        } else {
            yyjson_val *reply = strict_command(host, name_call(host, line));
            has_imported |= json_get(json_parse(&host->arena, line), "import") != NULL;
            CHECK(!json_get_is(reply, "kind", "storage"));
            /* An invented cursor of an export looks like a commit that is missing. */
            bool has_cursor = slice_contains(line, "export") && slice_contains(line, "after");
            CHECK(has_imported || has_cursor || !json_get_is(reply, "kind", "format"));
        }
    }
    host = restart(host, database);
    read_everything(host, has_imported);
    host_free(host);
    database_close(database);
    return 0;
}
