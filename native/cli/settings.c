#include "cli/settings.h"

#include "cli/input.h"
#include "cli/session.h"
#include "hand/dialer.h"
#include "hand/remote.h"
#include "host/session.h"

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

/* An unfinished turn goes on in the folder where it began. Only a turn that the program submitted
 * here can choose that folder, or a stranger could have `read` send any file to the provider. */
static void choose_workspace(struct program *program, yyjson_val *latest, const char *stored)
{
    struct workspace *workspace = &program->workspace;
    bool unfinished = latest != NULL && !json_present(json_get(latest, "last_seq"));
    bool is_own = slice_is(json_get_string(latest, "owner"), PROGRAM_OWNER);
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
    if (program->remote != NULL || !json_get_true(config, "code_mode")) return;
    struct remote_settings settings = {url, .asks = program->options.yes == NULL,
                                       .trouble = say_link_trouble, .context = program};
    const char *fault = url != NULL ? dialer_check(url) : NULL;
    if (fault != NULL) FAIL(program, EXIT_USAGE, "--executor ", fault);
    if (url != NULL) settings.token = token_from_environment(&fault);
    if (fault != NULL) FAIL(program, EXIT_USAGE, fault);
    program->remote = remote_open(&program->host, settings);
}

struct slice settings_choose(struct program *program, yyjson_val *latest)
{
    const struct options *options = &program->options;
    struct arena *scratch = &program->scratch;
    struct host *host = &program->host;
    /* Another agent's metadata may have come from its clients. */
    yyjson_val *stored =
        is_foreign_turn(latest) ? NULL : json_get(json_get(latest, "metadata"), "program");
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
