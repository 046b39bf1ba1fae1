/* connection.h: one connection of SQLite, with its prepared statements. */
#ifndef CAIRN_HOST_SQLITE_CONNECTION_H
#define CAIRN_HOST_SQLITE_CONNECTION_H

#include <sqlite3.h>

#include "base/buffer.h"

enum { CACHED_STATEMENTS = 128, LOCK_PATIENCE_MS = 10000 };

struct prepared {
    struct slice text;
    sqlite3_stmt *statement;
};

/* Starts zeroed. */
struct connection {
    sqlite3 *sqlite; /* NULL while it is closed. */
    bool syncing;
    size_t prepared_count;
    struct prepared prepared[CACHED_STATEMENTS];
};

/* Each returns NULL, or why it fails, which lasts until connection_close. */
const char *connection_open_memory(struct connection *connection);
const char *connection_open_writer(struct connection *connection, const char *path, bool is_empty);

/* Makes no side file. One that a reader made would be read-only too, and block later writers. */
const char *connection_open_reader(struct connection *connection, const char *path, bool has_log,
                                   bool has_index);

/* How long it waits for another's lock. It opens with LOCK_PATIENCE_MS. */
void connection_set_patience(struct connection *connection, int milliseconds);

/* Keeps connection_close from checkpointing, and from deleting whatever file has the log's name. */
void connection_keep_log(struct connection *connection);
void connection_close(struct connection *connection);

/* Runs the statements of docs/bridge.md. Fills `out` with their rows, or else with an error.
 * Returns SQLite's result code. */
int connection_transact(struct connection *connection, bool synced, struct slice statements,
                        struct buffer *out);

/* Ends the transaction, if there is one. */
void connection_roll_back(struct connection *connection);

/* Moves every commit into the database, and empties the log. Returns SQLite's result code. */
int connection_checkpoint(struct connection *connection);

#endif
