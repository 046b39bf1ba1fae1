/* wal_files.h: the three files that a connection in WAL mode has open.
 *
 * SQLite's locks belong to the process, which loses them whenever it closes any descriptor of the
 * file, as a tool does that has read it. Another process then takes itself for the only user: it
 * empties the index as it opens, and deletes the log as it closes. So the two locks that SQLite
 * keeps between transactions are taken again, in a kind that is not lost. */
#ifndef CAIRN_HOST_SQLITE_WAL_FILES_H
#define CAIRN_HOST_SQLITE_WAL_FILES_H

#include <limits.h>

#include "host/sqlite/files.h"

enum wal_file { WAL_DATABASE, WAL_LOG, WAL_INDEX, WAL_FILE_COUNT };

enum { WAL_PATH_BYTES = PATH_MAX + sizeof "-wal" };

struct wal_files {
    char paths[WAL_FILE_COUNT][WAL_PATH_BYTES];
    struct file_id ids[WAL_FILE_COUNT];
    int fds[WAL_FILE_COUNT]; /* -1 unless they are held. */
};

/* `path` is no longer than PATH_MAX. */
void wal_files_init(struct wal_files *files, const char *path);

/* As wal_files_init, with links resolved. A missing file and its folders are made for their owner
 * alone. Returns why `path` cannot be a database, or NULL. */
const char *wal_files_find(struct wal_files *files, struct arena *arena, const char *path);

/* Call right after the connection's first read. Returns why it fails, or NULL. */
const char *wal_files_hold(struct wal_files *files);

/* The first comes before the connection closes, so that a last one can tidy up. The second after.
 */
void wal_files_unlock(struct wal_files *files);
void wal_files_close(struct wal_files *files);

bool wal_file_exists(const struct wal_files *files, enum wal_file which);
bool wal_file_is_in_place(const struct wal_files *files, enum wal_file which);
bool wal_files_are_in_place(const struct wal_files *files);

/* Gives the first of the files, or else their folder, that keeps this process from writing. */
bool wal_files_find_read_only(const struct wal_files *files, char found[WAL_PATH_BYTES]);

/* How many pages the log has. Only while the files are held. */
uint32_t wal_frames(const struct wal_files *files);

/* What a connection must do about files that have gone from under it. */
enum wal_repair {
    WAL_IN_PLACE,
    WAL_RECONNECT,
    WAL_CHECKPOINT, /* Copy its commits into the database, and then reconnect. */
    WAL_RESCUE,     /* Others have written without its commits, which only a backup can save. */
};

enum wal_repair wal_files_inspect(const struct wal_files *files);

/* Changes when the database or its log does, unless there is an index to keep readers right. */
uint64_t wal_version(const struct wal_files *files);

#endif
