/* The bash tool. Each command has a session and process group of its own.
 *
 *   RUNNING --exits--> DRAINING --pipe closes--> freed
 *      `--timeout or abort--> STOPPING --exits, and its group is killed--> freed
 *
 * The call ends when the shell exits, whatever it left in the background. While DRAINING their
 * output is read and dropped, so that a server neither blocks nor dies of a closed pipe. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "host/os/os.h"
#include "tools/capture.h"
#include "tools/confinement.h"
#include "tools/encoding.h"
#include "tools/notes.h"
#include "tools/refused_write.h"
#include "tools/seen.h"

enum {
    DEFAULT_SECONDS = 120,
    ADVISED_SECONDS = 600,
    GRACE_MS = 250,
    EXIT_POLL_MS = 10,
    READ_BYTES = 65536,
    ARGUMENT_BYTES = 131072, /* The most that Linux passes as one, with its NUL. */
};

enum shell_state { SHELL_RUNNING, SHELL_STOPPING, SHELL_DRAINING };

struct shell {
    struct workspace *workspace;
    struct tool_run *run; /* NULL once it is done or aborted. */
    struct shell *next;
    enum shell_state state;
    struct os_child child;
    int pipe; /* -1 once every writer has closed it. */
    int exit_fd;
    void *exit_watcher; /* A poll of `exit_fd`, or a timer if that is -1. */
    uv_poll_t *poll;
    uv_timer_t *timer;
    uint64_t seconds;
    bool is_confined;
    struct buffer session;
    struct buffer call_id;
    struct capture output;
};

static void close_pipe(struct shell *shell)
{
    if (shell->pipe < 0) return;
    reactor_discard(shell->poll);
    close(shell->pipe);
    shell->pipe = -1;
}

static void shell_free(struct shell *shell)
{
    struct shell **link = &shell->workspace->shells;
    while (*link != shell) link = &(*link)->next;
    *link = shell->next;
    close_pipe(shell);
    reactor_discard(shell->timer);
    buffer_free(&shell->session);
    buffer_free(&shell->call_id);
    buffer_free(&shell->output.whole);
    heap_free(&shell->workspace->reactor->heap, shell);
}

static ssize_t read_output(struct shell *shell)
{
    char bytes[READ_BYTES];
    ssize_t count = read(shell->pipe, bytes, sizeof bytes);
    if (count > 0 && shell->run != NULL) capture_add(&shell->output, (struct slice){bytes, count});
    if (count > 0 && shell->run != NULL && shell->run->printed != NULL)
        shell->run->printed(shell->run, (struct slice){bytes, count});
    return count;
}

static void readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct shell *shell = poll->data;
    ssize_t count = read_output(shell);
    if (count > 0 || (count < 0 && errno == EAGAIN)) return;
    close_pipe(shell);
    if (shell->state == SHELL_DRAINING) shell_free(shell);
}

/* Reads only what is in the pipe by now, since a background child may write for ever. */
static void read_rest(struct shell *shell)
{
    int waiting = 0;
    if (shell->pipe < 0 || ioctl(shell->pipe, FIONREAD, &waiting) != 0) return;
    for (ssize_t count = 1; waiting > 0 && count > 0; waiting -= count) count = read_output(shell);
}

/* Appends the output. Returns why a script cannot have it as a value, or nothing. */
static struct slice put_output(struct buffer *out, struct shell *shell, struct arena *scratch)
{
    struct capture *output = &shell->output;
    struct slice whole = buffer_slice(&output->whole);
    struct slice fault = NO_SLICE;
    if (output->keeps_whole && whole.len < output->total) {
        fault = JOIN(scratch, "has ", output->total, " bytes, and a script gets at most ",
                     SCRIPT_VALUE_BYTES, ". Filter it, or send it to a file");
    } else if (!slice_equals(text_repaired(scratch, whole), whole)) {
        fault = slice_of("is not UTF-8. Pass it through iconv or base64");
    }
    bool gives_whole = output->keeps_whole && fault.len == 0;
    if (gives_whole) PUT(out, whole);
    if (!gives_whole) capture_put(out, output, shell->workspace->secrets, scratch);
    struct tool_call call = {shell->workspace, scratch, .session = buffer_slice(&shell->session)};
    seen_add_output(&call, gives_whole ? whole : (struct slice){output->bytes, output->kept});
    buffer_free(&output->whole);
    return fault;
}

/* `status` is -1 if the program around this one has taken it. */
static void report(struct shell *shell, int status, struct slice repaired)
{
    struct arena scratch = {.heap = &shell->workspace->reactor->heap};
    struct buffer text = buffer_in(&scratch);
    read_rest(shell);
    struct slice fault = put_output(&text, shell, &scratch);

    bool ok = fault.len == 0 && shell->state == SHELL_RUNNING && WIFEXITED(status) &&
              WEXITSTATUS(status) == 0 && repaired.len == 0 &&
              !(shell->is_confined && refused_write_misled_git(buffer_slice(&text)));
    /* A script's value is the output alone. */
    struct slice note =
        shell->is_confined && !(ok && shell->output.keeps_whole)
            ? refused_write_note(shell->workspace, &scratch, buffer_slice(&text), !ok)
            : NO_SLICE;
    if ((!ok || note.len > 0) && text.len > 0 && text.ptr[text.len - 1] != '\n') PUT(&text, "\n");
    PUT(&text, note, repaired);
    if (fault.len > 0) PUT(&text, "[the command ran, but its output ", fault, "]\n");
    if (shell->state == SHELL_STOPPING) {
        PUT(&text, "[timed out after ", shell->seconds, " s, and was killed]");
    } else if (status == -1) {
        PUT(&text, "[the command has ended, but its exit status is not known]");
    } else if (WIFSIGNALED(status)) {
        PUT(&text, "[killed by signal ", WTERMSIG(status), "]");
    } else if (!ok) {
        PUT(&text, "[exit status ", WEXITSTATUS(status), "]");
    }
    struct tool_run *run = shell->run;
    shell->run = NULL;
    struct slice said = buffer_slice(&text);
    tool_finish(shell->workspace, run, &scratch,
                ok ? (struct tool_result){.text = said} : tool_failed(said));
    arena_free(&scratch);
}

static void reap_if_exited(struct shell *shell)
{
    if (!os_has_ended(&shell->child)) return;
    /* Until the shell is reaped, no other group can take its number. */
    if (shell->state == SHELL_STOPPING) kill(-shell->child.pid, SIGKILL);
    int status = os_reap(&shell->child);
    reactor_discard(shell->exit_watcher);
    if (shell->exit_fd >= 0) close(shell->exit_fd);
    uv_timer_stop(shell->timer);
    struct arena scratch = {.heap = &shell->workspace->reactor->heap};
    struct slice repaired =
        shell->is_confined ? confinement_repair(shell->workspace, &scratch) : NO_SLICE;
    if (shell->run != NULL) report(shell, status, repaired);
    arena_free(&scratch);
    if (shell->state == SHELL_STOPPING || shell->pipe < 0) {
        shell_free(shell);
    } else {
        shell->state = SHELL_DRAINING;
    }
}

static void exit_noticed(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    reap_if_exited(poll->data);
}

static void exit_poll_due(uv_timer_t *timer)
{
    reap_if_exited(timer->data);
}

/* SIGCHLD belongs to the program around this one. */
static void watch_exit(struct shell *shell)
{
    struct reactor *reactor = shell->workspace->reactor;
    shell->exit_fd = os_watch_exit(&shell->child);
    if (shell->exit_fd >= 0) {
        shell->exit_watcher = reactor_poll(reactor, shell->exit_fd, shell);
        uv_poll_start(shell->exit_watcher, UV_READABLE, exit_noticed);
    } else {
        shell->exit_watcher = reactor_timer(reactor, shell);
        uv_timer_start(shell->exit_watcher, exit_poll_due, EXIT_POLL_MS, EXIT_POLL_MS);
    }
}

static void grace_ended(uv_timer_t *timer)
{
    kill(-((struct shell *)timer->data)->child.pid, SIGKILL);
}

static void stop(uv_timer_t *timer)
{
    struct shell *shell = timer->data;
    if (shell->state != SHELL_RUNNING) return;
    shell->state = SHELL_STOPPING;
    kill(-shell->child.pid, SIGTERM);
    timer_start(timer, grace_ended, GRACE_MS);
}

void workspace_abort(struct tool_run *run)
{
    run->shell->run = NULL;
    stop(run->shell->timer);
}

void workspace_signal(struct tool_run *run, int number)
{
    kill(-run->shell->child.pid, number);
}

struct slice workspace_tail(const struct workspace *workspace, struct arena *arena,
                            struct slice call_id)
{
    for (const struct shell *shell = workspace->shells; shell != NULL; shell = shell->next) {
        if (shell->run != NULL && slice_equals(buffer_slice(&shell->call_id), call_id))
            return capture_tail(&shell->output, workspace->secrets, arena);
    }
    return NO_SLICE;
}

void shell_close_all(struct workspace *workspace)
{
    while (workspace->shells != NULL) {
        if (workspace->shells->state == SHELL_DRAINING) {
            shell_free(workspace->shells);
        } else {
            stop(workspace->shells->timer);
            reactor_step(workspace->reactor);
        }
    }
}

struct tool_check shell_check(const struct tool_call *call)
{
    struct slice command = json_get_string(call->input, "command");
    uint64_t most_seconds = MAX_OF((call->timeout_ms + 999) / 1000, ADVISED_SECONDS);
    struct slice mark = notes_find_added_redaction(call, NO_SLICE, command);
    struct tool_check check = {0};
    if (mark.len > 0) {
        check.error = JOIN(call->scratch, "bash did not run: the command holds ", mark);
    } else if (has_nul(command)) {
        check.error = slice_of("a command cannot hold a NUL");
    } else if (command.len >= ARGUMENT_BYTES) {
        check.error = slice_of("the command is too long: write it to a file, and run that");
    } else if (json_get_number(call->input, "timeout") > most_seconds) {
        check.error =
            JOIN(call->scratch, "bash did not run: \"timeout\" is in seconds, and at most ",
                 most_seconds, ". Run a longer command in the background");
    }
    return check;
}

struct slice shell_start(const struct tool_call *call, struct tool_run *run)
{
    struct workspace *workspace = call->workspace;
    struct reactor *reactor = workspace->reactor;
    struct arena *scratch = call->scratch;
    struct slice refusal = shell_check(call).error;
    if (refusal.len > 0) return refusal;

    char *text = c_string(scratch, json_get_string(call->input, "command"));
    struct os_command command = {(char *[]){"bash", "-c", "--", text, NULL}, workspace->root,
                                 secrets_clean_environment(workspace->secrets, scratch), -1};
    if (call_is_confined(call)) refusal = confinement_apply(call, &command);
    if (refusal.len > 0) return refusal;

    int ends[2];
    int error = -uv_pipe(ends, 0, 0);
    if (error != 0) return JOIN(scratch, "cannot run bash: ", strerror(error));
    command.output = command.errors = ends[1];
    struct os_child child;
    error = os_start(&command, &child);
    close(ends[1]);
    if (error != 0) {
        close(ends[0]);
        return JOIN(scratch, "cannot run bash in ", workspace->root, ": ", strerror(error));
    }

    uint64_t seconds = json_get_number(call->input, "timeout");
    struct shell *shell = HEAP_NEW(&reactor->heap, struct shell);
    shell->workspace = workspace;
    shell->run = run;
    shell->is_confined = call_is_confined(call);
    shell->session = buffer_on_heap(&reactor->heap);
    PUT(&shell->session, call->session);
    shell->call_id = buffer_on_heap(&reactor->heap);
    PUT(&shell->call_id, call->id);
    shell->output.keeps_whole = call->is_for_script;
    shell->output.whole = buffer_on_heap(&reactor->heap);
    shell->next = workspace->shells;
    shell->child = child;
    shell->pipe = ends[0];
    shell->poll = reactor_poll(reactor, ends[0], shell);
    shell->timer = reactor_timer(reactor, shell);
    shell->seconds = seconds > 0 ? seconds : DEFAULT_SECONDS;
    workspace->shells = run->shell = shell;
    uv_poll_start(shell->poll, UV_READABLE, readable);
    watch_exit(shell);
    timer_start(shell->timer, stop, shell->seconds * 1000);
    return NO_SLICE;
}
