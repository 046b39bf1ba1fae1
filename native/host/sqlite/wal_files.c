#include "host/sqlite/wal_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* From https://sqlite.org/walformat.html and https://sqlite.org/fileformat.html. */
enum {
    SMALLEST_DATABASE_BYTES = 512,
    SHARED_LOCK_AT = SQLITE_LOCKS_AT + 2,
    SHARED_LOCK_BYTES = SQLITE_LOCKS_BYTES - 2,
    INDEX_LAST_FRAME_AT = 16,
    INDEX_SALT_AT = 32,
    INDEX_COPIED_FRAMES_AT = 96,
    INDEX_IN_USE_LOCK_AT = 128,
    LOG_SALT_AT = 16,
};

/* Closing a descriptor would drop the locks of every other connection in the process. So one stays
 * here, to be used again, for as long as anyone has a lock on its file. */
struct spare {
    int fd;
    struct spare *next;
};

static struct spare *spares;
static pthread_mutex_t spares_mutex = PTHREAD_MUTEX_INITIALIZER;

static bool can_close(int fd)
{
    struct stat file;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fstat(fd, &file) != 0 || file.st_nlink == 0) return true;
    return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK;
}

/* Closes the spares that it can, and gives the one of `wanted`, or -1. */
static int take_spare(struct file_id wanted)
{
    int found = -1;
    pthread_mutex_lock(&spares_mutex);
    for (struct spare **link = &spares, *spare; (spare = *link) != NULL;) {
        if (found < 0 && is_same_file(wanted, os_file_id_of(spare->fd))) {
            found = spare->fd;
        } else if (can_close(spare->fd)) {
            close(spare->fd);
        } else {
            link = &spare->next;
            continue;
        }
        *link = spare->next;
        free(spare);
    }
    pthread_mutex_unlock(&spares_mutex);
    return found;
}

static void let_go(int fd)
{
    if (can_close(fd)) {
        close(fd);
        return;
    }
    struct spare *spare = malloc(sizeof *spare);
    if (spare == NULL) return; /* A lost descriptor does less harm than a lost lock. */
    pthread_mutex_lock(&spares_mutex);
    *spare = (struct spare){fd, spares};
    spares = spare;
    pthread_mutex_unlock(&spares_mutex);
}

void wal_files_init(struct wal_files *files, const char *path)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (int i = 0; i < WAL_FILE_COUNT; i++) {
        snprintf(files->paths[i], sizeof files->paths[i], "%s%s", path, suffixes[i]);
        files->fds[i] = -1;
    }
    files->ids[WAL_DATABASE] = os_file_id_at(path);
}

const char *wal_files_find(struct wal_files *files, struct arena *arena, const char *path)
{
    /* A writer whose database was deleted may still have its index, which SQLite would trust. */
    const char *index = c_string(arena, JOIN(arena, path, "-shm"));
    bool has_old_index = access(index, F_OK) == 0;
    bool is_new = create_private(arena, path);
    struct stat file;
    if ((!is_new && errno != EEXIST) || stat(path, &file) != 0) return strerror(errno);
    if (is_new && has_old_index) unlink(index);
    if (S_ISDIR(file.st_mode)) return "it is a folder";
    /* SQLite takes a file of one byte for an empty one, and would overwrite it. */
    if (!S_ISREG(file.st_mode) || (file.st_size > 0 && file.st_size < SMALLEST_DATABASE_BYTES)) {
        return "it is not a cairn database";
    }
    char real[PATH_MAX];
    if (realpath(path, real) == NULL) return strerror(errno);
    wal_files_init(files, real);
    return NULL;
}

const char *wal_files_hold(struct wal_files *files)
{
    for (int i = WAL_LOG; i < WAL_FILE_COUNT; i++) files->ids[i] = os_file_id_at(files->paths[i]);
    /* The connections of one process share an index, even one that has been deleted. */
    if (!wal_file_exists(files, WAL_INDEX) ||
        !os_has_open(THIS_PROCESS, files->ids[WAL_INDEX], true))
        return "its -shm file was deleted, and another connection of this process still uses it";
    for (int i = 0; i < WAL_FILE_COUNT; i++) {
        files->fds[i] = take_spare(files->ids[i]);
        if (files->fds[i] < 0) files->fds[i] = open(files->paths[i], O_RDONLY | O_CLOEXEC);
        if (files->fds[i] < 0) return strerror(errno);
    }
    bool locked =
        lock_range(files->fds[WAL_DATABASE], F_RDLCK, SHARED_LOCK_AT, SHARED_LOCK_BYTES) &&
        lock_range(files->fds[WAL_INDEX], F_RDLCK, INDEX_IN_USE_LOCK_AT, 1);
    return locked ? NULL : strerror(errno);
}

void wal_files_unlock(struct wal_files *files)
{
    for (int i = 0; i < WAL_FILE_COUNT; i++) {
        if (files->fds[i] >= 0) lock_range(files->fds[i], F_UNLCK, 0, 0);
    }
}

void wal_files_close(struct wal_files *files)
{
    for (int i = 0; i < WAL_FILE_COUNT; i++) {
        if (files->fds[i] >= 0) let_go(files->fds[i]);
        files->fds[i] = -1;
    }
    take_spare((struct file_id){0});
}

bool wal_file_exists(const struct wal_files *files, enum wal_file which)
{
    return os_file_id_at(files->paths[which]).inode != 0;
}

bool wal_file_is_in_place(const struct wal_files *files, enum wal_file which)
{
    return is_same_file(files->ids[which], os_file_id_at(files->paths[which]));
}

bool wal_files_are_in_place(const struct wal_files *files)
{
    return wal_file_is_in_place(files, WAL_DATABASE) && wal_file_is_in_place(files, WAL_LOG) &&
           wal_file_is_in_place(files, WAL_INDEX);
}

bool wal_files_find_read_only(const struct wal_files *files, char found[WAL_PATH_BYTES])
{
    for (int i = 0; i < WAL_FILE_COUNT; i++) {
        if (is_read_only(memcpy(found, files->paths[i], WAL_PATH_BYTES))) return true;
    }
    if (wal_file_exists(files, WAL_LOG) && wal_file_exists(files, WAL_INDEX)) return false;
    char copy[WAL_PATH_BYTES];
    snprintf(found, WAL_PATH_BYTES, "%s", dirname(memcpy(copy, found, sizeof copy)));
    return is_read_only(found);
}

/* In the machine's byte order. Zero past the end. */
static uint32_t word_at(int fd, off_t offset)
{
    uint32_t word = 0;
    return pread(fd, &word, sizeof word, offset) == sizeof word ? word : 0;
}

uint32_t wal_frames(const struct wal_files *files)
{
    return word_at(files->fds[WAL_INDEX], INDEX_LAST_FRAME_AT);
}

/* How many of the log's frames are not in the database, or -1 if the index is of another log. */
static int64_t uncopied_frames(const struct wal_files *files)
{
    int log = files->fds[WAL_LOG];
    int index = files->fds[WAL_INDEX];
    for (int i = 0; i < 8; i += 4) {
        if (word_at(log, LOG_SALT_AT + i) != word_at(index, INDEX_SALT_AT + i)) return -1;
    }
    return (int64_t)word_at(index, INDEX_LAST_FRAME_AT) - word_at(index, INDEX_COPIED_FRAMES_AT);
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static struct stat stat_at(const struct wal_files *files, enum wal_file which)
{
    struct stat file;
    return stat(files->paths[which], &file) == 0 ? file : (struct stat){0};
}

/* Whether others have written to the database since its log was deleted. */
static bool is_superseded(const struct wal_files *files)
{
    struct stat deleted;
    if (wal_file_is_in_place(files, WAL_LOG) || !wal_file_is_in_place(files, WAL_DATABASE))
        return false;
    return stat_at(files, WAL_LOG).st_size > 0 || fstat(files->fds[WAL_LOG], &deleted) != 0 ||
           nanoseconds(os_modified_at(stat_at(files, WAL_DATABASE))) >
               nanoseconds(os_changed_at(deleted));
}

enum wal_repair wal_files_inspect(const struct wal_files *files)
{
    if (wal_files_are_in_place(files)) return WAL_IN_PLACE;
    bool is_found =
        wal_file_is_in_place(files, WAL_DATABASE) && wal_file_is_in_place(files, WAL_LOG);
    int64_t uncopied = is_found ? -1 : uncopied_frames(files);
    if (is_superseded(files)) return uncopied > 0 ? WAL_RESCUE : WAL_RECONNECT;
    return uncopied >= 0 ? WAL_CHECKPOINT : WAL_RECONNECT;
}

uint64_t wal_version(const struct wal_files *files)
{
    if (wal_file_exists(files, WAL_INDEX)) return 0;
    return nanoseconds(os_modified_at(stat_at(files, WAL_DATABASE))) +
           nanoseconds(os_modified_at(stat_at(files, WAL_LOG)));
}
