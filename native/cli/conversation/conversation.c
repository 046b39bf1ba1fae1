/* Bare `cairn`: a conversation at the terminal. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/conversation/slash.h"
#include "cli/input.h"
#include "cli/keyboard/editor.h"
#include "cli/keyboard/typing.h"
#include "cli/retry.h"
#include "cli/session.h"
#include "cli/turn.h"

static void tell(struct program *program, struct slice text)
{
    begin_style(&program->err, DIM);
    put_text(&program->err.pending, text);
    end_style(&program->err);
    stream_flush(&program->err);
}

static struct slice with_tilde(struct arena *arena, const char *path)
{
    const char *home = environment_variable("HOME");
    if (home == NULL) return slice_of(path);
    bool is_under = slice_starts_with(slice_of(path), home) && path[strlen(home)] == '/';
    return is_under ? JOIN(arena, "~", path + strlen(home)) : slice_of(path);
}

static void greet(struct program *program)
{
    struct arena *scratch = &program->scratch;
    put_styled(&program->err, BOLD, "cairn " CAIRN_VERSION);
    struct slice session = JOIN(scratch, " · session ", program->session);
    struct slice place = JOIN(scratch, with_tilde(scratch, program->workspace.root), " · /help");
    struct slice row = JOIN(scratch, "cairn " CAIRN_VERSION, session, " · ", place);
    bool fits = column_after(row, 0, SIZE_MAX) <= stream_width(&program->err);
    tell(program, JOIN(scratch, session, fits ? " · " : "\n", place, "\n"));
    struct slice other = json_string(yyjson_arr_get_first(session_list_unfinished(program)));
    if (other.len == 0 || slice_equals(other, program->session)) return;
    struct slice own = program->session;
    program->session = other;
    tell(program, JOIN(scratch, "Another session has an unfinished turn: ",
                       program_hint(program, ""), "\n"));
    program->session = own;
}

/* Shows where the session left off, and carries an unfinished turn on. */
static int catch_up(struct program *program)
{
    if (turn_recall(program, DISPLAY_TIMELINE)) {
        tell(program, slice_of("  Resuming this turn.\n"));
        return retry_suggest(program, turns_finish(program), slice_of("/retry"));
    }
    struct slice latest = request_id_of(last_turn(program));
    program->display.mode = DISPLAY_TIMELINE;
    if (latest.len > 0) session_replay(program, latest, 0);
    program->display.mode = DISPLAY_LIVE;
    return EXIT_DONE;
}

/* `prompt` is JSON. */
static void send_prompt(struct conversation *conversation, struct slice prompt)
{
    struct program *program = conversation->program;
    switch_to_current_tools(program);
    conversation->status = turn_run(program, JOIN(&program->scratch, "\"prompt\":", prompt));
    retry_suggest(program, conversation->status, slice_of("/retry"));
}

/* The message comes first, since a session is titled by its first text. */
static void send_message(struct conversation *conversation, struct slice message)
{
    struct arena *scratch = &conversation->program->scratch;
    struct slice commands = buffer_slice(&conversation->own_commands);
    struct slice prompt =
        commands.len == 0
            ? JOIN(scratch, quoted(message))
            : JOIN(scratch, "[{\"type\":\"text\",\"text\":", quoted(message), "}", commands, "]");
    buffer_clear(&conversation->own_commands);
    send_prompt(conversation, prompt);
}

int cli_converse(struct program *program)
{
    bool has_prompt = program->options.argument_count + program->options.attachment_count > 0;
    if (!editor_available(program) || (has_prompt && !isatty(STDOUT_FILENO)))
        return cli_run(program);
    struct slice first = has_prompt ? arena_keep(&program->arena, input_prompt(program)) : NO_SLICE;
    session_choose(program);
    session_open(program, false);
    typing_begin_conversation(program);
    greet(program);

    struct conversation conversation = {program, catch_up(program),
                                        .own_commands = buffer_on_heap(&program->reactor.heap)};
    if (has_prompt && conversation.status != EXIT_WAITING) {
        tell(program, slice_of("\n"));
        send_prompt(&conversation, first);
    } else if (has_prompt) {
        SAY(program, "the prompt was not sent, since an earlier turn waits");
    }
    for (bool warned = false; conversation.status != EXIT_WAITING && !conversation.has_ended;
         arena_reset(&program->scratch)) {
        struct slice line = NO_SLICE;
        tell(program, slice_of("\n"));
        enum typed typed = editor_read_message(program, &line);
        if (typed == TYPED_END) break;
        if (typed == TYPED_INTERRUPT && !warned) tell(program, slice_of("  Ctrl-D leaves.\n"));
        warned |= typed == TYPED_INTERRUPT;
        if (trim_space(line).len > 0 && !slash_run(&conversation, line))
            send_message(&conversation, line);
    }
    buffer_free(&conversation.own_commands);
    if (conversation.status == EXIT_WAITING) return EXIT_WAITING;
    if (session_latest_turn(program) != NULL) {
        tell(program, JOIN(&program->scratch, "To carry on: ", program_hint(program, ""), "\n"));
    }
    return EXIT_DONE;
}
