/* /model, /new and new MCP tools. A core serves one configuration, so each opens the session on a
 * new core. */
#include "base/text.h"
#include "cli/conversation/slash.h"
#include "cli/screen/notice.h"
#include "cli/session.h"
#include "cli/settings/models.h"
#include "cli/settings/servers.h"
#include "cli/settings/settings.h"
#include "hand/remote.h"
#include "model/provider/provider.h"
#include "tools/encoding.h"

static void reopen(struct program *program)
{
    ASK(program, "{\"close\":{}}");
    host_renew(&program->host);
    if (program->remote != NULL) program->host.remote = (struct handler){0};
    remote_close(program->remote);
    program->remote = NULL;
    session_open(program, false);
}

void switch_to_current_tools(struct program *program)
{
    if (servers_refresh(program)) reopen(program);
}

static void show_model(struct program *program, const char *label)
{
    yyjson_val *settings = json_get(json_get(settings_as_turn(program), "metadata"), "program");
    struct slice model = json_get_string(settings, "model");
    const char *provider = program->host.service.provider;
    if (model.len == 0) model = slice_of(provider_find(slice_of(provider))->default_model);
    NOTICE(program, DIM, label, model, " (", provider, ")");
}

/* Whether --config has what may be one provider's credentials. */
static bool has_private_config(struct program *program)
{
    const char *config = program->options.config;
    if (config == NULL) return false;
    JSON_EACH_MEMBER (key, json_parse(&program->scratch, without_mark(slice_of(config)))) {
        if (slice_is_among(json_string(key), "headers extra_body provider_tools")) return true;
    }
    return false;
}

static void switch_model(void *context)
{
    struct conversation *conversation = context;
    struct program *program = conversation->program;
    const struct service *service = &program->host.service;
    const char *provider = service->provider;
    struct slice model = slice_of(program->options.model);
    reopen(program);
    if (strcmp(provider, service->provider) != 0 && has_private_config(program)) {
        FAIL(program, EXIT_USAGE, "the headers, extra_body or provider_tools of --config are for ",
             provider, ", and are not sent to ", service->provider);
    }
    struct slice doubt =
        slice_equals(model, conversation->doubted_model) ? NO_SLICE : models_doubt(program, model);
    if (doubt.len == 0) return;
    conversation->doubted_model = model;
    FAIL(program, EXIT_USAGE, doubt, ". To switch all the same, repeat the command");
}

void slash_model(struct conversation *conversation, struct slice argument)
{
    struct program *program = conversation->program;
    struct slice first = slice_split(&argument, ' ');
    struct slice second = trim_space(argument);
    if (first.len == 0) {
        show_model(program, "Using ");
        return;
    }
    bool names_provider = slice_is_among(first, "claude codex chat");
    if (names_provider != (second.len > 0) || slice_contains(second, " ") ||
        text_has_control(first) || text_has_control(second)) {
        SAY(program, "give /model ID, or /model PROVIDER ID with claude, codex or chat");
        return;
    }
    struct options options = program->options;
    struct slice settings = program->settings;
    program->options.provider = names_provider ? c_string(&program->arena, first) : NULL;
    program->options.model = c_string(&program->arena, names_provider ? second : first);
    if (program_try(program, switch_model, conversation)) {
        conversation->doubted_model = NO_SLICE;
        show_model(program, "Now using ");
        return;
    }
    program->interrupted = false;
    program->options = options;
    program->settings = settings;
    reopen(program);
    show_model(program, "Still using ");
}

void slash_new(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    struct program *program = conversation->program;
    if (session_latest_turn(program) != NULL)
        NOTICE(program, DIM, "To go back: ", program_hint(program, ""));
    program->options.session = program->options.latest = NULL;
    session_choose(program);
    reopen(program);
    buffer_clear(&conversation->own_commands);
    NOTICE(program, DIM, "This is the new session ", program->session, ".");
}
