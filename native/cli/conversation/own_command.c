/* !command: the person's own command. It runs as a call of bash does, and its result goes with the
 * next prompt. */
#include "cli/conversation/slash.h"
#include "cli/screen/notice.h"

enum {
    YEAR_SECONDS = 365 * 24 * 60 * 60,
    WAITING_BYTES = 256 << 10, /* Of results that wait for a prompt. */
    LONGEST_CHARACTER = 4,
    PATIENCE_MS = 500, /* For a command to heed a signal. */
};

/* An editor would wait for ever for a terminal. */
#define WITHOUT_EDITOR "unset VISUAL; export EDITOR=false; "

struct own_run {
    struct tool_run run;
    struct program *program;
    struct buffer unshown; /* The start of a character whose end has yet to come. */
    bool is_mid_line;
    bool is_done;
    bool ok;
    struct slice result;
};

static void show(struct own_run *own, size_t length)
{
    struct stream *err = &own->program->err;
    if (length == 0) return;
    put_text(&err->pending, (struct slice){own->unshown.ptr, length});
    stream_flush(err);
    own->is_mid_line = own->unshown.ptr[length - 1] != '\n';
    own->unshown.len -= length;
    memmove(own->unshown.ptr, own->unshown.ptr + length, own->unshown.len);
}

static void printed(struct tool_run *run, struct slice bytes)
{
    struct own_run *own = CONTAINER_OF(run, struct own_run, run);
    PUT(&own->unshown, bytes);
    size_t length = own->unshown.len;
    for (size_t back = 1; back < LONGEST_CHARACTER && back <= own->unshown.len; back++) {
        uint8_t byte = own->unshown.ptr[own->unshown.len - back];
        if (byte >= 0xC0) length = own->unshown.len - back;
        if (byte < 0x80 || byte >= 0xC0) break;
    }
    show(own, length);
}

static void done(struct tool_run *run, bool ok, struct slice result)
{
    struct own_run *own = CONTAINER_OF(run, struct own_run, run);
    struct arena *scratch = &own->program->scratch;
    own->result = ok ? json_string(json_parse(scratch, result)) : arena_keep(scratch, result);
    own->ok = ok;
    own->is_done = true;
}

static void run_to_end(struct program *program, struct own_run *own, struct slice command)
{
    struct arena *scratch = &program->scratch;
    /* The conversation may have no id yet, so what it is shown is noted under its session's name.
     */
    struct slice request =
        JOIN(scratch, "{\"session\":", quoted(program->session),
             ",\"timeout_ms\":", (uint64_t)YEAR_SECONDS * 1000,
             ",\"approved_by\":\"\",\"input\":{\"command\":",
             quoted(JOIN(scratch, WITHOUT_EDITOR, command)), ",\"timeout\":", YEAR_SECONDS, "}}");
    program->workspace.reads = program->host.database;
    workspace_start(&program->workspace, &own->run, slice_of("bash"), json_parse(scratch, request));
    for (bool is_first = true; !own->is_done;) {
        program_wait(program, -1, -1, &own->is_done);
        if (!own->is_done && program->stopped_by != 0) workspace_abort(&own->run);
        program_heed_signals(program);
        bool interrupts = !own->is_done && program->interrupted;
        program->interrupted = false;
        if (!interrupts) continue;
        /* SIGTERM lets a program such as git remove its locks. */
        workspace_signal(&own->run, is_first ? SIGINT : SIGTERM);
        program_wait(program, -1, PATIENCE_MS, &own->is_done);
        if (!own->is_done && is_first) NOTICE(program, DIM, "Another Ctrl-C kills it.");
        if (!own->is_done && !is_first) workspace_signal(&own->run, SIGKILL);
        is_first = false;
    }
    program->interrupted = false;
}

struct slice own_command_run(struct program *program, struct slice command)
{
    struct own_run own = {
        {.done = done, .printed = printed}, program, buffer_in(&program->scratch)};
    run_to_end(program, &own, command);
    show(&own, own.unshown.len);
    if (own.is_mid_line) PUT(&program->err.pending, "\n");
    if (!own.ok) {
        const char *end = find_last(own.result, '\n');
        NOTICE(program, RED, slice_from(own.result, end != NULL ? end + 1 - own.result.ptr : 0));
    }
    if (own.ok && own.result.len == 0 && slice_starts_with(command, "cd "))
        NOTICE(program, YELLOW, "Each command starts in the workspace again.");
    return own.result;
}

void slash_own_command(struct conversation *conversation, struct slice command)
{
    struct program *program = conversation->program;
    struct arena *scratch = &program->scratch;
    if (command.len == 0) {
        SAY(program, "give a command after the !");
        return;
    }
    struct slice result = own_command_run(program, command);
    if (conversation->own_commands.len > WAITING_BYTES) {
        NOTICE(program, YELLOW, "The model will not see this: too much output waits already.");
        return;
    }
    /* history.c knows the line that was typed by the start of this text. */
    struct slice text =
        JOIN(scratch, "!", secrets_redact(program->workspace.secrets, scratch, command),
             "\n[Before this message, the user ran that command in the workspace.",
             result.len > 0 ? " Its output:]\n" : " It printed nothing.]", result);
    PUT(&conversation->own_commands, ",{\"type\":\"text\",\"text\":", quoted(text), "}");
    NOTICE(program, DIM, "The model will see this with your next message.");
}
