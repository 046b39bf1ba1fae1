/* program.h: what every command of `cairn` works with. Commands read from top to bottom: they step
 * the reactor while they wait, and end the process when they meet an error. */
#ifndef CAIRN_CLI_PROGRAM_H
#define CAIRN_CLI_PROGRAM_H

#include <setjmp.h>

#include "cli/options.h"
#include "cli/screen/display.h"
#include "cli/settings/config.h"
#include "host/host.h"
#include "tools/workspace.h"

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_WAITING, EXIT_SIGNAL = 128 };

struct program {
    struct options options;
    struct config_file config;
    struct reactor reactor;
    struct host host;
    struct workspace workspace;
    struct stream out;
    struct stream err;
    struct display display;
    struct editor *editor;
    struct typing *typing;
    struct history *history;
    struct remote *remote;   /* In Code Mode. */
    struct servers *servers; /* Of MCP, if the settings name any. */
    struct arena arena;      /* Lasts as long as the process. */
    struct arena scratch;    /* Emptied between turns and between pages. */
    const char *database_path;
    struct slice session;
    struct slice settings; /* Each turn's metadata, for whoever carries the session on, and then its
                              model settings. */
    bool opened;
    jmp_buf *recovery; /* Of program_try. */
    bool approve_all;
    struct allowance *allowances; /* What the person has answered "always" about. */
    uv_signal_t *signals[3];
    bool interrupted; /* By Ctrl-C. Whoever acts on it clears it. */
    int stopped_by;   /* The signal that asks the process to end. */
};

void program_init(struct program *program);

/* Stops what is running, and leaves an unfinished turn to be resumed. Not from a callback. */
_Noreturn void program_exit(struct program *program, int status);

/* Prints "cairn: " and `message`, which may hold anything. */
void program_say(struct program *program, struct slice message);

/* Says `error` and exits with `status`, unless `error` is empty. */
void program_check(struct program *program, int status, struct slice error);
_Noreturn void program_fail(struct program *program, int status, struct slice error);

/* Runs `work`, in which a failure is said and gives false instead of ending the process. */
bool program_try(struct program *program, void (*work)(void *context), void *context);

#define SAY(program, ...) program_say(program, JOIN(&(program)->scratch, __VA_ARGS__))
#define FAIL(program, status, ...) \
    program_fail(program, status, JOIN(&(program)->scratch, __VA_ARGS__))

/* Runs a command of the core, and exits if it is refused. The result is in `scratch`. */
yyjson_val *program_ask(struct program *program, struct slice json);
#define ASK(program, ...) program_ask(program, JOIN(&(program)->scratch, __VA_ARGS__))

/* The same for a command about the session. `fields` follow its scope, each after a comma. */
#define ASK_SESSION(program, name, ...) \
    ASK(program, "{\"" name "\":{\"scope\":", quoted((program)->session), __VA_ARGS__, "}}")

/* From now on signals set `interrupted` and `stopped_by`. */
void program_catch_signals(struct program *program);

/* Exits if a signal or a closed pipe has asked for that. */
void program_heed_signals(struct program *program);

/* Runs the reactor until `fd` is readable, which gives true, or until Ctrl-C, the time is up or
 * `*flag` is set. -1 and NULL stand for none. */
bool program_wait(struct program *program, int fd, int64_t milliseconds, const bool *flag);

/* Where databases are kept by default, with a slash at its end. Empty if there is no home. */
struct slice program_state_folder(struct program *program);

/* Opens the database. Unless `create` is set, returns false if there is none. */
bool program_open_database(struct program *program, bool create);

/* The command line that runs `command` on this session. */
struct slice program_hint(struct program *program, const char *command);

#endif
