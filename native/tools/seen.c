#include "tools/seen.h"

#include <nettle/base16.h>

#include "journal/sql.h"

enum {
    KEY_BYTES = 16,
    /* The counts of statements, rows and cells, and the first cell's length (docs/bridge.md). */
    FIRST_CELL_AT = 16,
};

struct version version_of(struct slice bytes)
{
    struct version version;
    struct sha256_ctx hash;
    sha256_init(&hash);
    if (bytes.len > 0) sha256_update(&hash, bytes.len, (const uint8_t *)bytes.ptr);
    sha256_digest(&hash, sizeof version.digest, version.digest);
    return version;
}

/* A digest of the session, the file's path and `version`, which may be NULL. */
static struct slice key_of(const struct tool_call *call, const struct file *file,
                           const struct version *version)
{
    struct buffer text = buffer_in(call->scratch);
    PUT(&text, quoted(call->session), file->path);
    if (version != NULL) buffer_put_bytes(&text, (const char *)version, sizeof *version);
    char *hex = arena_alloc(call->scratch, BASE16_ENCODE_LENGTH((size_t)KEY_BYTES));
    base16_encode_update(hex, KEY_BYTES, version_of(buffer_slice(&text)).digest);
    return (struct slice){hex, BASE16_ENCODE_LENGTH((size_t)KEY_BYTES)};
}

/* Gives the first cell, or nothing if there is none or the statements fail. */
static struct slice transact(const struct tool_call *call, struct slice statements)
{
    struct buffer rows = buffer_in(call->scratch);
    bool ok = database_transact(call->workspace->reads, false, slice_from(statements, 1), &rows);
    return ok ? slice_from(buffer_slice(&rows), FIRST_CELL_AT) : NO_SLICE;
}

struct seen seen_find(const struct tool_call *call, const struct file *file, struct version version)
{
    struct slice row = transact(
        call, JOIN(call->scratch,
                   SQL "SELECT version || ' ' || next_line FROM cairn_reads WHERE file = ?" BIND,
                   key_of(call, file, NULL)));
    if (row.len == 0) return (struct seen){SEEN_NEVER, 1};
    struct seen seen = {SEEN_OTHER_VERSION, 1};
    if (slice_equals(slice_split(&row, ' '), key_of(call, file, &version)) &&
        slice_to_number(row, &seen.next_line)) {
        seen.extent = seen.next_line == 0 ? SEEN_WHOLE : SEEN_PART;
    }
    return seen;
}

void seen_add(const struct tool_call *call, const struct file *file, struct version version,
              uint64_t first, uint64_t end)
{
    struct seen seen = seen_find(call, file, version);
    if (seen.extent == SEEN_WHOLE) return;
    if (first <= seen.next_line) seen.next_line = end == 0 ? 0 : MAX(end, seen.next_line);
    transact(call,
             JOIN(call->scratch,
                  SQL "CREATE TABLE IF NOT EXISTS cairn_reads "
                      "(file TEXT PRIMARY KEY, version TEXT NOT NULL, next_line TEXT NOT NULL)",
                  SQL "INSERT OR REPLACE INTO cairn_reads VALUES (?, ?, ?)" BIND,
                  key_of(call, file, NULL), BIND, key_of(call, file, &version), BIND,
                  seen.next_line,
                  SQL "DELETE FROM cairn_reads WHERE rowid <= last_insert_rowid() - 20000"));
}
