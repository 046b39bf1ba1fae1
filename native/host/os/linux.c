#ifdef __linux__

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "host/os/confine.h"

/* Not every C library names these. x86-64 and arm64 have the same numbers. */
enum { PIDFD_OPEN = 434, CLOSE_RANGE = 436, NO_REPLACE = 1, XATTR_MAX_BYTES = 65536 };

enum { SUPERVISOR_STACK_BYTES = 65536 };

char **os_environment(void)
{
    return environ;
}

size_t os_block_size(void *block)
{
    return malloc_usable_size(block);
}

int os_poll(struct pollfd *watched, size_t count, int milliseconds)
{
    return poll(watched, count, milliseconds);
}

/* It asks for no time. After that, Linux would give the next write a new timestamp, which costs the
 * next sync a third more. */
static struct file_id identify(int folder, const char *path)
{
    struct statx file;
    if (statx(folder, path, AT_EMPTY_PATH, STATX_INO, &file) != 0) return (struct file_id){0};
    return (struct file_id){(uint64_t)file.stx_dev_major << 32 | file.stx_dev_minor, file.stx_ino};
}

struct file_id os_file_id_at(const char *path)
{
    return identify(AT_FDCWD, path);
}

struct file_id os_file_id_of(int fd)
{
    return identify(fd, "");
}

bool os_has_open(pid_t process, struct file_id file, bool unknown)
{
    char path[32] = "/proc/self/fd";
    if (process != THIS_PROCESS) snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    if (folder == NULL) return unknown;
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(folder)) != NULL;)
        found = is_same_file(file, identify(dirfd(folder), entry->d_name));
    closedir(folder);
    return found;
}

struct timespec os_modified_at(struct stat status)
{
    return status.st_mtim;
}

struct timespec os_changed_at(struct stat status)
{
    return status.st_ctim;
}

bool os_rename_exclusively(const char *from, const char *to)
{
    if (syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, NO_REPLACE) == 0) return true;
    if (errno == EINVAL) errno = ENOTSUP;
    return false;
}

/* An access control list is one of them. Those that only root may set are left to the system. */
void os_copy_attributes(const char *path, int fd, struct arena *scratch)
{
    if (llistxattr(path, NULL, 0) <= 0) return;
    char *names = arena_alloc(scratch, XATTR_MAX_BYTES);
    char *value = arena_alloc(scratch, XATTR_MAX_BYTES);
    ssize_t length = llistxattr(path, names, XATTR_MAX_BYTES);
    for (char *name = names; name < names + length; name += strlen(name) + 1) {
        ssize_t size = lgetxattr(path, name, value, XATTR_MAX_BYTES);
        if (size >= 0) fsetxattr(fd, name, value, (size_t)size, 0);
    }
}

/* A mapping keeps the description too, and unlike a descriptor can be kept from a forked child. */
bool os_hold(struct os_hold *hold, int fd)
{
    hold->mapping = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    if (hold->mapping == MAP_FAILED) return false;
    madvise(hold->mapping, 1, MADV_DONTFORK);
    hold->process = getpid();
    return true;
}

void os_release(struct os_hold *hold)
{
    /* In a forked child, something else may have the address by now. */
    if (hold->process == getpid()) munmap(hold->mapping, 1);
}

/* The functions from here to `supervise` run in a child, with every signal blocked. Another thread
 * may have held any lock, so they must not allocate. */

/* Before Linux 5.9 the open ones have to be listed, and opendir would allocate. */
static bool close_from(int first)
{
    if (syscall(CLOSE_RANGE, first, ~0U, 0) == 0) return true;
    close(first);
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    if (folder < 0) return false;
    _Alignas(struct dirent) char entries[4096];
    for (long length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (struct dirent *entry = (void *)entries; (char *)entry < entries + length;
             entry = (void *)((char *)entry + entry->d_reclen)) {
            uint64_t fd = 0;
            if (slice_to_number(slice_of(entry->d_name), &fd) && (int)fd >= first &&
                (int)fd != folder)
                close((int)fd);
        }
    }
    return close(folder) == 0;
}

/* By way of copies, since one stream may have the number that another is to get. */
static bool give_streams(const struct os_command *command)
{
    int input = command->input >= 0 ? command->input : open("/dev/null", O_RDONLY);
    int streams[] = {input, command->output, command->errors};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        streams[i] = fcntl(streams[i], F_DUPFD, STDERR_FILENO + 1);
    for (int i = 0; i < (int)COUNT_OF(streams); i++) {
        if (streams[i] < 0 || dup2(streams[i], i) != i) return false;
    }
    return true;
}

/* OS1. Returns only if it fails. */
static void become(const struct os_command *command, bool leads_session)
{
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    if (leads_session) setsid();
    if (command->confinement != NULL && os_enter_confinement(command->confinement) != NULL) return;
    if (!give_streams(command) || !close_from(STDERR_FILENO + 1) || chdir(command->folder) != 0)
        return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(command->arguments[0], command->arguments, command->environment);
}

/* The cost of a fork, as in uv_spawn, grows with the process. posix_spawn cannot close descriptors
 * in musl, or before glibc 2.34. */
static int start(const struct os_command *command, bool leads_session, pid_t *pid)
{
    volatile int error = 0;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t child = vfork(); /* NOLINT(bugprone-unsafe-functions) */
    if (child == 0) {
        become(command, leads_session);
        error = errno;
        _exit(127);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (child < 0) return errno;
    if (error != 0) waitpid(child, NULL, 0);
    if (error == 0) *pid = child;
    return error;
}

static void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    kill(getpid(), number);
}

struct supervisor {
    const struct os_command *command;
    int report; /* Where it writes the result of `start`. */
};

static int supervise(void *context)
{
    struct supervisor *supervisor = context;
    pid_t pid = 0;
    int status = 0;
    setsid();
    signal(SIGCHLD, SIG_DFL);
    int error = start(supervisor->command, false, &pid);
    if (write(supervisor->report, &error, sizeof error) < 0 || error != 0) return 1;
    close_from(0);
    waitpid(pid, &status, 0);
    if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
    return WEXITSTATUS(status);
}

/* OS3. A clone with no exit signal sends no SIGCHLD, and is hidden from the program's own `wait`.
 * An exec would undo that, so the clone stays as the parent of the command. */
static int start_supervised(const struct os_command *command, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return errno;
    _Alignas(16) char stack[SUPERVISOR_STACK_BYTES];
    *pid = clone(supervise, stack + sizeof stack, 0, &(struct supervisor){command, ends[1]});
    int error = *pid < 0 ? errno : 0;
    close(ends[1]);
    if (error == 0 && read(ends[0], &error, sizeof error) != sizeof error) error = ECHILD;
    if (error != 0 && *pid > 0) waitpid(*pid, NULL, __WALL);
    close(ends[0]);
    return error;
}

/* Such a program would meet a child that it never started, and take its exit status away. One that
 * blocks SIGCHLD reads it with signalfd or sigwait. */
static bool program_reaps_children(const sigset_t *blocked)
{
    struct sigaction action;
    sigaction(SIGCHLD, NULL, &action);
    return action.sa_handler != SIG_DFL || (action.sa_flags & SA_NOCLDWAIT) != 0 ||
           sigismember(blocked, SIGCHLD);
}

/* OS2. Nobody else holds the pipe, so both its ends close when this process dies, and whichever is
 * second signals its owner. */
static void tie_lifeline(const struct os_child *child)
{
    for (size_t i = 0; i < COUNT_OF(child->lifeline); i++) {
        fcntl(child->lifeline[i], F_SETOWN, -child->pid);
        fcntl(child->lifeline[i], F_SETSIG, SIGKILL);
        fcntl(child->lifeline[i], F_SETFL, O_ASYNC);
    }
}

static void untie_lifeline(const struct os_child *child)
{
    for (size_t i = 0; i < COUNT_OF(child->lifeline); i++) fcntl(child->lifeline[i], F_SETFL, 0);
    for (size_t i = 0; i < COUNT_OF(child->lifeline); i++) close(child->lifeline[i]);
}

int os_start(const struct os_command *command, struct os_child *child)
{
    if (pipe2(child->lifeline, O_CLOEXEC) != 0) return errno;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = program_reaps_children(&before) ? start_supervised(command, &child->pid)
                                                : start(command, true, &child->pid);
    (error == 0 ? tie_lifeline : untie_lifeline)(child);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

/* Some sandboxes and kernels have no pidfd. */
int os_watch_exit(const struct os_child *child)
{
    return (int)syscall(PIDFD_OPEN, child->pid, 0);
}

bool os_has_ended(const struct os_child *child)
{
    siginfo_t info = {0};
    return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
           info.si_pid != 0;
}

int os_reap(struct os_child *child)
{
    int status = -1;
    waitpid(child->pid, &status, WNOHANG | __WALL);
    untie_lifeline(child);
    return status;
}

#endif
