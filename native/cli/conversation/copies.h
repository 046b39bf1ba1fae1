/* copies.h: what each file held before a turn's write or edit first changed it, for /undo.
 *
 * CP1. A change is on the disk, in the database, before its file is replaced. So it allows for both
 *      versions: a crash may have come before the file was written, or after.
 * CP2. A file can go back only while nothing but the turn has changed it.
 * CP3. The database gains no secret by a copy.
 * CP4. The tables are no part of the journal, so no export or fork has them. A trigger empties them
 *      of a session in the transaction that removes it, whichever host does that. */
#ifndef CAIRN_CLI_CONVERSATION_COPIES_H
#define CAIRN_CLI_CONVERSATION_COPIES_H

#include "cli/program.h"
#include "tools/change.h"
#include "tools/tool.h"

enum { COPIES_MIB = 128 }; /* In one database. The oldest go first. */

/* A version is a digest of a file's bytes, or empty if there is no such file. */
struct changed_file {
    uint64_t id;
    struct slice root;     /* Of the workspace. */
    struct slice path;     /* Absolute, with no link in it. */
    uint64_t old_folder;   /* How much of `path` was a folder already. */
    struct slice original; /* The version before the turn, */
    struct slice previous; /* before its last change, */
    struct slice written;  /* and after that. */
    bool is_mixed;         /* CP2 */
    bool is_secret;        /* CP3 */
};

struct slice copies_version(struct arena *arena, const struct file *file, struct slice bytes);

/* A workspace's `before_change`. */
struct slice copies_keep(const struct tool_call *call, const struct change *change,
                         struct slice bytes, bool was_seen);

/* The rest are about the program's session, give results in `scratch`, and exit if the database
 * fails. */

/* The files of a turn, in the order that it first changed them. */
struct changed_file *copies_list(struct program *program, struct slice request_id, size_t *count);

/* The file's original bytes. False if they are not kept. */
bool copies_load(struct program *program, struct arena *arena, const struct changed_file *file,
                 struct slice *out);

void copies_forget(struct program *program, struct slice request_id);

#endif
