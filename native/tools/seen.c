#include "tools/seen.h"

#include "host/digest.h"
#include "host/os/os.h"
#include "store/sql.h"

/* The counts of statements, rows and cells, and the first cell's length (docs/bridge.md). */
enum { FIRST_CELL_AT = 16 };

struct entry {
    struct slice key;
    struct slice version; /* Empty if there is no such entry. */
    uint64_t number;      /* The next line of a part, or the batch of a whole. */
};

/* Of the session, `subject` and `bytes`, in hex. */
static struct slice digest(const struct tool_call *call, struct slice subject, struct slice bytes)
{
    struct slice head = JOIN(call->scratch, quoted(call->session), subject.len, ":", subject);
    char *hex = arena_alloc(call->scratch, SHORT_SHA256_CHARS + 1);
    digest_short_sha256(head, bytes, hex);
    return (struct slice){hex, SHORT_SHA256_CHARS};
}

/* A call of every session in the scope. */
static struct tool_call of_scope(const struct tool_call *call)
{
    return (struct tool_call){call->workspace, call->scratch, .session = call->scope};
}

/* The key of the entry that voids the scope's reads before it. */
static struct slice rewind_key(const struct tool_call *call)
{
    struct tool_call all = of_scope(call);
    return digest(&all, slice_of("rewind"), NO_SLICE);
}

/* Gives the first cell, or nothing if there is none or the statements fail. */
static struct slice transact(const struct tool_call *call, struct slice statements)
{
    struct buffer rows = buffer_in(call->scratch);
    bool ok = database_transact(call->workspace->reads, false, true, slice_from(statements, 1),
                                &rows) == TRANSACTION_COMMITTED;
    return ok ? slice_from(buffer_slice(&rows), FIRST_CELL_AT) : NO_SLICE;
}

static struct entry load_entry(const struct tool_call *call, const char *kind, const char *path)
{
    struct entry entry = {.key = digest(call, slice_of(kind), slice_of(path))};
    bool is_read = path[0] != '\0';
    struct slice cell = transact(
        call, JOIN(call->scratch,
                   SQL "SELECT version || ' ' || number FROM cairn_seen WHERE key = ? AND rowid > "
                       "coalesce((SELECT rowid FROM cairn_seen WHERE key = ?), 0)" BIND,
                   entry.key, BIND, is_read ? rewind_key(call) : NO_SLICE));
    entry.version = slice_split(&cell, ' ');
    slice_to_number(cell, &entry.number);
    return entry;
}

static void save_entry(const struct tool_call *call, struct entry entry)
{
    transact(call, JOIN(call->scratch,
                        SQL "CREATE TABLE IF NOT EXISTS cairn_seen "
                            "(key TEXT PRIMARY KEY, version TEXT NOT NULL, number TEXT NOT NULL)",
                        SQL "INSERT OR REPLACE INTO cairn_seen VALUES (?, ?, ?)" BIND, entry.key,
                        BIND, entry.version, BIND, entry.number,
                        SQL "DELETE FROM cairn_seen WHERE rowid <= last_insert_rowid() - 20000"));
}

static struct slice version_by_bytes(const struct tool_call *call, const struct file *file,
                                     struct slice bytes)
{
    return digest(call, slice_of(file->path), bytes);
}

static struct slice version_by_status(const struct tool_call *call, const struct file *file)
{
    const struct stat *status = &file->status;
    struct timespec changed = os_changed_at(*status);
    uint64_t facts[] = {status->st_ino, status->st_size, changed.tv_sec, changed.tv_nsec};
    return digest(call, slice_of(file->path), (struct slice){(const char *)facts, sizeof facts});
}

struct seen seen_find(const struct tool_call *call, const struct file *file, struct slice bytes)
{
    struct entry whole = load_entry(call, "whole", file->path);
    if (whole.version.len > 0 && slice_equals(whole.version, version_by_bytes(call, file, bytes)))
        return (struct seen){SEEN_WHOLE, .batch = whole.number};
    struct entry part = load_entry(call, "part", file->path);
    if (slice_equals(part.version, version_by_status(call, file)))
        return (struct seen){SEEN_PART, .next_line = part.number};
    return (struct seen){whole.version.len + part.version.len > 0 ? SEEN_OTHER_VERSION
                                                                  : SEEN_NEVER};
}

void seen_add_whole(const struct tool_call *call, const struct file *file, struct slice bytes,
                    uint64_t batch)
{
    struct entry whole = load_entry(call, "whole", file->path);
    struct slice version = version_by_bytes(call, file, bytes);
    /* Reading the same again must not put off a write that could have gone ahead. */
    if (!slice_equals(whole.version, version))
        save_entry(call, (struct entry){whole.key, version, batch});
}

void seen_add_lines(const struct tool_call *call, const struct file *file, uint64_t first,
                    uint64_t end)
{
    if (file->status.st_size > LARGEST_FILE_BYTES) return; /* `write` refuses it anyway. */
    struct entry part = load_entry(call, "part", file->path);
    struct slice version = version_by_status(call, file);
    uint64_t next_line = slice_equals(part.version, version) ? part.number : 1;
    struct slice bytes = NO_SLICE;
    if (first > next_line || end > 0) {
        if (first <= next_line) next_line = MAX_OF(next_line, end);
        save_entry(call, (struct entry){part.key, version, next_line});
    } else if (file_load(file, call->scratch, LARGEST_FILE_BYTES, &bytes).len == 0 &&
               file_is_as_found(file)) {
        seen_add_whole(call, file, bytes, call->batch);
    }
}

void seen_add_output(const struct tool_call *call, struct slice output)
{
    if (slice_equals(secrets_redact(call->workspace->secrets, call->scratch, output), output))
        return;
    save_entry(call, (struct entry){load_entry(call, "redaction", "").key, slice_of("seen")});
}

bool seen_redaction(const struct tool_call *call)
{
    struct tool_call all = of_scope(call);
    return load_entry(call, "redaction", "").version.len > 0 ||
           load_entry(&all, "redaction", "").version.len > 0;
}

void seen_forget_reads(const struct tool_call *call)
{
    save_entry(call, (struct entry){rewind_key(call), slice_of("rewound")});
}
