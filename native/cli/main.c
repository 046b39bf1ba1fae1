/* The `cairn` program: which command runs, and the help for each. */
#include "cli/commands.h"
#include "cli/footprint.h"

#define PLACE "db workspace "
#define DRIVING                                                                                 \
    PLACE "session yes unconfined provider model thinking socket subagents code-mode executor " \
          "config max-cost json verbose "

enum { SUMMARY_COLUMN = 26 };

struct action {
    const char *name;
    const char *arguments;
    size_t fewest;
    size_t most;
    const char *flags;
    int (*run)(struct program *program);
    const char *summary;
};

/* clang-format off */
static const struct action actions[] = {
    {"",         "[\"A PROMPT\"]",  0, 1,        DRIVING "continue attach image", cli_converse, "Talk with the agent in this folder"},
    {"run",      "[PROMPT]",        0, SIZE_MAX, DRIVING "continue attach image output-schema", cli_run,      "Run one turn. Piped input is added to the prompt"},
    {"resume",   "",                0, 0,        DRIVING,                  cli_resume,   "Finish a turn that was interrupted"},
    {"retry",    "",                0, 0,        DRIVING,                  cli_retry,    "Carry on a turn that failed or was cancelled"},
    {"approve",  "[CALL...]",       0, SIZE_MAX, DRIVING "all",            cli_approve,  "Allow a waiting call, and carry its turn on"},
    {"deny",     "[CALL...]",       0, SIZE_MAX, DRIVING "all reason",     cli_deny,     "Refuse a waiting call, and carry its turn on"},
    {"cancel",   "",                0, 0,        PLACE "session",          cli_cancel,   "Cancel a turn that is running or unfinished"},
    {"sessions", "",                0, 0,        PLACE "limit json",       cli_sessions, "List sessions, newest first"},
    {"log",      "[SESSION]",       0, 1,        PLACE "session follow json verbose", cli_log,   "Show a session, by default the latest"},
    {"fork",     "[SESSION [NEW]]", 0, 2,        PLACE "turn",             cli_fork,     "Copy a session, and print the copy's name"},
    {"export",   "[SESSION]",       0, 1,        PLACE "session",          cli_export,   "Print a session as JSON lines"},
    {"import",   "[FILE]",          0, 1,        PLACE "session",          cli_import,   "Read an export as a new session, and print its name"},
    {"backup",   "FILE",            1, 1,        PLACE,                    cli_backup,   "Copy the database, even while it is in use, to a new file"},
    {"rm",       "SESSION...",      1, SIZE_MAX, PLACE,                    cli_remove,   "Delete sessions"},
    {"hand",     "",                0, 0,        "listen connect name tools workspace unconfined", cli_hand, "Run cells and tools for an agent elsewhere"},
};
/* clang-format on */

static const char closing_help[] =
    "\nEnvironment:\n"
    "  ANTHROPIC_API_KEY, OPENAI_API_KEY or AI_GATEWAY_API_KEY, and the matching *_BASE_URL\n"
    "  CAIRN_TOKEN, the secret that a hand or an executor shares with its agent\n"
    "\nExit status: 0 done, 1 failed, 2 wrong usage, 3 waiting for approval or an executor, 130 "
    "cancelled.\n"
    "See `cairn COMMAND --help` and `man cairn`.\n";

static void put_help(struct buffer *out, const struct action *action)
{
    if (action != actions) {
        PUT(out, "Usage: cairn ", action->name, " [OPTIONS] ", action->arguments, "\n\n",
            action->summary, ".\n\nOptions:\n");
        options_put_help(out, action->flags);
        return;
    }
    PUT(out, "cairn runs an agent whose work survives a crash.\n\nUsage: cairn [COMMAND] "
             "[OPTIONS]\n\nCommands:\n");
    for (const struct action *each = actions; each < actions + COUNT_OF(actions); each++) {
        PUT(out, "  ", each == actions ? "(none)" : each->name, " ", each->arguments);
        pad_to(out, SUMMARY_COLUMN);
        PUT(out, each->summary, "\n");
    }
    PUT(out, "\nOptions:\n");
    options_put_help(out, DRIVING "continue attach output-schema help version");
    PUT(out, closing_help);
}

static const char *take_argument(struct options *options)
{
    if (options->argument_count == 0) return "";
    options->argument_count--;
    return *options->arguments++;
}

/* Words that were typed as one argument, so that no mistyped command is paid for. Scripts that
 * are written without spaces take three bytes to a character. */
static bool is_prompt(const struct options *options)
{
    if (options->argument_count != 1) return false;
    struct slice text = trim_space(slice_of(options->arguments[0]));
    for (size_t i = 0; i < text.len; i++) {
        if (strchr(" \t\n", text.ptr[i]) != NULL || (uint8_t)text.ptr[i] >= 0xE0) return true;
    }
    return false;
}

static const struct action *choose_action(struct program *program)
{
    if (is_prompt(&program->options)) return actions;
    const char *name = take_argument(&program->options);
    if (strcmp(name, "help") == 0) {
        program->options.help = "";
        name = take_argument(&program->options);
    }
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) == 0) return &actions[i];
    }
    FAIL(program, EXIT_USAGE, "unknown command \"", name,
         "\". A prompt is several words in quotes, or follows `cairn run`; see `cairn --help`");
}

static int start(struct program *program, int argc, char **argv)
{
    struct options *options = &program->options;
    struct slice error = options_read(options, &program->arena, argc, argv);
    if (error.len > 0) FAIL(program, EXIT_USAGE, error, "; see `cairn --help`");
    const struct action *action = choose_action(program);
    if (options->help != NULL || options->version != NULL) {
        if (options->help != NULL) put_help(&program->out.pending, action);
        if (options->help == NULL) PUT(&program->out.pending, "cairn " CAIRN_VERSION "\n");
        return EXIT_DONE;
    }

    error = options_allow(options, &program->arena, action->flags);
    if (options->argument_count < action->fewest)
        error = JOIN(&program->arena, "give ", action->arguments);
    if (options->argument_count > action->most) {
        error =
            JOIN(&program->arena, "unexpected argument \"", options->arguments[action->most], "\"");
    }
    if (error.len > 0)
        FAIL(program, EXIT_USAGE, error, "; see `cairn ", action->name,
             action != actions ? " " : "", "--help`");

    const char *folder = options->workspace != NULL ? options->workspace : ".";
    program_check(program, EXIT_FAILED,
                  workspace_open(&program->workspace, &program->reactor, folder));
    /* A mistake in the file must not keep anyone from cancelling a turn or reading a log. */
    if (slice_is_among(slice_of("unconfined"), action->flags)) config_load(program);
    program->display.is_verbose = options->verbose != NULL;
    program->display.wants_json = options->output_schema != NULL;
    if (options->json != NULL) program->display.mode = DISPLAY_JSON;
    return action->run(program);
}

int main(int argc, char **argv)
{
    static struct program program;
    secrets_hide_environment();
    footprint_reduce();
    program_init(&program);
    program_exit(&program, start(&program, argc, argv));
}
