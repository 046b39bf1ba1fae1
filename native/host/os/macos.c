#ifdef __APPLE__

#include <copyfile.h>
#include <crt_externs.h>
#include <errno.h>
#include <fcntl.h>
#include <libproc.h>
#include <malloc/malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/event.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "host/os/os.h"

/* OS2. macOS has no signal for a parent's death. This reads the number of a group, and kills the
 * group when its input ends. */
#define WATCHDOG "read -r group || exit; read -r rest; kill -s KILL -- \"-$group\""

enum { WATCHDOG_EXIT_MICROSECONDS = 100, MOST_ARGUMENTS = 1024 };

char **os_environment(void)
{
    return *_NSGetEnviron();
}

size_t os_block_size(void *block)
{
    return malloc_size(block);
}

/* poll refuses devices such as /dev/tty, and select a descriptor that is too high. */
int os_poll(struct pollfd *watched, size_t count, int milliseconds)
{
    fd_set reading;
    fd_set writing;
    FD_ZERO(&reading);
    FD_ZERO(&writing);
    int end = 0;
    for (struct pollfd *each = watched; each < watched + count; each++) {
        if (each->fd >= FD_SETSIZE) return poll(watched, (nfds_t)count, milliseconds);
        if ((each->events & POLLIN) != 0) FD_SET(each->fd, &reading);
        if ((each->events & POLLOUT) != 0) FD_SET(each->fd, &writing);
        end = MAX_OF(end, each->fd + 1);
    }
    struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000};
    int ready = select(end, &reading, &writing, NULL, milliseconds < 0 ? NULL : &limit);
    for (struct pollfd *each = watched; ready >= 0 && each < watched + count; each++) {
        each->revents = (short)((FD_ISSET(each->fd, &reading) ? POLLIN : 0) |
                                (FD_ISSET(each->fd, &writing) ? POLLOUT : 0));
    }
    return ready;
}

/* libproc gives a device without a sign. */
static struct file_id id_in(const struct stat *file)
{
    return (struct file_id){(uint32_t)file->st_dev, file->st_ino};
}

struct file_id os_file_id_at(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? id_in(&file) : (struct file_id){0};
}

struct file_id os_file_id_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? id_in(&file) : (struct file_id){0};
}

static struct file_id id_of_descriptor(pid_t process, int fd)
{
    struct vnode_fdinfo info;
    if (proc_pidfdinfo(process, fd, PROC_PIDFDVNODEINFO, &info, sizeof info) != sizeof info)
        return (struct file_id){0};
    return (struct file_id){info.pvi.vi_stat.vst_dev, info.pvi.vi_stat.vst_ino};
}

bool os_has_open(pid_t process, struct file_id file, bool unknown)
{
    if (process == THIS_PROCESS) process = getpid();
    int bytes = proc_pidinfo(process, PROC_PIDLISTFDS, 0, NULL, 0);
    struct proc_fdinfo *list = bytes > 0 ? malloc((size_t)bytes) : NULL;
    if (list == NULL) return unknown;
    bytes = proc_pidinfo(process, PROC_PIDLISTFDS, 0, list, bytes);
    bool found = false;
    for (int i = 0; !found && i < bytes / (int)sizeof *list; i++) {
        found = list[i].proc_fdtype == PROX_FDTYPE_VNODE &&
                is_same_file(file, id_of_descriptor(process, list[i].proc_fd));
    }
    free(list);
    return bytes > 0 ? found : unknown;
}

struct timespec os_modified_at(struct stat status)
{
    return status.st_mtimespec;
}

struct timespec os_changed_at(struct stat status)
{
    return status.st_ctimespec;
}

bool os_rename_exclusively(const char *from, const char *to)
{
    return renamex_np(from, to, RENAME_EXCL) == 0;
}

void os_copy_attributes(const char *path, int fd, struct arena *scratch)
{
    (void)scratch;
    int source = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (source < 0) return;
    fcopyfile(source, fd, NULL, COPYFILE_XATTR | COPYFILE_ACL);
    close(source);
}

/* A mapping would keep the file, but not its description. */
bool os_hold(struct os_hold *hold, int fd)
{
    hold->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return hold->fd >= 0;
}

void os_release(struct os_hold *hold)
{
    close(hold->fd);
}

/* OS1. The child has only the descriptors that `files` names. */
static int start(char **arguments, char **environment, posix_spawn_file_actions_t *files,
                 pid_t *pid)
{
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);
    if (error == 0) {
        sigset_t signals;
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes, &signals);
        sigfillset(&signals);
        posix_spawnattr_setsigdefault(&attributes, &signals);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_CLOEXEC_DEFAULT |
                                                  POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
        do error = posix_spawn(pid, arguments[0], files, &attributes, arguments, environment);
        while (error == EINTR);
        posix_spawnattr_destroy(&attributes);
    }
    return error;
}

static int start_watchdog(struct os_child *child)
{
    char *arguments[] = {"/bin/sh", "-c", WATCHDOG, NULL};
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error != 0) return error;
    error = posix_spawn_file_actions_adddup2(&files, child->lifeline[0], STDIN_FILENO);
    if (error == 0) error = start(arguments, (char *[]){NULL}, &files, &child->watchdog);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* env searches PATH, since posix_spawnp goes wrong when it also changes the folder. */
static int start_command(const struct os_command *command, pid_t *pid)
{
    char *arguments[MOST_ARGUMENTS + 2] = {"/usr/bin/env"};
    for (size_t i = 0; command->arguments[i] != NULL; i++) {
        if (i == MOST_ARGUMENTS) return E2BIG;
        arguments[i + 1] = command->arguments[i];
    }
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error != 0) return error;
    bool is_ready = posix_spawn_file_actions_adddup2(&files, command->output, STDOUT_FILENO) == 0 &&
                    posix_spawn_file_actions_adddup2(&files, command->errors, STDERR_FILENO) == 0 &&
                    (command->input >= 0
                         ? posix_spawn_file_actions_adddup2(&files, command->input, STDIN_FILENO)
                         : posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null",
                                                            O_RDONLY, 0)) == 0 &&
                    posix_spawn_file_actions_addchdir_np(&files, command->folder) == 0;
    error = is_ready ? start(arguments, command->environment, &files, pid) : ENOMEM;
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* Where SIGCHLD is ignored, a wait that blocks would last until every other child had ended. */
static void untie_lifeline(const struct os_child *child)
{
    while (child->watchdog > 0 && waitpid(child->watchdog, NULL, WNOHANG) == 0) {
        kill(child->watchdog, SIGKILL);
        usleep(WATCHDOG_EXIT_MICROSECONDS);
    }
    for (size_t i = 0; i < COUNT_OF(child->lifeline); i++) close(child->lifeline[i]);
}

/* Both ends of the lifeline stay open here, so writing to it raises no SIGPIPE. */
int os_start(const struct os_command *command, struct os_child *child)
{
    *child = (struct os_child){0};
    int error = -uv_pipe(child->lifeline, 0, 0);
    if (error != 0) return error;
    error = start_watchdog(child);
    if (error == 0) error = start_command(command, &child->pid);
    if (error == 0) dprintf(child->lifeline[1], "%d\n", child->pid);
    if (error != 0) untie_lifeline(child);
    return error;
}

/* The event is never taken, so the queue stays readable until the child can be reaped. There is
 * no event for a child that has ended already. */
int os_watch_exit(const struct os_child *child)
{
    struct kevent change;
    EV_SET(&change, child->pid, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, NULL);
    int queue = kqueue();
    if (queue < 0 || kevent(queue, &change, 1, NULL, 0, NULL) == 0) return queue;
    close(queue);
    return -1;
}

bool os_has_ended(const struct os_child *child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

int os_reap(struct os_child *child)
{
    int status = -1;
    untie_lifeline(child);
    waitpid(child->pid, &status, WNOHANG);
    return status;
}

#endif
