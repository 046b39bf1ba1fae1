#include "turn/setup.h"
#include "base/text.h"
#include "turn/trace.h"

enum { INSTRUCTIONS_QUESTION = 1 };

/* In Code Mode the tools are listed inside `exec`, which tools/prefix.c sees to. */
static void narrow_tools(struct turn_run *run)
{
    const struct config *config = run->driver->config;
    if (run->settings.tools == NULL || config->code_mode) return;
    run->allowed = ARENA_ARRAY(&run->arena, struct tool, config->tool_count + 1);
    for (size_t i = 0; i < config->tool_count; i++) {
        if (model_settings_allow(&run->settings, config->tools[i].name))
            run->allowed[run->allowed_count++] = config->tools[i];
    }
}

void setup_choose_settings(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    run->settings = run->driver->config->settings;
    if (turn->root->settings.len > 0) {
        struct fields fields =
            fields_open(run->scratch, json_parse(run->scratch, turn->root->settings),
                        slice_of("the turn"), TURN_SETTINGS_FIELDS);
        model_settings_read_turn(&run->settings, &run->arena, &fields);
        /* A deployment may take a tool away from a turn that is under way. */
        if (!turn->root->replies.answered) config_check_tool_names(run->driver->config, &fields);
        narrow_tools(run);
        struct prefix prefix = setup_prefix(run);
        if (fields.error.len == 0)
            fields.error = driver_check_settings(run->scratch, &prefix, &run->settings);
        run->settings_error = arena_keep(&run->arena, fields.error);
    }
    if (turn->lacks_context) {
        run->settings_error = slice_of(
            "the turn was imported without its `context`: give one to `import` or `retry`");
    }
    if (turn->output.len > 0) run->settings.output = json_parse(&run->arena, turn->output);
    if (turn->agent != NULL) run->settings.tool_choice = CHOICE_UNSET;
}

bool setup_has_instructions(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    if (!run->driver->config->asks_instructions || turn->is_instructed || turn->agent != NULL ||
        turn->prompt.len == 0)
        return true;
    const struct question *question =
        question_ask(run, INSTRUCTIONS_QUESTION, "instructions", NO_SLICE);
    if (question == NULL) return false;
    struct slice answer = buffer_slice(&question->answer);
    if (question->failed) {
        run_fail(run, "configuration", JOIN(run->scratch, "`instructions` failed: ", answer));
        return false;
    }
    struct slice text = JOIN(run->scratch, escaped(answer));
    run_stage(run, record_write_instructed(
                       run->scratch,
                       &(struct instructed_record){true, text_is_blank(text) ? NO_SLICE : text}));
    return false;
}

struct prefix setup_prefix(const struct turn_run *run)
{
    const struct turn *root = run->turn->root;
    struct prefix prefix = run->driver->prefix;
    if (!root->is_instructed && run->allowed == NULL && run->model->fallback == 0) return prefix;
    /* Reasoning is bound to a service too, whatever the model is called there. */
    struct slice model = run->model->model;
    if (!run->model->is_first_service) model = JOIN(run->scratch, model, run->model->endpoint);
    return prefix_make(model, root->is_instructed ? root->instructions : prefix.instructions,
                       run->allowed != NULL ? run->allowed : prefix.tools,
                       run->allowed != NULL ? run->allowed_count : prefix.tool_count);
}

struct model_settings setup_settings(const struct turn_run *run)
{
    struct model_settings settings = run->settings;
    if (run->refuses_temperature) settings.temperature = NO_SLICE;
    if (run->model->is_first_service) return settings;
    settings.extra_body = settings.provider_tools = NULL;
    if (driver_check_settings(run->scratch, &run->prefix, &settings).len > 0)
        settings.tool_choice = CHOICE_UNSET;
    return settings;
}

struct slice setup_describe(const struct turn_run *run, struct arena *arena)
{
    struct slice turn = trace_describe(arena, run, NULL);
    unsigned fallback = run->model->fallback;
    return fallback == 0 ? turn : JOIN(arena, turn, ",\"fallback\":", fallback);
}
