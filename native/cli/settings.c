#include "cli/settings.h"

#include "cli/input.h"
#include "cli/models.h"
#include "cli/session.h"
#include "hand/dialer.h"
#include "hand/remote.h"
#include "host/cells.h"
#include "host/session.h"
#include "host/vendor.h"
#include "tools/encoding.h"

/* These may hold tokens, and an imported session must not bring any. They go with each turn. */
#define PRIVATE "extra_body provider_tools"

/* The configuration as one JSON object. Flags come first, then --config, then what was stored. It
 * will be stored in turn, in metadata that events and exports show, so it has nothing PRIVATE. */
static struct slice merge_config(struct program *program, yyjson_val *given, yyjson_val *stored)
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
        given,
        stored,
    };
    struct buffer merged = buffer_in(scratch);
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        JSON_EACH_MEMBER (key, layers[i]) {
            bool hidden = slice_is_among(json_string(key), PRIVATE " headers");
            for (size_t j = 0; j < i; j++)
                hidden |= json_get(layers[j], yyjson_get_str(key)) != NULL;
            if (!hidden) PUT(&merged, ",", key, ":", json_member(key));
        }
    }
    return JOIN(scratch, "{", slice_from(buffer_slice(&merged), 1), "}");
}

/* An unfinished turn goes on in the folder where it began. Only a turn that the program submitted
 * here can choose that folder, or a stranger could have `read` send any file to the provider. */
static void choose_workspace(struct program *program, yyjson_val *latest, const char *stored)
{
    struct workspace *workspace = &program->workspace;
    bool unfinished = latest != NULL && !json_present(json_get(latest, "last_seq"));
    bool is_own = slice_is(json_get_string(latest, "owner"), PROGRAM_OWNER) &&
                  !json_get_true(latest, "claimed");
    if (!unfinished || !is_own || stored == NULL || program->options.workspace != NULL ||
        strcmp(stored, workspace->root) == 0) {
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
    if (program->host.remote.start != NULL || !json_get_true(config, "code_mode")) return;
    if (url == NULL) {
        cells_serve(&program->host);
        return;
    }
    struct remote_settings settings = {url, .asks = program->options.yes == NULL,
                                       .trouble = say_link_trouble, .context = program};
    const char *fault = dialer_check(url);
    if (fault != NULL) FAIL(program, EXIT_USAGE, "--executor ", fault);
    settings.token = token_from_environment(&fault);
    if (fault != NULL) FAIL(program, EXIT_USAGE, fault);
    program->remote = remote_open(&program->host, settings);
}

/* A session keeps its provider, unless the options name another or a model of the other vendor. */
static void choose_service(struct program *program, const char *stored_provider,
                           yyjson_val *headers)
{
    const struct options *options = &program->options;
    struct service *service = &program->host.service;
    struct service_wishes wishes = {options->provider, .headers = headers};
    if (options->model != NULL) wishes.model = slice_of(options->model);
    if (wishes.provider == NULL && stored_provider != NULL &&
        !vendor_contradicts(stored_provider, wishes.model)) {
        wishes.provider = c_string(&program->arena, slice_of(stored_provider));
    }
    struct slice error = service_choose(service, &program->arena, wishes);
    program_check(program, service->key_variable == NULL ? EXIT_USAGE : EXIT_FAILED, error);
}

void settings_choose(struct program *program, yyjson_val *latest)
{
    const struct options *options = &program->options;
    struct arena *scratch = &program->scratch;
    struct host *host = &program->host;
    /* Another agent's metadata may have come from its clients. */
    bool was_taken_over = json_get_true(latest, "claimed") && !json_get_true(latest, "imported");
    yyjson_val *stored = is_foreign_turn(latest) || was_taken_over
                             ? NULL
                             : json_get(json_get(latest, "metadata"), "program");
    choose_workspace(program, latest, yyjson_get_str(json_get(stored, "workspace")));

    yyjson_val *given = json_parse(
        scratch, without_mark(slice_of(options->config != NULL ? options->config : "{}")));
    if (!yyjson_is_obj(given)) FAIL(program, EXIT_USAGE, "--config is not a JSON object");
    choose_service(program, yyjson_get_str(json_get(stored, "provider")),
                   json_get(given, "headers"));
    if (!json_get_is(stored, "provider", host->service.provider)) stored = NULL;

    struct slice model =
        options->model != NULL ? slice_of(options->model) : json_get_string(stored, "model");
    if (model.len == 0) model = models_choose(program);
    struct slice config = merge_config(program, given, json_get(stored, "config"));
    struct buffer more = buffer_in(scratch);
    struct buffer tools = buffer_in(scratch);
    JSON_EACH_MEMBER (key, given) {
        if (slice_is_among(json_string(key), PRIVATE)) PUT(&more, ",", key, ":", json_member(key));
    }
    struct slice own = arena_keep(scratch, buffer_slice(&more));
    program_check(program, EXIT_USAGE, session_add_config(&more, scratch, config));
    if (json_get(json_parse(scratch, config), "optional_tools") == NULL)
        PUT(&more, ",\"optional_tools\":true");
    choose_remote(program, json_parse(scratch, config));
    if (options->executor == NULL) workspace_put_tools(&tools, options->yes == NULL);
    program->settings = JOIN(&program->arena, "{\"program\":{\"provider\":\"",
                             host->service.provider, "\",\"model\":", quoted(model),
                             ",\"workspace\":", quoted(slice_of(program->workspace.root)),
                             ",\"config\":", config, "}}", own);

    struct session_settings settings = {
        program->session,     PROGRAM_OWNER,      model, input_instructions(program),
        buffer_slice(&tools), buffer_slice(&more)};
    program_check(program, EXIT_USAGE, session_serve(host, scratch, &settings));
}
