/* A command gets a mount namespace in which all is read-only but its writable places. Landlock
 * could not do that alone: it has no exceptions inside a folder, and lets chmod through. It adds
 * what mounts leave open, which is devices. */
#ifdef __linux__

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/os/confine.h"
#include "host/system.h"

/* Not every C library names these. x86-64 and arm64 have the same numbers. */
enum {
    CALL_OPEN_TREE = 428,
    CALL_MOVE_MOUNT = 429,
    CALL_MOUNT_SETATTR = 442,
    CALL_CREATE_RULESET = 444,
    CALL_ADD_RULE = 445,
    CALL_RESTRICT_SELF = 446,

    RECURSIVELY = 0x8000,
    TREE_CLONE = 1,
    FROM_DESCRIPTOR = 4,
    ATTRIBUTE_READ_ONLY = 1,

    RULE_PATH_BENEATH = 1,
    ACCESS_WRITE_FILE = 1 << 1,
    ACCESS_REFER = 1 << 13,

    CAPABILITY_VERSION_3 = 0x20080522,
    /* Root keeps CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE and
     * NET_RAW. None of them can change a mount or write through one. */
    KEPT_CAPABILITIES = 0x24fb,
};

static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                      "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts"};

struct os_confinement {
    const struct os_place *places;
    size_t count;
    size_t writable_count;
    struct slice user_map;
    struct slice group_map;
};

void os_confine(struct os_command *command, struct arena *arena, const struct os_place *places,
                size_t count)
{
    uint64_t user = geteuid();
    uint64_t group = getegid();
    size_t writable = 0;
    while (writable < count && places[writable].access == OS_WRITABLE) writable++;
    struct os_confinement *confinement = ARENA_NEW(arena, struct os_confinement);
    *confinement =
        (struct os_confinement){places, count, writable, JOIN(arena, user, " ", user, " 1"),
                                JOIN(arena, group, " ", group, " 1")};
    command->confinement = confinement;
}

/* The functions from here to os_enter_confinement run in a child, and must not allocate. */

static bool write_file(const char *path, struct slice text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text.ptr, text.len) == (ssize_t)text.len && close(fd) == 0;
}

/* Root needs no user namespace, in which it would lose its way into other users' files. */
static bool enter_namespace(const struct os_confinement *confinement)
{
    if (unshare(CLONE_NEWNS) != 0 && (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
                                      !write_file("/proc/self/setgroups", slice_of("deny")) ||
                                      !write_file("/proc/self/uid_map", confinement->user_map) ||
                                      !write_file("/proc/self/gid_map", confinement->group_map))) {
        return false;
    }
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static int copy_tree(const char *path)
{
    return (int)syscall(CALL_OPEN_TREE, AT_FDCWD, path,
                        TREE_CLONE | O_CLOEXEC | RECURSIVELY | AT_SYMLINK_NOFOLLOW);
}

static bool make_read_only(int fd, const char *path)
{
    uint64_t attributes[4] = {ATTRIBUTE_READ_ONLY};
    return syscall(CALL_MOUNT_SETATTR, fd, path, AT_EMPTY_PATH | RECURSIVELY, attributes,
                   sizeof attributes) == 0;
}

static bool attach(int tree, const char *path)
{
    return syscall(CALL_MOVE_MOUNT, tree, "", AT_FDCWD, path, FROM_DESCRIPTOR) == 0 &&
           close(tree) == 0;
}

static bool mount_places(const struct os_confinement *confinement)
{
    const struct os_place *places = confinement->places;
    size_t writable = confinement->writable_count;
    /* A mount on the root would not be seen. */
    if (writable == 0 || strcmp(places[0].path, "/") != 0) {
        int trees[MOST_WRITABLE_PLACES];
        for (size_t i = 0; i < writable; i++) {
            trees[i] = copy_tree(places[i].path);
            if (trees[i] < 0) return false;
        }
        if (!make_read_only(AT_FDCWD, "/")) return false;
        for (size_t i = 0; i < writable; i++) {
            if (!attach(trees[i], places[i].path)) return false;
        }
    }
    /* A mount point cannot be renamed. These are copies of the confined view, so a link that was
     * swapped in meanwhile opens nothing up. */
    for (size_t i = writable; i < confinement->count; i++) {
        int tree = copy_tree(places[i].path);
        if (tree < 0 || (places[i].access == OS_READ_ONLY && !make_read_only(tree, "")) ||
            !attach(tree, places[i].path))
            return false;
    }
    return true;
}

/* What gets no rule stays closed, so a failure needs no report. */
static void allow(int ruleset, const char *path, uint64_t access)
{
    struct __attribute__((packed)) {
        uint64_t access;
        int32_t fd;
    } rule = {access, open(path, O_PATH | O_CLOEXEC)};
    syscall(CALL_ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0);
    close(rule.fd);
}

/* Without ACCESS_REFER, from Linux 5.19, no file could be moved to another folder. */
static bool close_devices(const struct os_confinement *confinement)
{
    uint64_t handled = ACCESS_WRITE_FILE | ACCESS_REFER;
    int ruleset = (int)syscall(CALL_CREATE_RULESET, &handled, sizeof handled, 0);
    if (ruleset < 0) return geteuid() != 0; /* Disks are closed to other users anyway. */
    for (size_t i = 0; i < COUNT_OF(devices); i++) allow(ruleset, devices[i], ACCESS_WRITE_FILE);
    for (size_t i = 0; i < confinement->writable_count; i++) {
        allow(ruleset, confinement->places[i].path, ACCESS_WRITE_FILE);
        allow(ruleset, confinement->places[i].path, ACCESS_REFER); /* Only a folder takes it. */
    }
    return syscall(CALL_RESTRICT_SELF, ruleset, 0) == 0;
}

static bool drop_capabilities(void)
{
    uint32_t header[2] = {CAPABILITY_VERSION_3};
    struct {
        uint32_t effective, permitted, inheritable;
    } sets[2] = {0};
    if (syscall(SYS_capget, header, sets) != 0) return false;
    uint32_t kept = sets[0].permitted & KEPT_CAPABILITIES;
    memset(sets, 0, sizeof sets);
    sets[0].effective = sets[0].permitted = kept;
    return syscall(SYS_capset, header, sets) == 0;
}

const char *os_enter_confinement(const struct os_confinement *confinement)
{
    if (!enter_namespace(confinement)) return "it allows no user namespace";
    if (!mount_places(confinement)) return "it cannot make mounts read-only, as Linux 5.12 can";
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !drop_capabilities())
        return "it cannot drop privileges";
    return close_devices(confinement) ? NULL : "root needs the Landlock of Linux 5.19";
}

struct trial {
    const struct os_confinement *confinement;
    const char *fault;
    int error;
};

static int try_entering(void *context)
{
    struct trial *trial = context;
    trial->fault = os_enter_confinement(trial->confinement);
    trial->error = errno;
    return 0;
}

/* The child shares this memory, and with no exit signal it is hidden from the program (OS3). */
struct slice os_check_confinement(struct arena *arena)
{
    enum { STACK_BYTES = 65536 };
    struct os_command command = {0};
    os_confine(&command, arena, NULL, 0);
    struct trial trial = {command.confinement, "it killed the process that tried", EPERM};
    _Alignas(16) char stack[STACK_BYTES];
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(try_entering, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &trial);
    if (child < 0) trial = (struct trial){.fault = "it starts no process", errno};
    if (child > 0) waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (trial.fault == NULL) return NO_SLICE;
    return JOIN(arena, trial.fault, " (", strerror(trial.error), ")");
}

#endif
