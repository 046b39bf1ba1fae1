/* Bare `cairn`: a conversation at the terminal. */
#include "cli/commands.h"
#include "cli/editor.h"
#include "cli/session.h"
#include "cli/turn.h"
#include "cli/typing.h"

static const char help[] =
    "  Enter sends. Alt-Enter begins another line, and a paste may have many.\n"
    "  Ctrl-C cancels the turn. Ctrl-D leaves. Up and Ctrl-R search what you have typed.\n"
    "  /compact  Summarise the conversation so far, to free context\n"
    "  /help     Show this\n"
    "  /exit     Leave\n";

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
    tell(program, JOIN(scratch, " · session ", program->session, " · ",
                       with_tilde(scratch, program->workspace.root), " · /help\n"));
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
        return turns_finish(program);
    }
    struct slice latest =
        json_get_string(json_get(session_latest_turn(program), "report"), "request_id");
    program->display.mode = DISPLAY_TIMELINE;
    if (latest.len > 0) session_replay(program, latest, 0);
    program->display.mode = DISPLAY_LIVE;
    return EXIT_DONE;
}

/* A slash and a word. A path has more to it. */
static bool looks_like_command(struct slice line)
{
    for (size_t i = 1; i < line.len; i++) {
        if (line.ptr[i] < 'a' || line.ptr[i] > 'z') return false;
    }
    return slice_starts_with(line, "/");
}

int cli_converse(struct program *program)
{
    if (!editor_available(program)) return cli_run(program);
    session_choose(program);
    session_open(program, false);
    typing_begin_conversation(program);
    greet(program);

    int status = catch_up(program);
    for (bool warned = false; status != EXIT_WAITING; arena_reset(&program->scratch)) {
        struct slice line = NO_SLICE;
        tell(program, slice_of("\n"));
        enum typed typed = editor_read_message(program, &line);
        struct slice word = trim_space(line);
        if (typed == TYPED_END || slice_is(word, "/exit") || slice_is(word, "/quit")) break;
        if (typed == TYPED_INTERRUPT && !warned) tell(program, slice_of("  Ctrl-D leaves.\n"));
        warned |= typed == TYPED_INTERRUPT;

        if (slice_is(word, "/compact")) {
            status = turn_run(program, slice_of("\"compact\":true"));
        } else if (looks_like_command(word)) {
            if (!slice_is(word, "/help")) SAY(program, "there is no command ", word);
            tell(program, slice_of(help));
        } else if (word.len > 0) {
            status = turn_run(program, JOIN(&program->scratch, "\"prompt\":", quoted(line)));
        }
    }
    if (status == EXIT_WAITING) return status;
    if (session_latest_turn(program) != NULL) {
        tell(program, JOIN(&program->scratch, "To carry on: ", program_hint(program, ""), "\n"));
    }
    return EXIT_DONE;
}
