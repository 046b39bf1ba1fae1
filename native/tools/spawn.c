#include "tools/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SUPERVISOR_STACK_BYTES = 65536 };

struct launch {
    const struct spawn *spawn;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int report; /* Where a supervisor writes the result of `start`. */
};

/* Unlike uv_spawn this does not fork, so its cost does not grow with the process. */
static int start(struct launch *launch, short flags, pid_t *pid)
{
    char *arguments[] = {"bash", "-c", "--", launch->spawn->command, NULL};
    posix_spawnattr_setflags(&launch->attributes,
                             (short)(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
    return posix_spawnp(pid, "bash", &launch->files, &launch->attributes, arguments,
                        launch->spawn->environment);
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

/* Runs in a copy of the process with every signal blocked. Another thread may have held any lock,
 * so it must not allocate. */
static int supervise(void *context)
{
    struct launch *launch = context;
    pid_t pid = 0;
    int status = 0;
    setsid();
    signal(SIGCHLD, SIG_DFL);
    int error = start(launch, 0, &pid);
    if (write(launch->report, &error, sizeof error) < 0 || error != 0) return 1;
    closefrom(0);
    waitpid(pid, &status, 0);
    if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
    return WEXITSTATUS(status);
}

/* A clone with no exit signal sends no SIGCHLD, and is hidden from the program's own `wait`. An
 * exec would undo that, so the clone stays as the parent of bash. */
static int start_supervised(struct launch *launch, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return errno;
    launch->report = ends[1];

    _Alignas(16) char stack[SUPERVISOR_STACK_BYTES];
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *pid = clone(supervise, stack + sizeof stack, 0, launch);
    int error = *pid < 0 ? errno : 0;
    close(ends[1]);
    if (error == 0 && read(ends[0], &error, sizeof error) != sizeof error) error = ECHILD;
    if (error != 0 && *pid > 0) waitpid(*pid, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    return error;
}

/* Such a program would meet a child that it never started, and take its exit status away. One that
 * blocks SIGCHLD reads it with signalfd or sigwait. */
static bool program_reaps_children(void)
{
    struct sigaction action;
    sigset_t blocked;
    sigaction(SIGCHLD, NULL, &action);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return action.sa_handler != SIG_DFL || (action.sa_flags & SA_NOCLDWAIT) != 0 ||
           sigismember(&blocked, SIGCHLD);
}

int spawn_bash(const struct spawn *spawn, pid_t *pid)
{
    struct launch launch = {spawn};
    posix_spawn_file_actions_init(&launch.files);
    posix_spawn_file_actions_adddup2(&launch.files, spawn->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&launch.files, spawn->output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&launch.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&launch.files, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&launch.files, spawn->folder);

    sigset_t signals;
    posix_spawnattr_init(&launch.attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&launch.attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&launch.attributes, &signals);

    int error = program_reaps_children() ? start_supervised(&launch, pid)
                                         : start(&launch, POSIX_SPAWN_SETSID, pid);
    posix_spawnattr_destroy(&launch.attributes);
    posix_spawn_file_actions_destroy(&launch.files);
    return error;
}
