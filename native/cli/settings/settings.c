#include "cli/settings/settings.h"

#include "cli/input.h"
#include "cli/session.h"
#include "cli/settings/confine.h"
#include "cli/settings/instructions.h"
#include "cli/settings/layers.h"
#include "cli/settings/models.h"
#include "cli/settings/servers.h"
#include "hand/dialer.h"
#include "hand/remote.h"
#include "host/cells.h"
#include "host/session.h"
#include "host/vendor.h"

/* Whose service and which model a session uses. */
struct choice {
    const char *provider;
    struct slice model;                     /* Empty for the provider's own. */
    bool provider_is_named, model_is_named; /* By a flag, now or in an earlier turn. */
    bool file_fits;                         /* The file's settings are meant for this provider. */
};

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

static const char *provider_in(struct program *program, yyjson_val *settings)
{
    struct slice provider = json_get_string(settings, "provider");
    return provider.len > 0 ? c_string(&program->arena, provider) : NULL;
}

static const char *provider_for(struct program *program, struct slice model)
{
    return vendor_choose_provider(&program->scratch, &(struct service_wishes){.model = model});
}

/* Flags come first, then what flags named in an earlier turn, then the file, and then what the
 * session used last. A model of the other vendor passes over a provider. */
static struct choice choose_model(struct program *program, yyjson_val *stored)
{
    const struct options *options = &program->options;
    yyjson_val *file = program->config.json.root;
    struct slice named = options->model != NULL ? slice_of(options->model) : NO_SLICE;
    struct slice file_model = json_get_string(file, "model");
    const char *file_provider = provider_in(program, file);
    const char *last = provider_in(program, stored);
    const char *kept = json_get_true(stored, "default_provider") ? NULL : last;
    if (file_provider == NULL && file_model.len > 0 && named.len == 0)
        file_provider = provider_for(program, file_model);

    struct choice choice = {options->provider, named};
    const char *candidates[] = {kept, file_provider, last};
    for (size_t i = 0; i < COUNT_OF(candidates) && choice.provider == NULL; i++) {
        if (candidates[i] != NULL && !vendor_contradicts(candidates[i], named))
            choice.provider = candidates[i];
    }
    if (choice.provider == NULL) choice.provider = provider_for(program, named);
    if (file_provider == NULL && file_model.len > 0)
        file_provider = provider_for(program, file_model);
    choice.file_fits = file_provider == NULL || strcmp(file_provider, choice.provider) == 0;

    bool stays = last != NULL && strcmp(last, choice.provider) == 0;
    struct slice last_model = stays ? json_get_string(stored, "model") : NO_SLICE;
    if (choice.model.len == 0 && !json_get_true(stored, "default_model")) choice.model = last_model;
    choice.model_is_named = choice.model.len > 0;
    choice.provider_is_named =
        options->provider != NULL || choice.model_is_named || (stays && kept != NULL);
    if (choice.model.len == 0)
        choice.model = choice.file_fits && file_model.len > 0 ? file_model : last_model;
    return choice;
}

static void choose_service(struct program *program, struct choice choice, yyjson_val *headers)
{
    struct service *service = &program->host.service;
    struct service_wishes wishes = {choice.provider, choice.model, .headers = headers};
    /* If nothing names a provider, the error for a missing key lists all that would do. */
    if (program->options.provider == NULL &&
        provider_in(program, program->config.json.root) == NULL &&
        strcmp(choice.provider, provider_for(program, choice.model)) == 0)
        wishes.provider = NULL;
    struct slice error = service_choose(service, &program->arena, wishes);
    program_check(program, service->key_variable == NULL ? EXIT_USAGE : EXIT_FAILED, error);
}

/* A provider that a flag names starts from the defaults, but never without the session's cap. */
static yyjson_val *only_cost_limit(struct arena *arena, yyjson_val *config)
{
    yyjson_val *cost = json_get(json_get(config, "limits"), "cost");
    return json_present(cost) ? json_parse(arena, JOIN(arena, "{\"limits\":{\"cost\":", cost, "}}"))
                              : NULL;
}

/* The metadata of a turn, and then its own settings. */
static struct slice describe_turn(struct program *program, struct choice choice,
                                  struct layers layers)
{
    const char *schema = program->options.output_schema;
    struct buffer out = buffer_in(&program->scratch);
    PUT(&out, "{\"program\":{\"provider\":\"", choice.provider,
        "\",\"model\":", quoted(choice.model),
        choice.provider_is_named ? "" : ",\"default_provider\":true",
        choice.model_is_named ? "" : ",\"default_model\":true",
        ",\"workspace\":", quoted(slice_of(program->workspace.root)),
        ",\"config\":", layers.remembered, "}}");
    JSON_EACH_MEMBER (key, layers.for_turn) PUT(&out, ",", key, ":", json_member(key));
    if (schema != NULL) PUT(&out, ",\"output\":", input_schema(program, schema));
    return arena_keep(&program->arena, buffer_slice(&out));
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

    struct choice choice = choose_model(program, stored);
    bool stays = json_get_is(stored, "provider", choice.provider);
    yyjson_val *config = json_get(stored, "config");
    if (!stays && (options->provider != NULL || options->model != NULL))
        config = only_cost_limit(scratch, config);
    struct layers layers = layers_merge(program, config, stays, choice.file_fits);
    choose_service(program, choice, json_get(layers.whole, "headers"));
    if (choice.model.len == 0) choice.model = models_choose(program);

    struct buffer more = buffer_in(scratch);
    struct buffer tools = buffer_in(scratch);
    program_check(program, EXIT_USAGE,
                  session_add_config(&more, scratch, JOIN(scratch, layers.whole)));
    if (json_get(layers.whole, "optional_tools") == NULL) PUT(&more, ",\"optional_tools\":true");
    choose_remote(program, layers.whole);
    confine_session(program);
    if (options->executor == NULL) workspace_put_tools(&tools, options->yes == NULL);
    if (options->executor == NULL) servers_start(program, NULL);
    servers_put_tools(program, &tools, NULL, options->yes == NULL);
    workspace_put_unconfined(&program->workspace, &tools);
    program->settings = describe_turn(program, choice, layers);

    struct session_settings settings = {program->session,     PROGRAM_OWNER,
                                        choice.model,         instructions_for_session(program),
                                        buffer_slice(&tools), buffer_slice(&more)};
    struct slice error = session_serve(host, scratch, &settings);
    if (error.len > 0) layers_refuse(program, layers.whole, error);
}

yyjson_val *settings_as_turn(struct program *program)
{
    struct arena *scratch = &program->scratch;
    return json_parse(scratch,
                      JOIN(scratch, "{\"last_seq\":1,\"metadata\":", program->settings, "}"));
}
