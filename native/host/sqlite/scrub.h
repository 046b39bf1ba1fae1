/* scrub.h: zeroing the space that a database does not use, while others write to it.
 *
 * `secure_delete` is not enough. When SQLite rebuilds a page in a rebalance, it leaves copies of
 * rows that are still live in the page's gap, and these outlast their deletion. Writers without the
 * setting also leave free blocks and free pages. See https://sqlite.org/fileformat2.html. */
#ifndef CAIRN_HOST_SQLITE_SCRUB_H
#define CAIRN_HOST_SQLITE_SCRUB_H

#include <sqlite3.h>

#include "base/buffer.h"

/* Reads each page, and rewrites only those with leftovers, in short transactions. Returns SQLite's
 * result code. It needs the `sqlite_dbpage` table, which the program's SQLite has. */
int scrub_unused_space(sqlite3 *sqlite, struct heap *heap);

#endif
