#include "cli/settings/config_save.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/settings/json_file.h"
#include "tools/encoding.h"
#include "tools/file.h"

enum { LOCK_TRIES = 500, LOCK_PAUSE_MS = 10 };

static struct slice replace(struct arena *arena, struct slice text, struct slice old,
                            struct slice new)
{
    size_t start = (size_t)(old.ptr - text.ptr);
    return JOIN(arena, ((struct slice){text.ptr, start}), new, slice_from(text, start + old.len));
}

/* `first` and `last` begin and end the last item or member. The new one is set off as that is. */
static struct slice append(struct arena *arena, const struct json_file *file, yyjson_val *first,
                           yyjson_val *last, struct slice new)
{
    struct slice gap = {json_file_source(file, first).ptr, 0};
    while (strchr(" \t\r\n", gap.ptr[-1]) != NULL) gap = (struct slice){gap.ptr - 1, gap.len + 1};
    if (gap.ptr[-1] != ',' && gap.len == 0) gap = slice_of(" ");
    struct slice end = json_file_source(file, last);
    return replace(arena, file->text, (struct slice){end.ptr + end.len, 0},
                   JOIN(arena, ",", gap, new));
}

static struct slice with_rule(struct arena *arena, const struct json_file *file, struct slice rule)
{
    struct slice item = JOIN(arena, quoted(rule));
    yyjson_val *allow = json_get(file->root, "allow");
    yyjson_val *last = yyjson_arr_get_last(allow);
    if (last != NULL) return append(arena, file, last, last, item);
    if (allow != NULL)
        return replace(arena, file->text, json_file_source(file, allow),
                       JOIN(arena, "[", item, "]"));
    JSON_EACH_MEMBER (key, file->root) last = key;
    if (last != NULL)
        return append(arena, file, last, json_member(last), JOIN(arena, "\"allow\": [", item, "]"));

    const char *end = slice_contains(file->text, "\r\n") ? "\r\n" : "\n";
    struct slice object =
        JOIN(arena, "{", end, "  \"allow\": [", end, "    ", item, end, "  ]", end, "}");
    return file->root != NULL
               ? replace(arena, file->text, json_file_source(file, file->root), object)
               : JOIN(arena, file->text, object, end);
}

/* The file is read anew, since the user or another program may have changed it. */
static struct slice add_rule(struct arena *arena, const struct file *target, struct slice rule)
{
    struct json_file file;
    struct slice error = json_file_read(&file, arena, c_string(arena, target->name));
    if (error.len > 0) return error;
    yyjson_val *allow = json_get(file.root, "allow");
    if (json_present(allow) && !yyjson_is_arr(allow))
        return json_file_blame(&file, arena, allow, slice_of("`allow` must be a list"));
    JSON_EACH (known, allow) {
        if (slice_equals(json_string(known), rule)) return NO_SLICE;
    }
    struct slice text = with_rule(arena, &file, rule);
    if (file.encoding != NULL && !recode(arena, "UTF-8", file.encoding, &text))
        return file_error(target, arena);
    error = file_check_access(target, arena);
    return error.len > 0 ? error : file_replace(target, arena, text);
}

/* The lock is the folder's, since a save puts another file in this one's place. Gives its
 * descriptor, or -1. */
static int lock_folder(struct arena *arena, const char *path)
{
    struct slice folder = {path, (size_t)(strrchr(path, '/') + 1 - path)};
    int fd = open(c_string(arena, folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 1; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES) {
            close(fd);
            return -1;
        }
        uv_sleep(LOCK_PAUSE_MS);
    }
    return fd;
}

struct slice config_save_rule(struct arena *arena, const char *path, struct slice rule)
{
    const struct workspace anywhere = {.root = "/"};
    struct file file = {slice_of(path)};
    /* It may come to hold tokens, so it is made for its owner alone. */
    if (!make_parents(arena, path, 0700)) return file_error(&file, arena);
    int made = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (made < 0 && errno != EEXIST) return file_error(&file, arena);
    if (made >= 0) close(made);

    struct slice error = file_find(&anywhere, arena, slice_of(path), &file);
    if (error.len > 0) return error;
    int lock = lock_folder(arena, file.path);
    if (lock < 0) return JOIN(arena, "cannot lock the folder of ", file_error(&file, arena));
    error = file_find(&anywhere, arena, slice_of(path), &file);
    if (error.len == 0) error = add_rule(arena, &file, rule);
    close(lock);
    return error;
}
