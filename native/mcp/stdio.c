/* A server that is a child process, with a message on each line of its input and output. */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "host/secrets.h"
#include "mcp/launch.h"
#include "mcp/transport.h"

enum {
    READ_BYTES = 65536,
    LAST_READS = 64,
    LOG_BYTES = 1500,
    WATCH_MS = 1000, /* A child of its own may keep its output open after it has died. */
    ENDING_MS = 5,
    GRACE_MS = 500, /* From the end of its input to SIGTERM, and again to SIGKILL. */
};

enum stream { INPUT, OUTPUT, ERRORS, STREAMS };

struct mcp_process {
    struct resource resource;
    struct mcp_home *home;
    struct mcp_server *server; /* NULL once that has let go. */
    struct os_child child;
    bool is_reaped;
    int fds[STREAMS]; /* Each is -1 once it is closed. */
    uv_poll_t *polls[STREAMS];
    uv_timer_t *timer;
    uint64_t ending_ms; /* How long its input has been closed. */
    bool has_had_term;
    struct buffer unsent;
    size_t sent; /* Of `unsent`. */
    struct buffer line;
    struct buffer log; /* The end of its errors, and of output that was no message. */
};

static void close_stream(struct mcp_process *process, enum stream stream)
{
    if (process->fds[stream] < 0) return;
    reactor_discard(process->polls[stream]);
    close(process->fds[stream]);
    process->fds[stream] = -1;
}

static void release(struct resource *resource)
{
    struct mcp_process *process = CONTAINER_OF(resource, struct mcp_process, resource);
    if (!process->is_reaped) {
        kill(-process->child.pid, SIGKILL);
        os_reap(&process->child);
    }
    for (enum stream stream = INPUT; stream < STREAMS; stream++) close_stream(process, stream);
    reactor_forget(resource);
    reactor_discard(process->timer);
    buffer_free(&process->unsent);
    buffer_free(&process->line);
    buffer_free(&process->log);
    process->home->open_links--;
    heap_free(&process->home->reactor->heap, process);
}

static void add_to_log(struct mcp_process *process, struct slice bytes)
{
    struct buffer *log = &process->log;
    PUT(log, bytes);
    if (log->len <= LOG_BYTES) return;
    memmove(log->ptr, log->ptr + log->len - LOG_BYTES, LOG_BYTES);
    log->len = LOG_BYTES;
}

static void lose_for_size(struct mcp_process *process)
{
    struct arena scratch = {.heap = process->log.heap};
    mcp_server_lose(process->server,
                    JOIN(&scratch, "sent a message of more than ", MCP_MESSAGE_MIB, " MiB"));
    arena_free(&scratch);
}

static void take_output(struct mcp_process *process, struct slice bytes)
{
    struct buffer *line = &process->line;
    while (bytes.len > 0 && process->server != NULL) {
        size_t length = slice_find(bytes, 0, '\n');
        buffer_put_bytes(line, bytes.ptr, MIN_OF(length + 1, bytes.len));
        if (line->len > MCP_MESSAGE_BYTES) {
            lose_for_size(process);
        } else if (length < bytes.len) {
            if (!mcp_server_receive(process->server, buffer_slice(line)))
                add_to_log(process, buffer_slice(line));
            buffer_clear(line);
        }
        bytes = slice_from(bytes, length + 1);
    }
}

/* False if there was nothing. */
static bool read_stream(struct mcp_process *process, enum stream stream)
{
    char bytes[READ_BYTES];
    if (process->fds[stream] < 0) return false;
    ssize_t count = read(process->fds[stream], bytes, sizeof bytes);
    if (count == 0 || (count < 0 && errno != EAGAIN)) close_stream(process, stream);
    if (count > 0)
        (stream == OUTPUT ? take_output : add_to_log)(process, (struct slice){bytes, count});
    return count > 0;
}

static void reap(struct mcp_process *process)
{
    /* Until it is reaped, no other group can take its number. */
    kill(-process->child.pid, SIGKILL);
    int status = os_reap(&process->child);
    process->is_reaped = true;
    for (int i = 0; i < LAST_READS && read_stream(process, OUTPUT); i++) continue;
    for (int i = 0; i < LAST_READS && read_stream(process, ERRORS); i++) continue;
    struct arena scratch = {.heap = process->log.heap};
    struct slice reason = process->has_had_term ? slice_of("closed its input or output")
                          : WIFSIGNALED(status)
                              ? JOIN(&scratch, "was killed by signal ", WTERMSIG(status))
                              : JOIN(&scratch, "exited with status ", WEXITSTATUS(status));
    if (process->server != NULL) mcp_server_lose(process->server, reason);
    arena_free(&scratch);
    release(&process->resource);
}

static void watch(uv_timer_t *timer)
{
    struct mcp_process *process = timer->data;
    if (os_has_ended(&process->child)) {
        reap(process);
    } else if (process->fds[INPUT] < 0 && (process->ending_ms += ENDING_MS) % GRACE_MS == 0) {
        kill(-process->child.pid, process->has_had_term ? SIGKILL : SIGTERM);
        process->has_had_term = true;
    }
}

static void begin_ending(struct mcp_process *process)
{
    if (process->fds[INPUT] < 0) return;
    close_stream(process, INPUT);
    uv_timer_start(process->timer, watch, ENDING_MS, ENDING_MS);
}

static void readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct mcp_process *process = poll->data;
    read_stream(process,
                process->fds[OUTPUT] >= 0 && poll == process->polls[OUTPUT] ? OUTPUT : ERRORS);
    if (process->fds[OUTPUT] < 0) begin_ending(process);
}

/* False if the server takes no more. */
static bool flush(struct mcp_process *process)
{
    struct slice rest = slice_from(buffer_slice(&process->unsent), process->sent);
    if (process->fds[INPUT] < 0 || rest.len == 0) return true;
    ssize_t count = write(process->fds[INPUT], rest.ptr, rest.len);
    if (count < 0) return errno == EAGAIN;
    process->sent += (size_t)count;
    if (process->sent < process->unsent.len) return true;
    buffer_clear(&process->unsent);
    process->sent = 0;
    uv_poll_stop(process->polls[INPUT]);
    return true;
}

static void writable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    if (!flush(poll->data) || status < 0) begin_ending(poll->data);
}

static void send_line(struct mcp_server *server, const struct mcp_message *message)
{
    struct mcp_process *process = server->process;
    /* One that asks and asks, and reads no answer, must not fill the memory. */
    if (process->unsent.len > 2 * (size_t)MCP_MESSAGE_BYTES) begin_ending(process);
    if (process->fds[INPUT] < 0) return;
    PUT(&process->unsent, message->json, "\n");
    uv_poll_start(process->polls[INPUT], UV_WRITABLE, writable);
}

/* Fills `ours` with the other ends of the child's streams. Returns 0 or an errno. */
static int spawn(struct os_command *command, struct os_child *child, int ours[STREAMS])
{
    int *theirs[] = {&command->input, &command->output, &command->errors};
    int error = 0;
    size_t made = 0;
    for (int ends[2]; made < STREAMS && (error = -uv_pipe(ends, 0, 0)) == 0; made++) {
        ours[made] = ends[made == INPUT];
        *theirs[made] = ends[made != INPUT];
    }
    if (error == 0) error = os_start(command, child);
    for (size_t i = 0; i < made; i++) {
        close(*theirs[i]);
        if (error != 0) close(ours[i]);
    }
    return error;
}

static struct slice start(struct mcp_server *server, struct arena *arena)
{
    struct reactor *reactor = server->home->reactor;
    struct slice program = slice_of(server->settings.arguments[0]);
    struct os_command command = {0};
    struct mcp_process made = {{release}, server->home, server};
    if (!mcp_prepare_launch(server, arena, &command))
        return JOIN(arena, "cannot start: there is no ", quoted(program), " on the PATH");
    int error = spawn(&command, &made.child, made.fds);
    if (error != 0)
        return JOIN(arena, "cannot start ", program, " in ", command.folder, ": ", strerror(error));

    struct mcp_process *process = server->process = HEAP_NEW(&reactor->heap, struct mcp_process);
    *process = made;
    process->unsent = process->line = process->log = buffer_on_heap(&reactor->heap);
    for (enum stream stream = INPUT; stream < STREAMS; stream++) {
        process->polls[stream] = reactor_poll(reactor, process->fds[stream], process);
        if (stream != INPUT) uv_poll_start(process->polls[stream], UV_READABLE, readable);
    }
    process->timer = reactor_timer(reactor, process);
    uv_timer_start(process->timer, watch, WATCH_MS, WATCH_MS);
    reactor_keep(reactor, &process->resource);
    server->home->open_links++;
    return NO_SLICE;
}

static void forget(struct mcp_server *server, uint64_t id)
{
    (void)server, (void)id;
}

static void put_last_words(struct buffer *out, const struct mcp_process *process)
{
    struct arena scratch = {.heap = out->heap};
    struct slice log = buffer_slice(&process->log);
    size_t dropped = 0;
    if (log.len == LOG_BYTES)
        log = secrets_redact_tail(process->home->workspace->secrets, &scratch, log, &dropped);
    if (trim_space(log).len > 0) PUT(out, ". Its last output:\n", trim_space(log));
    arena_free(&scratch);
}

static void stop(struct mcp_server *server, bool gently)
{
    struct mcp_process *process = server->process;
    if (process == NULL) return;
    server->process = NULL;
    process->server = NULL;
    put_last_words(&server->trouble, process);
    if (process->is_reaped) return;
    if (gently) flush(process);
    if (!gently) kill(-process->child.pid, SIGKILL);
    begin_ending(process);
}

const struct mcp_transport mcp_stdio = {start, send_line, forget, stop};
