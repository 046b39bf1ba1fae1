#include "cli/program.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/footprint.h"
#include "cli/keyboard/editor.h"
#include "cli/keyboard/history.h"
#include "cli/keyboard/typing.h"
#include "cli/screen/wrap.h"
#include "cli/settings/servers.h"
#include "hand/remote.h"
#include "host/os/os.h"

#define SAY_LABEL "cairn: "

static void publish(void *display, struct host *host, uint32_t id, yyjson_val *event)
{
    (void)host;
    (void)id;
    display_event(display, event);
}

void program_init(struct program *program)
{
    struct reactor *reactor = &program->reactor;
    reactor_init(reactor);
    program->arena.heap = program->scratch.heap = &reactor->heap;
    stream_init(&program->out, STDOUT_FILENO, &reactor->heap);
    stream_init(&program->err, STDERR_FILENO, &reactor->heap);
    display_init(&program->display, reactor, &program->out, &program->err);
    host_init(&program->host, reactor, NULL);
    program->host.published = (struct handler){publish, &program->display};
    signal(SIGPIPE, SIG_IGN);
}

_Noreturn void program_exit(struct program *program, int status)
{
    if (program->opened) host_call(&program->host, &program->scratch, slice_of("{\"close\":{}}"));
    display_close(&program->display);
    stream_flush(&program->out);
    if (program->out.error == EPIPE) {
        status = EXIT_SIGNAL + SIGPIPE;
    } else if (program->out.error != 0) {
        SAY(program, "cannot write the output: ", strerror(program->out.error));
        status = EXIT_FAILED;
    }
    editor_close(program->editor);
    typing_close(program->typing);
    history_close(program);
    host_close(&program->host);
    remote_close(program->remote);
    servers_close(program->servers);
    if (program->workspace.reactor != NULL) workspace_close(&program->workspace);
    for (size_t i = 0; i < COUNT_OF(program->signals); i++) reactor_discard(program->signals[i]);
    reactor_close(&program->reactor);
    footprint_exit(status);
}

void program_say(struct program *program, struct slice message)
{
    struct stream *err = &program->err;
    status_erase(&program->display.status);
    struct buffer safe = buffer_in(&program->scratch);
    put_text(&safe, message);
    put_styled(err, BOLD, SAY_LABEL);
    /* A hint's command has to stay one line, to be copied. */
    bool wraps = err->is_terminal && !slice_contains(message, "--session ") &&
                 !slice_contains(message, "\n");
    struct slice rest = buffer_slice(&safe);
    for (size_t taken = strlen(SAY_LABEL); wraps && rest.len > 0; taken = 0) {
        struct row_break row =
            wrap_find_break(rest, stream_width(err) - MIN_OF(stream_width(err), taken), false);
        if (row.next >= rest.len) break;
        PUT(&err->pending, ((struct slice){rest.ptr, row.end}), "\n");
        rest = slice_from(rest, row.next);
    }
    PUT(&err->pending, rest, "\n");
    stream_flush(err);
}

_Noreturn void program_fail(struct program *program, int status, struct slice error)
{
    display_animate(&program->display, false);
    program_say(program, error);
    if (program->recovery != NULL) longjmp(*program->recovery, 1);
    program_exit(program, status);
}

bool program_try(struct program *program, void (*work)(void *context), void *context)
{
    jmp_buf recovery;
    if (setjmp(recovery) != 0) {
        program->recovery = NULL;
        return false;
    }
    program->recovery = &recovery;
    work(context);
    program->recovery = NULL;
    return true;
}

void program_check(struct program *program, int status, struct slice error)
{
    if (error.len > 0) program_fail(program, status, error);
}

yyjson_val *program_ask(struct program *program, struct slice json)
{
    struct command command = host_call(&program->host, &program->scratch, json);
    if (command.ok == NULL) program_fail(program, EXIT_FAILED, command.error);
    return command.ok;
}

static void signalled(uv_signal_t *handle, int number)
{
    struct program *program = handle->data;
    if (number == SIGINT) program->interrupted = true;
    if (number != SIGINT) program->stopped_by = number;
}

void program_catch_signals(struct program *program)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        bool under_nohup = numbers[i] == SIGHUP && action.sa_handler == SIG_IGN;
        if (program->signals[i] != NULL || under_nohup) continue;
        program->signals[i] = reactor_signal(&program->reactor, program);
        uv_signal_start(program->signals[i], signalled, numbers[i]);
    }
}

void program_heed_signals(struct program *program)
{
    if (program->stopped_by != 0) program_exit(program, EXIT_SIGNAL + program->stopped_by);
    if (program->out.error != 0) program_exit(program, EXIT_FAILED);
}

/* libuv would make `fd` non-blocking, for every process that shares it. */
bool program_wait(struct program *program, int fd, int64_t milliseconds, const bool *flag)
{
    uv_loop_t *loop = &program->reactor.loop;
    uv_update_time(loop);
    uint64_t deadline = uv_now(loop) + (uint64_t)milliseconds;
    for (;;) {
        uv_run(loop, UV_RUN_NOWAIT);
        if (program->interrupted || program->stopped_by != 0 || (flag != NULL && *flag))
            return false;
        if (milliseconds >= 0 && uv_now(loop) >= deadline) return false;
        int timeout = uv_loop_alive(loop) ? uv_backend_timeout(loop) : -1;
        int left = (int)MIN_OF(deadline - uv_now(loop), INT32_MAX);
        if (milliseconds >= 0 && (timeout < 0 || left < timeout)) timeout = left;
        struct pollfd watched[] = {{fd, POLLIN, 0}, {uv_backend_fd(loop), POLLIN, 0}};
        if (os_poll(watched, COUNT_OF(watched), timeout) > 0 && watched[0].revents != 0)
            return true;
    }
}

struct slice program_state_folder(struct program *program)
{
    const char *state = environment_variable("XDG_STATE_HOME");
    const char *home = environment_variable("HOME");
    /* Its specification says to ignore one that is relative. */
    if (state != NULL && state[0] == '/') return JOIN(&program->arena, state, "/cairn/");
    return home != NULL ? JOIN(&program->arena, home, "/.local/state/cairn/") : NO_SLICE;
}

/* It is kept out of the workspace, so that no checkout can bring along a turn to be resumed, and no
 * commit can carry a conversation away. */
static const char *default_database(struct program *program)
{
    enum { NAME_BYTES = 64 };
    struct arena *arena = &program->arena;
    struct slice folder = program_state_folder(program);
    if (folder.len == 0) FAIL(program, EXIT_USAGE, "HOME is not set: give --db");
    const char *root = program->workspace.root;
    struct slice name = text_head(slice_of(strrchr(root, '/') + 1), NAME_BYTES);
    return c_string(arena, JOIN(arena, folder, name, "-", slice_hash(slice_of(root)), ".db"));
}

bool program_open_database(struct program *program, bool create)
{
    if (program->host.database != NULL) return true;
    const char *path =
        program->options.db != NULL ? program->options.db : environment_variable("CAIRN_DB");
    program->database_path = path = path != NULL ? path : default_database(program);
    if (!create && access(path, F_OK) != 0 && errno == ENOENT) return false;
    program_check(program, EXIT_FAILED,
                  database_open(&program->host.database, &program->scratch, path));
    return true;
}

struct slice program_hint(struct program *program, const char *command)
{
    const struct options *options = &program->options;
    struct buffer out = buffer_in(&program->scratch);
    PUT(&out, "cairn ", command, command[0] != '\0' ? " " : "", "--session ");
    put_shell_word(&out, program->session);
    PUT(&out, options->yes != NULL ? " --yes" : "",
        options->unconfined != NULL ? " --unconfined" : "");
    if (options->executor != NULL) {
        PUT(&out, " --executor ");
        put_shell_word(&out, slice_of(options->executor));
    }
    if (options->db != NULL || options->workspace != NULL) {
        PUT(&out, options->db != NULL ? " --db " : " -C ");
        put_shell_word(&out, slice_of(options->db != NULL ? options->db : options->workspace));
    }
    return buffer_slice(&out);
}
