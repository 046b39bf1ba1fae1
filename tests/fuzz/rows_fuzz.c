/* Any rows, as a damaged database. Every command must come back, with no panic and no fault of
 * memory. Its reply may be nonsense, since the core splices stored text without parsing it.
 *
 * 0x1E separates rows and 0x1F their cells, of which the first names the table. A row that names
 * none is instead the host's answer to a read, in the encoding of docs/bridge.md or not. */
#include "revise.h"
#include "splice.h"
#include "store/row.h"
#include "support/canned.h"

static const struct {
    const char *name, *insert;
} tables[] = {
    {"scopes", "INSERT INTO cairn_scopes VALUES (?, ?, ?, ?)"},
    {"turns", "INSERT INTO cairn_turns VALUES (?1, ?2, ?3, nullif(?4, ''), '', '', NULL, ?3)"},
    {"approvals", "INSERT INTO cairn_approvals VALUES (NULL, ?, ?, ?, 1)"},
    {"sessions", "INSERT INTO cairn_sessions VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''))"},
};

/* Answers each of the first few reads of a `page` with `bytes`. */
static void answer_a_read(struct database *database, struct slice bytes)
{
    struct test_host *host = host_new(database);
    host_command(host, slice_of("{\"scopes\":{}}"));
    struct slice page = slice_of("{\"page\":{\"scope\":\"main\",\"limit\":9}}");
    host->reply = NO_SLICE;
    cairn_command(host->core, ++host->last_command, page.ptr, page.len);
    cairn_poll(host->core);
    for (struct test_request *read = *host->next_request; read != NULL && read->id < 8;
         read = read->next) {
        host_answer_bytes(host, read->id, bytes);
    }
    host_free(host);
}

/* A key, a tag and a body get the checksum that they call for, or none would be read past that. */
static void add_log_row(struct test_host *host, struct slice cells, uint64_t *last_context)
{
    struct row_label label = {.previous = *last_context};
    slice_to_number(slice_split(&cells, '\x1F'), &label.key);
    slice_to_number(slice_split(&cells, '\x1F'), &label.tag);
    if (label.tag == 0) *last_context = label.key % POSITION_END;
    struct buffer ignored = buffer_in(&host->arena);
    database_run(host->database,
                 JOIN(&host->arena, "INSERT INTO cairn_journal VALUES (?, ?, ?, ?, ?)\x1F",
                      label.key, "\x1F", label.tag, "\x1F", label.previous, "\x1F",
                      row_checksum(&label, cells), "\x1F", cells),
                 &ignored);
}

static void add_row(struct test_host *host, struct slice row, uint64_t *last_context)
{
    struct slice cells = row;
    struct slice name = slice_split(&cells, '\x1F');
    if (slice_is(name, "log")) {
        add_log_row(host, cells, last_context);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!slice_is(name, tables[i].name)) continue;
        struct buffer ignored = buffer_in(&host->arena);
        database_run(host->database, JOIN(&host->arena, tables[i].insert, "\x1F", cells), &ignored);
        return;
    }
    answer_a_read(host->database, row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct database *database = database_open();
    struct test_host *host = host_new(database);
    host->serve = canned_serve;
    host_ok(host, "{\"scopes\":{}}"); /* Creates the tables. */
    uint64_t last_context = 0;
    for (struct slice rest = {(const char *)data, size}; rest.len > 0;) {
        add_row(host, slice_split(&rest, '\x1E'), &last_context);
    }
    if (size % 3 != 0) revise(host, host_command);
    canned_exercise(host, size % 4 == 0, host_command);
    host_free(host);
    database_close(database);
    return 0;
}
