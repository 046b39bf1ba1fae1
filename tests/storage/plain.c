/* Opens a database, reads it and closes it, as the `sqlite3` shell would. Node's own SQLite is
 * newer than the system's, and less ready to delete a log. */
#include <sqlite3.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    sqlite3 *database = NULL;
    if (argc != 2 || sqlite3_open(argv[1], &database) != SQLITE_OK) return 1;
    sqlite3_busy_timeout(database, 10000);
    int code = sqlite3_exec(database, "SELECT * FROM sqlite_master", NULL, NULL, NULL);
    return sqlite3_close(database) != SQLITE_OK || code != SQLITE_OK;
}
