#include "cli/session.h"

#include "cli/input.h"
#include "hand/dialer.h"
#include "hand/remote.h"
#include "host/network.h"
#include "host/session.h"
#include "tools/serve.h"

enum { NAME_LENGTH = 8, PAGE_EVENTS = 1000 };

yyjson_val *session_list(struct program *program, uint64_t limit)
{
    if (!program_open_database(program, false)) return NULL;
    return ASK(program, "{\"scopes\":{\"limit\":", limit, "}}");
}

yyjson_val *session_list_unfinished(struct program *program)
{
    if (!program_open_database(program, false)) return NULL;
    struct buffer names = buffer_in(&program->scratch);
    JSON_EACH (session, ASK(program, "{\"scopes\":{\"unfinished\":true}}")) {
        yyjson_val *name = json_get(session, "scope");
        struct command pending =
            host_call(&program->host, &program->scratch,
                      JOIN(&program->scratch, "{\"pending\":{\"scope\":", name, "}}"));
        /* A damaged session stays in the list, and is reported only if it is chosen. */
        struct slice owner = json_get_string(yyjson_arr_get_first(pending.ok), "owner");
        if (owner.len > 0 && !slice_is(owner, PROGRAM_OWNER)) continue;
        buffer_comma(&names);
        PUT(&names, name);
    }
    return json_parse(&program->scratch, JOIN(&program->scratch, "[", buffer_slice(&names), "]"));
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
    } else {
        program->session = session_new_name(program);
    }
}

/* The configuration as one JSON object. Flags come first, then --config, then what was stored. */
static struct slice merge_config(struct program *program, yyjson_val *stored)
{
    const struct options *options = &program->options;
    struct arena *scratch = &program->scratch;
    struct buffer flags = buffer_in(scratch);
    if (options->thinking != NULL)
        PUT(&flags, ",\"thinking\":", quoted(slice_of(options->thinking)));
    if (options->socket != NULL) PUT(&flags, ",\"subscription\":true");
    if (options->subagents != NULL) PUT(&flags, ",\"subagents\":true");
    if (options->code_mode != NULL || options->executor != NULL) {
        PUT(&flags, ",\"code_mode\":true,\"remote\":", (bool)(options->executor != NULL));
    }

    yyjson_val *layers[] = {
        json_parse(scratch, JOIN(scratch, "{", slice_from(buffer_slice(&flags), 1), "}")),
        json_parse(scratch, slice_of(options->config != NULL ? options->config : "{}")),
        stored,
    };
    if (!yyjson_is_obj(layers[1])) FAIL(program, EXIT_USAGE, "--config is not a JSON object");
    struct buffer merged = buffer_in(scratch);
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        JSON_EACH_MEMBER (key, layers[i]) {
            bool hidden = false;
            for (size_t j = 0; j < i; j++)
                hidden |= json_get(layers[j], yyjson_get_str(key)) != NULL;
            if (!hidden) PUT(&merged, ",", key, ":", json_member(key));
        }
    }
    return JOIN(scratch, "{", slice_from(buffer_slice(&merged), 1), "}");
}

/* An unfinished turn goes on in the folder where it began. An import cannot choose that folder,
 * or it could have `read` send any file to the provider. */
static void choose_workspace(struct program *program, yyjson_val *latest, const char *stored)
{
    struct workspace *workspace = &program->workspace;
    bool unfinished = latest != NULL && !json_present(json_get(latest, "last_seq"));
    if (!unfinished || json_get_true(latest, "imported") || stored == NULL ||
        program->options.workspace != NULL || strcmp(stored, workspace->root) == 0) {
        return;
    }
    workspace_close(workspace);
    struct slice error = workspace_open(workspace, &program->reactor, stored);
    if (error.len > 0)
        FAIL(program, EXIT_FAILED, error, ". The turn began there: give --workspace to move it");
    SAY(program, "working in ", workspace->root, ", where the turn began");
}

static void say_link_trouble(void *program, struct slice reason)
{
    program_say(program, reason);
}

/* The URL is never stored, or an imported session could say where the token goes. */
static void choose_remote(struct program *program, yyjson_val *config)
{
    const char *url = program->options.executor;
    if (url == NULL && json_get_true(config, "remote")) {
        FAIL(program, EXIT_USAGE,
             "this session runs on an executor: give --executor URL, or --code-mode to run here");
    }
    if (program->remote != NULL || !json_get_true(config, "code_mode")) return;
    struct remote_settings settings = {url, .asks = program->options.yes == NULL,
                                       .trouble = say_link_trouble, .context = program};
    const char *fault = url != NULL ? dialer_check(url) : NULL;
    if (fault != NULL) FAIL(program, EXIT_USAGE, "--executor ", fault);
    if (url != NULL) settings.token = token_from_environment(&fault);
    if (fault != NULL) FAIL(program, EXIT_USAGE, fault);
    program->remote = remote_open(&program->host, settings);
}

/* Returns the command that opens the session. */
static struct slice configure(struct program *program)
{
    const struct options *options = &program->options;
    struct arena *scratch = &program->scratch;
    struct host *host = &program->host;
    yyjson_val *latest = session_latest_turn(program);
    yyjson_val *stored = json_get(json_get(latest, "metadata"), "program");
    choose_workspace(program, latest, yyjson_get_str(json_get(stored, "workspace")));

    const char *provider = options->provider;
    const char *stored_provider = yyjson_get_str(json_get(stored, "provider"));
    if (provider == NULL && stored_provider != NULL)
        provider = c_string(&program->arena, slice_of(stored_provider));
    if (stored_provider == NULL || strcmp(provider, stored_provider) != 0) stored = NULL;
    struct slice error = service_choose(&host->service, &program->arena, provider, NULL, NULL);
    program_check(program, host->service.key_variable == NULL ? EXIT_USAGE : EXIT_FAILED, error);

    struct slice model =
        options->model != NULL ? slice_of(options->model) : json_get_string(stored, "model");
    if (model.len == 0 && strcmp(host->service.provider, "chat") == 0) {
        FAIL(program, EXIT_USAGE, "the chat provider needs --model");
    }
    struct slice config = merge_config(program, json_get(stored, "config"));
    struct buffer more = buffer_in(scratch);
    struct buffer tools = buffer_in(scratch);
    program_check(program, EXIT_USAGE, session_add_config(&more, scratch, config));
    choose_remote(program, json_parse(scratch, config));
    if (options->executor == NULL) workspace_put_tools(&tools, options->yes == NULL);
    program->settings = JOIN(&program->arena, "{\"program\":{\"provider\":\"",
                             host->service.provider, "\",\"model\":", quoted(model),
                             ",\"workspace\":", quoted(slice_of(program->workspace.root)),
                             ",\"config\":", config, "}}");

    struct session_settings settings = {program->session, model, input_instructions(program),
                                        buffer_slice(&tools), buffer_slice(&more)};
    struct slice open = NO_SLICE;
    program_check(program, EXIT_USAGE, session_check(host, scratch, &settings, &open));
    return open;
}

static void become_driver(struct program *program, struct slice open)
{
    /* Opening publishes what the last driver did while this one waited for the lock. */
    enum display_mode mode = program->display.mode;
    program->display.mode = DISPLAY_SILENT;
    program_ask(program, open);
    program->display.mode = mode;
    program->opened = true;
}

bool session_open(struct program *program, bool if_free)
{
    struct host *host = &program->host;
    network_prepare(&program->reactor);
    struct slice open = configure(program);
    program_open_database(program, true);
    bool busy = false;
    struct slice error = database_lock(host->database, &program->scratch, program->session, &busy);
    if (busy && if_free) return false;
    program_check(program, EXIT_FAILED, error);

    program->workspace.key = host->service.key;
    program->workspace.database = database_path(host->database);
    program->approve_all = program->options.yes != NULL;
    host->tools = (struct handler){workspace_serve, &program->workspace};
    program_catch_signals(program);
    become_driver(program, open);
    return true;
}

bool session_open_to_end(struct program *program)
{
    struct arena *scratch = &program->scratch;
    struct host *host = &program->host;
    yyjson_val *stored = json_get(json_get(session_latest_turn(program), "metadata"), "program");
    const char *provider = c_string(&program->arena, json_get_string(stored, "provider"));
    if (json_get_true(json_get(stored, "config"), "remote")) return false;
    struct session_settings settings = {program->session, json_get_string(stored, "model")};
    struct slice open = NO_SLICE;
    bool busy = false;
    if (service_choose(&host->service, &program->arena, provider, NULL, "").len > 0 ||
        session_check(host, scratch, &settings, &open).len > 0 ||
        database_lock(host->database, scratch, program->session, &busy).len > 0) {
        return false;
    }
    become_driver(program, open);
    return true;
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
