/* backup.h: a consistent copy of a live database. */
#ifndef CAIRN_HOST_SQLITE_BACKUP_H
#define CAIRN_HOST_SQLITE_BACKUP_H

#include <sqlite3.h>

/* The copy is for its owner alone. It is made under another name, and gets its own once it is whole
 * and on disk. It replaces nothing. Returns why it fails, or NULL. */
const char *backup_write(sqlite3 *source, const char *path);

#endif
