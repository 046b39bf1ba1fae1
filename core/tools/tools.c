#include "tools/tools.h"

#include "model/provider/fallbacks.h"
#include "tools/call_run.h"
#include "tools/cell_run.h"
#include "tools/check.h"
#include "tools/exec.h"
#include "tools/host_call.h"
#include "tools/placement.h"
#include "tools/prefix.h"
#include "tools/remote_call.h"
#include "tools/subagents.h"
#include "tools/suspension.h"
#include "tools/toolbox.h"
#include "turn/calls.h"

static bool has_cells(const struct turn *turn)
{
    return turn->cells != NULL;
}

static bool step_call(struct turn_run *run, const struct call *call)
{
    return call->for_hand ? remote_call_step(run, call) : host_call_step(run, call);
}

/* What holds the outcome of a STARTED call, or NULL if it is not under way. */
static struct host_call *outcome_of(struct turn_run *run, const struct call *call)
{
    if (call->for_hand) return remote_call_outcome(run, call);
    const struct call_run *call_run = call_run_find(run->driver, call);
    return call_run != NULL ? call_run->host_call : NULL;
}

static bool has_outcome(struct turn_run *run, const struct call *call)
{
    const struct host_call *outcome = outcome_of(run, call);
    return outcome != NULL && outcome->status != NULL;
}

static bool abort_call(struct turn_run *run, const struct call *call)
{
    struct host_call *outcome = outcome_of(run, call);
    if (call->state == CALL_SUSPENDED || (outcome != NULL && outcome->suspends)) {
        suspension_abort(run, call);
        return true;
    }
    if (outcome == NULL) return false;
    progress_step(run, call, true);
    host_call_abort(outcome, "cancelled",
                    slice_of("The call was cancelled while it ran, and may have taken effect."));
    calls_stage_result(run, call, outcome->status, outcome->output);
    return true;
}

static void release_call(struct turn_run *run, const struct call *call, bool has_result)
{
    if (has_result) remote_call_finish(run, call);
    call_run_drop(run->driver, call);
}

/* An answer may change the input, or take an edit back. */
static void drop_check(struct driver *driver, const struct record *record)
{
    struct slice id = record_read_approval_resolved(&driver->bridge->scratch, record).call_id;
    const struct turn *turn = state_find_caller(&driver->scope->state, id);
    if (turn != NULL) call_run_drop(driver, turn_find_call(turn, id));
}

static void observe(struct driver *driver, const struct record *record)
{
    if (record->kind == RECORD_CALL_PROGRESS) progress_observe(driver, record);
    if (record->kind == RECORD_APPROVAL_RESOLVED) drop_check(driver, record);
    code_observe(driver, record);
}

static const struct tool_ops tool_ops = {
    .begin_drive = placement_begin_drive,
    .observe = observe,
    .drop_work = code_drop_work,

    .blocker = placement_blocker,
    .may_resume = placement_may_resume,
    .has_background = has_cells,
    .step_background = cell_runs_step,
    .prepare_request = placement_admits_request,
    .owes_input = subagents_outstanding,
    .stage_inputs = subagents_stage_reports,
    .wind_down = subagents_stop,

    .find = exec_find_tool,
    .explain_unknown = exec_explain_unknown,
    .holds_back = exec_holds_back,
    .validate = check_schema,
    .check = check_poll,
    .describe_start = remote_call_describe_start,

    .step = step_call,
    .has_outcome = has_outcome,
    .step_suspended = suspension_step,
    .abort = abort_call,
    .release = release_call,
};

struct slice tools_configure(struct config *config, struct bridge *bridge, yyjson_val *json)
{
    arena_free(&config->arena);
    *config = (struct config){.arena = config->arena};
    struct fields fields = config_read(config, &bridge->scratch, json);
    struct slice error = provider_configure(config, &fields);
    if (error.len == 0 && config->subagents) error = subagents_add_tools(config);
    if (error.len > 0) return error;
    fallbacks_configure(config, &fields, bridge->takes_fallbacks);
    if (fields.error.len > 0) return fields.error;
    struct driver *driver = tools_new_driver(bridge, config);
    error = driver_check_settings(&bridge->scratch, &driver->prefix, &config->settings);
    tools_free_driver(driver);
    return error;
}

struct driver *tools_new_driver(struct bridge *bridge, const struct config *config)
{
    struct toolbox *toolbox = HEAP_NEW(&bridge->heap, struct toolbox);
    driver_init(&toolbox->driver, bridge, config, &tool_ops);
    code_init(&toolbox->code, &toolbox->driver);
    if (config->code_mode) prefix_begin(&toolbox->code);
    return &toolbox->driver;
}

void tools_free_driver(struct driver *driver)
{
    driver_clear(driver);
    code_free(code_of(driver));
    heap_free(&driver->bridge->heap, toolbox_of(driver));
}

void tools_flush(struct driver *driver)
{
    code_flush(code_of(driver));
}

bool tools_note_progress(struct driver *driver, struct slice call_id, struct slice data)
{
    return progress_take(driver, call_id, data);
}

void tools_attach(struct driver *driver, uint32_t command, struct slice hand,
                  struct slice connection)
{
    code_attach(code_of(driver), command, hand, connection);
}

void tools_detach(struct driver *driver, struct slice connection)
{
    code_detach(code_of(driver), connection);
}

bool tools_have_hands(const struct driver *driver)
{
    const struct peer *peer = code_of(driver)->peers;
    while (peer != NULL && peer->hand.len == 0) peer = peer->next;
    return peer != NULL;
}

void tools_drop_executor(struct driver *driver)
{
    code_drop_executor(code_of(driver));
}

void tools_drop_links(struct driver *driver)
{
    code_drop_links(code_of(driver));
}
