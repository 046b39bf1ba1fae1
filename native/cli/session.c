#include "cli/session.h"

#include "cli/conversation/copies.h"
#include "cli/settings/servers.h"
#include "cli/settings/settings.h"
#include "host/session.h"

enum { NAME_LENGTH = 8, PAGE_EVENTS = 1000 };

yyjson_val *session_list(struct program *program, uint64_t limit)
{
    if (!program_open_database(program, false)) return NULL;
    return ASK(program, "{\"scopes\":{\"limit\":", limit, "}}");
}

bool is_foreign_turn(yyjson_val *view)
{
    struct slice owner = json_get_string(view, "owner");
    return owner.len > 0 && !slice_is(owner, PROGRAM_OWNER);
}

/* Damage is reported only if the session is used. */
bool session_is_foreign(struct program *program, struct slice name)
{
    struct slice ask = JOIN(&program->scratch, "{\"pending\":{\"scope\":", quoted(name), "}}");
    return is_foreign_turn(
        yyjson_arr_get_first(host_call(&program->host, &program->scratch, ask).ok));
}

static yyjson_val *list_unfinished(struct program *program, bool of_others)
{
    if (!program_open_database(program, false)) return NULL;
    struct buffer names = buffer_in(&program->scratch);
    JSON_EACH (session, ASK(program, "{\"scopes\":{\"unfinished\":true}}")) {
        struct slice name = json_get_string(session, "scope");
        if (session_is_foreign(program, name) != of_others) continue;
        buffer_comma(&names);
        PUT(&names, quoted(name));
    }
    return json_parse(&program->scratch, JOIN(&program->scratch, "[", buffer_slice(&names), "]"));
}

yyjson_val *session_list_unfinished(struct program *program)
{
    return list_unfinished(program, false);
}

static struct slice describe_foreign(struct program *program, struct slice name)
{
    return JOIN(&program->scratch, "the unfinished turn of session ", quoted(name),
                " is another agent's, and needs --session");
}

struct slice session_passed_over(struct program *program)
{
    if (program->options.session != NULL) return NO_SLICE;
    struct slice name = json_string(yyjson_arr_get_first(list_unfinished(program, true)));
    return name.len > 0 ? describe_foreign(program, name) : NO_SLICE;
}

yyjson_val *session_latest_turn(struct program *program)
{
    if (!program_open_database(program, false)) return NULL;
    yyjson_val *view = ASK_SESSION(program, "turn", ",\"latest\":true");
    return json_present(view) ? view : NULL;
}

void session_find(struct program *program, const char *name)
{
    struct slice found =
        name != NULL ? slice_of(name)
                     : json_get_string(yyjson_arr_get_first(session_list(program, 1)), "scope");
    program->session = arena_keep(&program->arena, found);
    if (name == NULL && found.len == 0) FAIL(program, EXIT_FAILED, "there is no session here yet");
    if (name != NULL && session_latest_turn(program) == NULL) {
        FAIL(program, EXIT_FAILED, "there is no session \"", name, "\" in ",
             program->database_path);
    }
}

struct slice session_new_name(struct program *program)
{
    return random_name(&program->arena, NAME_LENGTH);
}

void session_choose(struct program *program)
{
    if (program->options.session != NULL) {
        program->session = slice_of(program->options.session);
    } else if (program->options.latest != NULL) {
        session_find(program, NULL);
        if (session_is_foreign(program, program->session))
            FAIL(program, EXIT_FAILED, describe_foreign(program, program->session));
    } else {
        program->session = session_new_name(program);
    }
}

static struct command reserve(struct program *program)
{
    /* This publishes what the last driver did since the session was read. */
    enum display_mode mode = program->display.mode;
    program->display.mode = DISPLAY_SILENT;
    struct command reserved = session_reserve(&program->host, &program->scratch, program->session);
    program->display.mode = mode;
    program->opened = reserved.ok != NULL;
    return reserved;
}

bool session_open(struct program *program, bool if_free)
{
    struct host *host = &program->host;
    /* No MCP server is started for a session that another process has. */
    if (program->config.servers != NULL && program_open_database(program, false)) {
        struct command locked = session_lock(host, &program->scratch, program->session);
        if (if_free && slice_is(locked.kind, "busy")) return false;
        program_check(program, EXIT_FAILED, locked.error);
    }
    /* After /model or /new, the settings in use take the place of the stored ones. */
    settings_choose(program, program->settings.len > 0 ? settings_as_turn(program)
                                                       : session_latest_turn(program));
    program_open_database(program, true);
    struct command reserved = reserve(program);
    if (if_free && slice_is(reserved.kind, "busy")) return false;
    program_check(program, EXIT_FAILED, reserved.error);

    servers_set_secrets(program);
    display_watch(&program->display, &program->workspace);
    program->workspace.database = database_path(host->database);
    program->workspace.before_change = copies_keep;
    program->approve_all = program->options.yes != NULL;
    host->tools = (struct handler){servers_serve, program};
    program_catch_signals(program);
    return true;
}

bool session_open_to_end(struct program *program)
{
    yyjson_val *stored = json_get(json_get(session_latest_turn(program), "metadata"), "program");
    const char *provider = c_string(&program->arena, json_get_string(stored, "provider"));
    struct session_settings settings = {program->session, PROGRAM_OWNER,
                                        json_get_string(stored, "model")};
    struct service_wishes wishes = {provider, .key = ""};
    return !json_get_true(json_get(stored, "config"), "remote") &&
           service_choose(&program->host.service, &program->arena, wishes).len == 0 &&
           session_serve(&program->host, &program->scratch, &settings).len == 0 &&
           reserve(program).ok != NULL;
}

uint64_t session_replay(struct program *program, struct slice request_id, uint64_t cursor)
{
    struct buffer turn = buffer_on_heap(&program->reactor.heap);
    if (request_id.len > 0) PUT(&turn, ",\"request_id\":", quoted(request_id));
    for (bool more = true; more;) {
        yyjson_val *page = ASK_SESSION(program, "page", ",\"after\":", cursor,
                                       ",\"limit\":", PAGE_EVENTS, buffer_slice(&turn));
        JSON_EACH (event, json_get(page, "events")) display_event(&program->display, event);
        cursor = json_get_number(page, "next_cursor");
        more = json_get_true(page, "has_more");
        arena_reset(&program->scratch);
        program_heed_signals(program);
    }
    buffer_free(&turn);
    return cursor;
}
