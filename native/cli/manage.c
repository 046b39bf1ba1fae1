/* The commands that read, copy and remove sessions. None needs a key. */
#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/keyboard/history.h"
#include "cli/session.h"
#include "host/session.h"

enum {
    LISTED_SESSIONS = 20,
    NAME_COLUMNS = 40,
    IMPORT_BYTES = 1 << 30,
};

#define FOR_EVER_MS ((uint64_t)1 << 48)

static const char *argument(const struct program *program, size_t index)
{
    return index < program->options.argument_count ? program->options.arguments[index] : NULL;
}

/* The first argument and --session mean the same. */
static void find_named(struct program *program)
{
    if (argument(program, 0) != NULL && program->options.session != NULL) {
        FAIL(program, EXIT_USAGE, "name the session once");
    }
    session_find(program,
                 argument(program, 0) != NULL ? argument(program, 0) : program->options.session);
}

static size_t name_width(struct arena *scratch, struct slice name)
{
    struct buffer shown = buffer_in(scratch);
    put_exact(&shown, name);
    return columns_of(buffer_slice(&shown));
}

/* Damage is reported only if the session is used. */
static const char *state_label(struct program *program, yyjson_val *session)
{
    struct slice ask = JOIN(&program->scratch, "{\"turn\":{\"scope\":", json_get(session, "scope"),
                            ",\"latest\":true}}");
    yyjson_val *view = host_call(&program->host, &program->scratch, ask).ok;
    if (yyjson_arr_size(json_get(view, "approvals")) > 0) return "[needs approval] ";
    if (json_get_true(session, "unfinished")) return "[unfinished] ";
    return json_get_is(json_get(view, "report"), "status", "failed") ? "[failed] " : "";
}

static void put_session(struct program *program, yyjson_val *session, size_t name_columns)
{
    struct stream *out = &program->out;
    struct slice name = json_get_string(session, "scope");
    put_exact(&out->pending, name);
    for (size_t i = name_width(&program->scratch, name); i < name_columns; i++)
        PUT(&out->pending, " ");
    begin_style(out, DIM);
    PUT(&out->pending, "  ");
    put_time(&out->pending, json_get_number(session, "used_at"));
    PUT(&out->pending, "  ");
    end_style(out);
    size_t taken = name_columns + strlen("  0000-00-00 00:00:00  ") + 1;
    const char *label = state_label(program, session);
    if (label[0] != '\0') put_styled(out, YELLOW, label);
    taken += strlen(label);
    put_brief(&out->pending, json_get_string(session, "title"),
              MAX_OF(stream_width(out), taken + 20) - taken);
    PUT(&out->pending, "\n");
}

int cli_sessions(struct program *program)
{
    const struct options *options = &program->options;
    uint64_t limit = LISTED_SESSIONS;
    if (options->limit != NULL && !slice_to_number(slice_of(options->limit), &limit)) {
        FAIL(program, EXIT_USAGE, "--limit needs a number");
    }
    yyjson_val *sessions = session_list(program, MIN_OF(limit, UINT32_MAX));
    if (yyjson_arr_size(sessions) == 0 && limit > 0)
        SAY(program, "there is no session here yet. Each folder has its own");

    size_t columns = 0;
    JSON_EACH (session, sessions) {
        columns = MAX_OF(columns, name_width(&program->scratch, json_get_string(session, "scope")));
    }
    JSON_EACH (session, sessions) {
        if (options->json == NULL) put_session(program, session, MIN_OF(columns, NAME_COLUMNS));
        if (options->json != NULL)
            put_json_safely(&program->out.pending, JOIN(&program->scratch, session, "\n"));
    }
    return EXIT_DONE;
}

static void note_news(void *has_news, struct host *host, uint32_t id, yyjson_val *event)
{
    (void)host, (void)id, (void)event;
    *(bool *)has_news = true;
}

int cli_log(struct program *program)
{
    static bool has_news;
    program->host.published = (struct handler){note_news, &has_news};
    find_named(program);
    if (program->options.json == NULL) program->display.mode = DISPLAY_TIMELINE;
    if (program->options.follow != NULL)
        ASK_SESSION(program, "watch", ",\"milliseconds\":", FOR_EVER_MS);
    uint64_t cursor = session_replay(program, NO_SLICE, 0);
    if (program->options.follow == NULL) return EXIT_DONE;
    program_catch_signals(program);
    while (!program->interrupted) {
        program_wait(program, -1, -1, &has_news);
        has_news = false;
        cursor = session_replay(program, NO_SLICE, cursor);
    }
    return EXIT_DONE;
}

static int print_name(struct program *program, struct slice name)
{
    put_exact(&program->out.pending, name);
    PUT(&program->out.pending, "\n");
    return EXIT_DONE;
}

static struct slice name_or_new(struct program *program, const char *name)
{
    return name != NULL ? slice_of(name) : session_new_name(program);
}

int cli_fork(struct program *program)
{
    const char *turn = program->options.turn;
    session_find(program, argument(program, 0));
    struct slice copy = name_or_new(program, argument(program, 1));
    ASK_SESSION(program, "fork", ",\"to\":", quoted(copy),
                turn != NULL ? JOIN(&program->scratch, ",\"request_id\":", quoted(slice_of(turn)))
                             : NO_SLICE);
    return print_name(program, copy);
}

int cli_export(struct program *program)
{
    find_named(program);
    struct slice cursor = slice_of("null");
    for (bool more = true; more; arena_reset(&program->scratch)) {
        yyjson_val *page = ASK_SESSION(program, "export", ",\"after\":", cursor);
        put_json_safely(&program->out.pending, json_get_string(page, "lines"));
        stream_flush(&program->out);
        program_heed_signals(program);
        cursor = JOIN(&program->arena, json_get(page, "next_cursor"));
        more = json_get_true(page, "has_more");
    }
    return EXIT_DONE;
}

static void import_part(struct program *program, struct slice lines, bool is_last, void *context)
{
    struct buffer *cursor = context;
    yyjson_val *result = ASK_SESSION(program, "import", ",\"lines\":", quoted(lines),
                                     ",\"more\":", (bool)!is_last, buffer_slice(cursor));
    cursor->len = 0;
    PUT(cursor, ",\"after\":", json_get(result, "next_cursor"));
}

int cli_import(struct program *program)
{
    const char *path = argument(program, 0);
    if (path == NULL && isatty(STDIN_FILENO))
        FAIL(program, EXIT_USAGE, "give a file to import, or pipe one in");
    /* A file that cannot be read must not leave a new database behind. */
    if (path != NULL && strcmp(path, "-") != 0 && access(path, R_OK) != 0)
        FAIL(program, EXIT_FAILED, "cannot read ", path, ": ", strerror(errno));
    program->session = name_or_new(program, program->options.session);
    program_open_database(program, true);
    struct buffer cursor = buffer_on_heap(program->scratch.heap);
    input_lines(program, path != NULL ? path : "-", IMPORT_BYTES, import_part, &cursor);
    buffer_free(&cursor);
    if (yyjson_arr_size(ASK_SESSION(program, "pending", "")) > 0) {
        SAY(program,
            "it has an unfinished turn. To carry it on: ", program_hint(program, "resume"));
    }
    return print_name(program, program->session);
}

int cli_backup(struct program *program)
{
    const char *path = argument(program, 0);
    if (path[0] == '\0' || strcmp(path, "-") == 0 || strcmp(path, ":memory:") == 0)
        FAIL(program, EXIT_USAGE, "give the name of a new file");
    if (!program_open_database(program, false))
        FAIL(program, EXIT_FAILED, "there is no database at ", program->database_path);
    program_check(program, EXIT_FAILED,
                  database_backup(program->host.database, &program->scratch, path));
    return EXIT_DONE;
}

/* Returns why it cannot, or nothing. */
static struct slice remove_session(struct program *program)
{
    if (program_open_database(program, false)) {
        struct command reserved =
            session_reserve(&program->host, &program->scratch, program->session);
        /* A session that is too damaged to be read can still be removed. */
        if (slice_is_among(reserved.kind, "busy storage")) return reserved.error;
        history_forget_session(program);
        if (yyjson_is_true(ASK_SESSION(program, "remove", ""))) return NO_SLICE;
    }
    return JOIN(&program->scratch, "there is no session \"", program->session, "\"");
}

int cli_remove(struct program *program)
{
    size_t removed = 0;
    program->display.mode = DISPLAY_SILENT;
    /* It only asks whether sessions are busy, so the model is never called. */
    program->host.service =
        (struct service){.provider = "claude", .endpoint = slice_of("http://unused")};
    program_check(program, EXIT_FAILED,
                  session_serve(&program->host, &program->scratch,
                                &(struct session_settings){slice_of("unused"), PROGRAM_OWNER}));
    for (size_t i = 0; argument(program, i) != NULL; i++) {
        program->session = slice_of(argument(program, i));
        struct slice error = remove_session(program);
        if (error.len > 0) program_say(program, error);
        removed += error.len == 0;
    }
    struct slice error =
        removed > 0 ? database_purge(program->host.database, &program->scratch) : NO_SLICE;
    if (error.len > 0) {
        FAIL(program, EXIT_FAILED, "removed, but traces may remain in ", program->database_path,
             ": ", error);
    }
    return removed == program->options.argument_count ? EXIT_DONE : EXIT_FAILED;
}
