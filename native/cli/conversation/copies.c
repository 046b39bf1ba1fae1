#include "cli/conversation/copies.h"

#include <stdio.h>
#include <unistd.h>

#include "host/digest.h"
#include "store/sql.h"
#include "tools/sensitive.h"

/* The counts of statements, rows and cells, and the first cell's length (docs/bridge.md). */
enum { FIRST_CELL_AT = 16 };

/* A parameter cannot hold SQL or BIND. Those two and this one are stored as this and a digit. */
enum { ESCAPE = 0x1D };

/* clang-format off */
#define CREATE_TABLES \
    SQL "CREATE TABLE IF NOT EXISTS cairn_changes (id INTEGER PRIMARY KEY, scope INTEGER NOT NULL, " \
        "request_id TEXT, path TEXT, root TEXT, old_folder INTEGER, original TEXT, previous TEXT, " \
        "written TEXT, is_mixed INTEGER, is_secret INTEGER, UNIQUE (scope, request_id, path))" \
    SQL "CREATE TABLE IF NOT EXISTS cairn_copies " \
        "(id INTEGER PRIMARY KEY, start INTEGER, stop INTEGER, body TEXT)" \
    SQL "CREATE INDEX IF NOT EXISTS cairn_copies_by_age ON cairn_copies (start, stop)" \
    SQL "CREATE TRIGGER IF NOT EXISTS cairn_change_removed AFTER DELETE ON cairn_changes " \
        "BEGIN DELETE FROM cairn_copies WHERE id = old.id; END" \
    SQL "CREATE TRIGGER IF NOT EXISTS cairn_scope_removed AFTER UPDATE OF name ON cairn_scopes " \
        "WHEN new.name IS NULL BEGIN DELETE FROM cairn_changes WHERE scope = old.id; END"
/* clang-format on */

#define SCOPE "(SELECT id FROM cairn_scopes WHERE name = ?)"
#define AND " || char(31) || "
#define OF_TURN " FROM cairn_changes WHERE scope = " SCOPE " AND request_id = ?"
/* Copies lie end to end on a line, so that their total size needs no sum. */
#define END "(SELECT coalesce((SELECT stop FROM cairn_copies ORDER BY start DESC, stop DESC), 0))"

static struct slice encode(struct arena *arena, struct slice bytes)
{
    struct buffer out = buffer_in(arena);
    buffer_reserve(&out, bytes.len);
    size_t from = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        if (bytes.ptr[i] < ESCAPE || bytes.ptr[i] > ESCAPE + 2) continue;
        PUT(&out, ((struct slice){bytes.ptr + from, i - from}), "\x1D", bytes.ptr[i] - ESCAPE);
        from = i + 1;
    }
    PUT(&out, slice_from(bytes, from));
    return buffer_slice(&out);
}

static struct slice decode(struct arena *arena, struct slice text)
{
    char *bytes = arena_alloc(arena, text.len + 1);
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++) {
        bool is_escape = text.ptr[i] == ESCAPE && i + 1 < text.len;
        bytes[length++] = (char)(is_escape ? ESCAPE + (text.ptr[++i] - '0') : text.ptr[i]);
    }
    return (struct slice){bytes, length};
}

struct slice copies_version(struct arena *arena, const struct file *file, struct slice bytes)
{
    if (!file->exists) return NO_SLICE;
    char *hex = arena_alloc(arena, SHORT_SHA256_CHARS + 1);
    digest_short_sha256(bytes, NO_SLICE, hex);
    return (struct slice){hex, SHORT_SHA256_CHARS};
}

static size_t old_folder_length(struct arena *arena, const char *path)
{
    char *folder = c_string(arena, slice_of(path));
    do {
        *strrchr(folder, '/') = '\0';
    } while (folder[0] != '\0' && access(folder, F_OK) != 0);
    return strlen(folder);
}

/* CP3. A file of secrets that was read whole is in the journal already, but for cairn's own keys.
 */
static bool holds_secrets(const struct tool_call *call, const struct change *change, bool was_seen)
{
    struct slice stored = change->stored;
    return stored.len > 0 &&
           (!slice_equals(secrets_redact(call->workspace->secrets, call->scratch, stored),
                          stored) ||
            (!was_seen && file_is_sensitive(call->workspace, &change->file, call->scratch)));
}

struct slice copies_keep(const struct tool_call *call, const struct change *change,
                         struct slice bytes, bool was_seen)
{
    struct arena *scratch = call->scratch;
    const struct file *file = &change->file;
    struct database *database = call->workspace->reads;
    struct slice key = JOIN(scratch, BIND, call->scope, BIND, escaped(call->request_id), BIND,
                            encode(scratch, slice_of(file->path)));
    struct slice found = copies_version(scratch, file, change->stored);
    bool is_secret = holds_secrets(call, change, was_seen);

    struct buffer sql = buffer_in(scratch);
    buffer_reserve(&sql, change->stored.len + BUFSIZ);
    PUT(&sql, CREATE_TABLES);
    PUT(&sql,
        SQL "INSERT INTO cairn_changes VALUES (NULL, " SCOPE ", ?, ?, ?, ?, ?6, ?6, ?, 0, ?) "
            "ON CONFLICT (scope, request_id, path) DO UPDATE SET previous = ?6, written = ?7, "
            "is_mixed = ?6 != original AND (is_mixed OR ?6 NOT IN (previous, written))",
        key, BIND, encode(scratch, slice_of(call->workspace->root)), BIND,
        old_folder_length(scratch, file->path), BIND, found);
    PUT(&sql, BIND, copies_version(scratch, &(struct file){.exists = true}, bytes), BIND,
        (unsigned)is_secret);
    if (file->exists && !is_secret) {
        PUT(&sql,
            SQL "INSERT OR IGNORE INTO cairn_copies SELECT id, " END ", " END " + ?, ?" OF_TURN
                " AND path = ? AND original = ?" BIND,
            change->stored.len, BIND, encode(scratch, change->stored), key, BIND, found);
        PUT(&sql, SQL "DELETE FROM cairn_copies WHERE start < " END " - ?" BIND,
            (uint64_t)COPIES_MIB << 20);
    }
    struct buffer rows = buffer_in(scratch);
    if (database_transact(database, true, true, slice_from(buffer_slice(&sql), 1), &rows) ==
        TRANSACTION_COMMITTED)
        return NO_SLICE;
    return JOIN(scratch, UNWRITTEN "cannot keep a copy of ", file->name, ": ", buffer_slice(&rows));
}

/* Gives the one cell of one statement. */
static struct slice transact(struct program *program, struct arena *arena, struct slice statement)
{
    struct buffer rows = buffer_in(arena);
    if (database_transact(program->host.database, false, true, statement, &rows) !=
        TRANSACTION_COMMITTED)
        FAIL(program, EXIT_FAILED, "cannot use the copies of files: ", buffer_slice(&rows));
    return slice_from(buffer_slice(&rows), FIRST_CELL_AT);
}

static void take_number(struct slice *rest, uint64_t *out)
{
    slice_to_number(slice_split(rest, BIND[0]), out);
}

struct changed_file *copies_list(struct program *program, struct slice request_id, size_t *count)
{
    struct arena *scratch = &program->scratch;
    transact(program, scratch, slice_from(slice_of(CREATE_TABLES), 1));
    struct slice rest = transact(program, scratch,
                                 JOIN(scratch,
                                      "SELECT count(*) || char(31) || group_concat(id" AND
                                      "old_folder" AND "is_mixed" AND "is_secret" AND "root" AND
                                      "path" AND "original" AND "previous" AND "written, "
                                      "char(31)) FROM (SELECT *" OF_TURN " ORDER BY id)" BIND,
                                      program->session, BIND, escaped(request_id)));
    uint64_t total = 0;
    take_number(&rest, &total);
    struct changed_file *files = ARENA_ARRAY(scratch, struct changed_file, total + 1);
    for (struct changed_file *file = files; file < files + total; file++) {
        take_number(&rest, &file->id);
        take_number(&rest, &file->old_folder);
        file->is_mixed = slice_is(slice_split(&rest, BIND[0]), "1");
        file->is_secret = slice_is(slice_split(&rest, BIND[0]), "1");
        file->root = decode(scratch, slice_split(&rest, BIND[0]));
        file->path = decode(scratch, slice_split(&rest, BIND[0]));
        file->original = slice_split(&rest, BIND[0]);
        file->previous = slice_split(&rest, BIND[0]);
        file->written = slice_split(&rest, BIND[0]);
    }
    *count = total;
    return files;
}

bool copies_load(struct program *program, struct arena *arena, const struct changed_file *file,
                 struct slice *out)
{
    *out = decode(
        arena, transact(program, arena,
                        JOIN(arena, "SELECT body FROM cairn_copies WHERE id = ?" BIND, file->id)));
    return slice_equals(copies_version(arena, &(struct file){.exists = true}, *out),
                        file->original);
}

void copies_forget(struct program *program, struct slice request_id)
{
    transact(program, &program->scratch,
             JOIN(&program->scratch, "DELETE" OF_TURN BIND, program->session, BIND,
                  escaped(request_id)));
}
