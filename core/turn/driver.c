#include "turn/driver.h"

#include "state/later_turns.h"
#include "turn/calls.h"
#include "turn/trace.h"

#define CLOSED "the runtime is closed"
const struct fault driver_closed = {"closed", {CLOSED, sizeof CLOSED - 1}};

static struct turn_run *find_run(const struct driver *driver, const struct turn *turn)
{
    struct pointer_entry *entry = pointer_map_find(&driver->runs, turn);
    return entry != NULL ? CONTAINER_OF(entry, struct turn_run, by_turn) : NULL;
}

static void free_runs(struct driver *driver)
{
    for (const struct turn *turn = driver->turn; turn != NULL; turn = turn->next) {
        run_free(find_run(driver, turn));
    }
}

bool driver_has_request_out(const struct driver *driver)
{
    for (const struct turn *turn = driver->turn; turn != NULL; turn = turn->next) {
        const struct turn_run *run = find_run(driver, turn);
        if (run != NULL && run->attempt.exchange != NULL) return true;
    }
    return false;
}

static void end_drive(struct driver *driver, const struct record *result)
{
    driver->orders.ended(driver, result);
    free_runs(driver);
    trace_leave(driver);
    while (driver->conversations != NULL && driver->conversations->next != NULL)
        conversation_free(driver->conversations->next);
    driver->turn = NULL;
    if (driver->phase == DRIVER_DRIVING) driver->phase = DRIVER_READY;
}

static void drop_conversations(struct driver *driver)
{
    while (driver->conversations != NULL) conversation_free(driver->conversations);
    driver->tools->drop_work(driver);
}

void driver_stop(struct driver *driver, const struct fault *fault)
{
    if (driver->phase == DRIVER_STOPPED) return;
    bool was_driving = driver->phase == DRIVER_DRIVING;
    driver->phase = DRIVER_STOPPED;
    driver->stop_kind = fault == &removed_scope ? "fenced" : fault->kind;
    PUT(&driver->stop_error, fault->message);
    if (was_driving) end_drive(driver, NULL);
    drop_conversations(driver);
}

void driver_close(struct driver *driver)
{
    drop_conversations(driver);
    if (driver->scope != NULL) driver->scope->observer = NULL;
    driver->phase = DRIVER_CLOSED;
    driver->stop_error.len = 0;
}

static void stop_fenced(struct driver *driver, const char *why)
{
    driver_stop(driver, &(struct fault){"fenced", slice_of(why)});
}

static void observe(struct scope_observer *observer, const struct record *record)
{
    struct driver *driver = CONTAINER_OF(observer, struct driver, observer);
    if (driver->phase == DRIVER_STOPPED) return;
    trace_observe(driver, record);
    if (record != NULL) driver->tools->observe(driver, record);
    if (record == NULL) {
        driver_stop(driver, &removed_scope);
    } else if (record->kind == RECORD_OPEN) { /* D3 */
        stop_fenced(driver, "another instance has opened this session");
    } else if (record->kind == RECORD_SESSION || record_is(record->kind, IS_CONTEXT)) {
        conversation_observe(conversation_get(driver, record->session), record);
    } else if (record->kind == RECORD_CALL_RESULT || record->kind == RECORD_AGENT_RESULT ||
               record->kind == RECORD_RESULT) {
        const struct turn *turn =
            state_find_turn(&driver->scope->state, record->request_id, record->session);
        if (turn == NULL) return;
        struct turn_run *run = find_run(driver, turn);
        if (record->kind == RECORD_CALL_RESULT) {
            if (run != NULL) calls_observe_result(run, record);
            return;
        }
        /* The run will be gone by the end of the commit. */
        if (run != NULL && run == driver->writer) run_committed(run);
        if (turn == driver->turn) {
            end_drive(driver, record);
        } else {
            run_free(run);
        }
    }
}

static void scope_done(struct scope_user *user, const struct scope_report *report)
{
    struct driver *driver = CONTAINER_OF(user, struct driver, user);
    struct turn_run *writer = driver->writer;
    driver->writer = NULL;
    driver->fresh = true;
    if (report->outcome == SCOPE_FAILED) driver_stop(driver, report->fault);
    if (report->outcome == SCOPE_COMMITTED && writer != NULL) run_committed(writer); /* D2 */
}

void driver_init(struct driver *driver, struct bridge *bridge, const struct config *config,
                 const struct tool_ops *tools)
{
    driver->tools = tools;
    driver->bridge = bridge;
    driver->config = config;
    driver->profiles =
        heap_resize(&bridge->heap, NULL, (config->fallback_count + 1U) * sizeof(struct profile));
    driver->user = (struct scope_user){.operation = "drive", .done = scope_done};
    driver->observer.observe = observe;
    driver->stop_error = driver->wanted = buffer_on_heap(&bridge->heap);
    driver->prefix =
        prefix_make(config->model, config->instructions, config->tools, config->tool_count);
}

void driver_clear(struct driver *driver)
{
    free_runs(driver);
    driver_close(driver);
    buffer_free(&driver->stop_error);
    buffer_free(&driver->wanted);
    heap_free(&driver->bridge->heap, driver->profiles);
}

uint64_t driver_bytes(const struct driver *driver)
{
    return driver->conversations != NULL ? driver->conversations->context.bulk.bytes : 0;
}

struct slice driver_check_settings(struct arena *scratch, const struct prefix *prefix,
                                   const struct model_settings *settings)
{
    JSON_EACH (tool, settings->provider_tools) {
        if (!prefix_has_tool(prefix, json_get_string(tool, "name"))) continue;
        return JOIN(scratch, "`provider_tools` and `tools` both have ", json_get(tool, "name"));
    }
    if (settings->tool_choice == CHOICE_REQUIRED && prefix->tool_count == 0 &&
        settings->provider_tools == NULL) {
        return slice_of("`tool_choice` requires a call, but there are no tools");
    }
    if (settings->tool_choice != CHOICE_NAMED || prefix_has_tool(prefix, settings->forced_tool) ||
        model_settings_has_provider_tool(settings, settings->forced_tool)) {
        return NO_SLICE;
    }
    return JOIN(scratch, "`tool_choice` names ", quoted(settings->forced_tool),
                ", which is not among the tools that the model is offered");
}

void driver_open(struct driver *driver, struct scope *scope, uint64_t position, struct slice key)
{
    driver->phase = DRIVER_READY;
    driver->scope = scope;
    driver->opened_at = position;
    scope->observer = &driver->observer;
    conversation_get(driver, key);
}

bool driver_is_current(const struct driver *driver)
{
    return driver->phase == DRIVER_READY && driver->scope->state.opened_at == driver->opened_at;
}

void driver_drive(struct driver *driver, struct slice next)
{
    if (!driver_is_current(driver)) {
        /* It may have been overtaken while it was finding out whether its own `open` had landed. */
        stop_fenced(driver, "another instance has opened this session");
        end_drive(driver, NULL);
        return;
    }
    driver->phase = DRIVER_DRIVING;
    driver->fresh = driver->has_parked = false;
    driver->tools->begin_drive(driver);
    driver->wanted.len = 0;
    PUT(&driver->wanted, next);
}

void driver_note_blocked(struct driver *driver, struct turn_wait wait)
{
    struct turn_wait *all = &driver->wait;
    /* A person can act on an approval, so that is the reason to give. A result wakes the turn
     * whatever the reason is, which a hand does not. */
    bool is_kept =
        all->reason == WAIT_APPROVAL || (all->reason != WAIT_NONE && wait.reason == WAIT_RESULT);
    if (!is_kept) all->reason = wait.reason;
    if (wait.until == 0) return;
    if (all->until == 0 || wait.until < all->until) all->until = wait.until;
}

static const struct turn *choose_turn(const struct driver *driver)
{
    const struct state *state = &driver->scope->state;
    if (state_running_turn(state) != NULL || driver->wanted.len == 0) return state_next_turn(state);
    const struct turn *wanted = state_find_turn(state, buffer_slice(&driver->wanted), NO_SLICE);
    return wanted != NULL && wanted->at == 0 ? wanted : NULL;
}

/* Whether taking the turn up again would only lead to the same wait. */
static bool stays_parked(struct driver *driver, const struct turn *turn)
{
    enum wait_reason reason = turn->parked.reason;
    if (reason == WAIT_NONE || reason == WAIT_HANDOVER || turn->woken) return false;
    if (driver->tools->may_resume(driver, turn)) return false;
    /* A driver sits a short wait out, but not one for an answer, nor one that it has just left. */
    bool may_sit_out = reason != WAIT_RESULT && !driver->has_parked;
    uint64_t soon =
        bridge_wall_clock(driver->bridge) + (may_sit_out ? driver->config->limits.wait_ms : 0);
    uint64_t until = turn->parked.until;
    return until == 0 || (until > soon && until != driver->orders.reached);
}

static void stage_parked(struct driver *driver, struct turn_wait wait)
{
    driver->has_parked = true;
    run_stage(find_run(driver, driver->turn), record_write_parked(&driver->bridge->scratch, &wait));
    scope_commit(driver->scope, &driver->user);
}

static void park(struct driver *driver)
{
    if (driver->wait.reason == WAIT_NONE) { /* Only edited records lead here. */
        struct slice why = slice_of("the journal is damaged: a turn waits for nothing");
        driver_stop(driver, &(struct fault){"format", why});
        return;
    }
    stage_parked(driver, driver->wait);
}

/* The next driver then finds the turn due, and counts no crash. */
static void finish_closing(struct driver *driver)
{
    const struct turn *turn = driver->turn;
    bool has_turn = turn->running_at > driver->opened_at && turn->parked.reason == WAIT_NONE;
    if (has_turn && driver->orders.hands_over) {
        stage_parked(driver, (struct turn_wait){WAIT_HANDOVER, bridge_wall_clock(driver->bridge)});
    } else {
        driver_stop(driver, &driver_closed);
    }
}

/* Steps the runs, parents first, until one stages something. One run to a commit means that each
 * decides on state that nothing else is about to change. */
static bool step_runs(struct driver *driver)
{
    driver->busy = false;
    driver->wait = (struct turn_wait){0};
    for (const struct turn *turn = driver->turn; turn != NULL; turn = turn->next) {
        if (turn->root != driver->turn) continue;
        struct turn_run *run = find_run(driver, turn);
        if (run == NULL) run = run_new(driver, turn);
        run_step(run);
        if (scope_has_staged(driver->scope)) {
            driver->writer = run;
            scope_commit(driver->scope, &driver->user);
            return true;
        }
    }
    return false;
}

void driver_step(struct driver *driver)
{
    if (driver->phase != DRIVER_DRIVING) return;
    if (driver->turn == NULL && later_turns_stage_due(driver->scope, driver->orders.reached)) {
        scope_commit(driver->scope, &driver->user);
        return;
    }
    if (driver->turn == NULL) driver->turn = choose_turn(driver);

    if (driver->turn == NULL || stays_parked(driver, driver->turn)) {
        if (driver->fresh) {
            end_drive(driver, NULL);
        } else {
            scope_refresh(driver->scope, &driver->user);
        }
    } else if (step_runs(driver)) {
        return;
    } else if (driver->orders.closing) {
        if (!driver->busy || bridge_due(driver->bridge, driver->orders.drain_until))
            finish_closing(driver);
    } else if (!driver->busy) {
        park(driver);
    }
}
