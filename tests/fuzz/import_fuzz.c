/* Any text, as an import. It is refused and leaves no record, or else it exports as a file that
 * imports to the same, and can be read and driven with only valid JSON coming out. */
#include "base/text.h"
#include "revise.h"
#include "splice.h"
#include "support/canned.h"

static bool import(struct test_host *host, const char *scope, struct slice lines)
{
    yyjson_val *reply = strict_command(host, JOIN(&host->arena, "{\"import\":{\"scope\":\"", scope,
                                                  "\",\"lines\":", quoted(lines), "}}"));
    CHECK(json_get(reply, "ok") != NULL || json_get_is(reply, "kind", "invalid"));
    return json_get(reply, "ok") != NULL;
}

static struct slice export(struct test_host *host, const char *scope)
{
    yyjson_val *reply =
        strict_command(host, JOIN(&host->arena, "{\"export\":{\"scope\":\"", scope, "\"}}"));
    return json_get_string(json_get(reply, "ok"), "lines");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct database *database = database_open();
    struct test_host *host = host_new(database);
    host->serve = canned_serve;
    struct buffer text = buffer_in(&host->arena);
    text_put_valid(&text, (struct slice){(const char *)data, size});

    bool imported = import(host, "main", buffer_slice(&text));
    struct slice lines = export(host, "main");
    if (imported) {
        CHECK(import(host, "again", lines) && slice_equals(export(host, "again"), lines));
        if (size % 3 != 0) revise(host, strict_command);
        canned_exercise(host, size % 4 == 0, strict_command);
    } else {
        CHECK(!slice_contains(lines, "records"));
    }
    host_free(host);
    database_close(database);
    return 0;
}
