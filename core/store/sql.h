/* sql.h: statements out and rows back, in the encodings of docs/bridge.md.
 *
 *   PUT_SQL(&statements, SQL_FIND_TURN, scope_id, request_id);
 *
 * Q1. Plain SQL only: deterministic, one statement each, no PRAGMA, no transaction control.
 * Q2. Parameters are text with no control character but tab and line feed. Cells are text or blobs:
 *     a number is cast on the way in and on the way out. */
#ifndef CAIRN_STORE_SQL_H
#define CAIRN_STORE_SQL_H

#include "bridge/bridge.h"
#include "store/statements.h"

#define SQL "\x1E"
#define BIND "\x1F"

/* Appends a statement that has no parameters. `out` is on the heap of an instance, or in an arena
 * of it, which is how the dialect is known. */
void sql_put(struct buffer *out, enum statement statement);

/* Appends a statement with its parameters, each of which is anything that PUT takes. */
#define PUT_SQL(out, statement, ...) sql_put_bound(out, statement, PIECES(__VA_ARGS__))
void sql_put_bound(struct buffer *out, enum statement statement, uint64_t kinds,
                   const union piece *pieces);

/* Why the database could not be used. */
struct fault {
    const char *kind; /* "storage", or "format" if trying again cannot help. */
    struct slice message;
    enum sql_failure failure;
};

enum { ROW_CELLS = 5 };

/* A null cell, like one past the last, is empty. */
struct row {
    struct slice cells[ROW_CELLS];
};

struct table {
    struct row *rows;
    size_t count;
};

/* One table for each statement. */
struct tables {
    struct table *tables;
    size_t count;
};

/* `operation` names the transaction for the host's logs. It may share one, as batch.h says. */
void sql_dispatch(struct bridge *bridge, struct host_wait *wait, bool synced, const char *operation,
                  struct slice statements);

/* The same for a transaction of its own, which is sent now and only once. */
void sql_transact(struct bridge *bridge, struct host_wait *wait, bool synced, const char *operation,
                  struct slice statements);

/* Runs a query of Postgres that has no parameter. */
void sql_run(struct bridge *bridge, struct host_wait *wait, const char *operation,
             struct slice query);

/* An empty buffer on the heap for statements, which takes loans if the host can gather them. */
struct buffer sql_buffer(struct bridge *bridge);

/* As sql_transact, and frees the buffer. */
void sql_send(struct bridge *bridge, struct host_wait *wait, bool synced, const char *operation,
              struct buffer *statements);

/* Reads the host's answer into the scratch arena. Returns NULL if all is well. */
const struct fault *sql_read(struct bridge *bridge, const struct answer *answer,
                             struct tables *out);

/* Empty if there is no such table. */
struct table sql_table(const struct tables *tables, size_t index);

/* NULL if there is no such row. */
const struct row *sql_first_row(const struct tables *tables, size_t index);

/* 0 for a null. */
uint64_t sql_number(const struct row *row, size_t cell);

extern const struct fault damaged_journal;

#endif
