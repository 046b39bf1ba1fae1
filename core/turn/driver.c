#include "turn/driver.h"

#include "code/placement.h"
#include "code/prefix.h"
#include "state/view.h"
#include "turn/calls.h"
#include "turn/subagents.h"

enum { WATCH_MS = 250 };

#define CLOSED "the runtime is closed"
const struct fault driver_closed = {"closed", {CLOSED, sizeof CLOSED - 1}};

static struct slice stop_reply(struct driver *driver)
{
    struct buffer reply = buffer_in(&driver->bridge->scratch);
    PUT(&reply, "{\"retry\":true,");
    if (driver->turn != NULL) PUT(&reply, "\"request_id\":\"", driver->turn->request_id, "\",");
    PUT(&reply, buffer_slice(&driver->stopped), "}");
    return buffer_slice(&reply);
}

static void free_runs(struct driver *driver)
{
    for (struct turn *turn = driver->turn; turn != NULL; turn = turn->next) run_free(turn->run);
}

static void end_drive(struct driver *driver, struct slice reply)
{
    free_runs(driver);
    while (driver->sessions->next != NULL) session_free(driver->sessions->next);
    driver->turn = NULL;
    driver->phase = DRIVER_READY;
    bridge_reply(driver->bridge, driver->command, reply);
}

void driver_stop(struct driver *driver, const struct fault *fault)
{
    if (driver->phase == DRIVER_STOPPED) return;
    const char *kind = fault == &removed_scope ? "fenced" : fault->kind;
    PUT(&driver->stopped, "\"error\":", quoted(fault->message), ",\"kind\":\"", kind, "\"");
    if (driver->phase == DRIVER_DRIVING) end_drive(driver, stop_reply(driver));
    while (driver->sessions != NULL) session_free(driver->sessions);
    code_free(&driver->code);
    driver->phase = DRIVER_STOPPED;
}

static void stop_fenced(struct driver *driver, const char *why)
{
    driver_stop(driver, &(struct fault){"fenced", slice_of(why)});
}

static void report_finished(struct driver *driver, const struct record *result)
{
    struct buffer reply = buffer_in(&driver->bridge->scratch);
    PUT(&reply, "{\"finished\":");
    view_put_finished(&reply, &driver->bridge->scratch, driver->turn->first_seq,
                      driver->turn->queued_fields, result);
    PUT(&reply, "}");
    end_drive(driver, buffer_slice(&reply));
}

static void observe(struct scope_observer *observer, const struct record *record)
{
    struct driver *driver = CONTAINER_OF(observer, struct driver, observer);
    if (driver->phase == DRIVER_STOPPED) return;
    if (record != NULL) code_observe(&driver->code, record);
    if (record == NULL) {
        driver_stop(driver, &removed_scope);
    } else if (record->kind == RECORD_OPEN) { /* D3 */
        stop_fenced(driver, "another instance has opened this session");
    } else if (record->kind == RECORD_SESSION || record_is(record->kind, IS_CONTEXT)) {
        session_observe(session_get(driver, record->session), record);
    } else if (record->kind == RECORD_CALL_RESULT || record->kind == RECORD_AGENT_RESULT ||
               record->kind == RECORD_RESULT) {
        struct turn *turn =
            state_find_turn(&driver->scope->state, record->request_id, record->session);
        if (turn == NULL) return;
        if (record->kind == RECORD_CALL_RESULT) {
            if (turn->run != NULL) calls_observe_result(turn->run, record);
            return;
        }
        /* The run will be gone by the end of the commit. */
        if (turn->run != NULL && turn->run == driver->writer) run_committed(turn->run);
        if (turn == driver->turn) {
            report_finished(driver, record);
        } else {
            run_free(turn->run);
        }
    }
}

static void scope_done(struct scope_user *user, const struct scope_report *report)
{
    struct driver *driver = CONTAINER_OF(user, struct driver, user);
    struct run *writer = driver->writer;
    driver->writer = NULL;
    driver->fresh = true;
    /* A commit that succeeds has also shown that nobody else had written. */
    driver->watch_at = 0;
    if (report->outcome == SCOPE_FAILED) driver_stop(driver, report->fault);
    if (report->outcome == SCOPE_COMMITTED && writer != NULL) run_committed(writer); /* D2 */
}

void driver_init(struct driver *driver, struct bridge *bridge)
{
    *driver = (struct driver){
        .bridge = bridge,
        .config.arena.heap = &bridge->heap,
        .user = {.operation = "drive", .done = scope_done},
        .observer.observe = observe,
        .stopped = buffer_on_heap(&bridge->heap),
        .wanted = buffer_on_heap(&bridge->heap),
        .owner = buffer_on_heap(&bridge->heap),
    };
    code_init(&driver->code, driver);
}

void driver_free(struct driver *driver)
{
    free_runs(driver);
    while (driver->sessions != NULL) session_free(driver->sessions);
    for (struct peer *peer = driver->code.peers; peer != NULL; peer = peer->next) peer->command = 0;
    code_free(&driver->code);
    arena_free(&driver->config.arena);
    buffer_free(&driver->stopped);
    buffer_free(&driver->wanted);
    buffer_free(&driver->owner);
}

struct slice driver_check_settings(struct driver *driver, const struct model_settings *settings)
{
    const struct prefix *prefix = &driver->prefix;
    JSON_EACH (tool, settings->provider_tools) {
        if (!prefix_has_tool(prefix, json_get_string(tool, "name"))) continue;
        return JOIN(&driver->bridge->scratch, "`provider_tools` and `tools` both have ",
                    json_get(tool, "name"));
    }
    if (settings->tool_choice == CHOICE_REQUIRED && prefix->tool_count == 0 &&
        settings->provider_tools == NULL) {
        return slice_of("`tool_choice` requires a call, but there are no tools");
    }
    if (settings->tool_choice != CHOICE_NAMED || prefix_has_tool(prefix, settings->forced_tool) ||
        model_settings_has_provider_tool(settings, settings->forced_tool)) {
        return NO_SLICE;
    }
    return JOIN(&driver->bridge->scratch, "`tool_choice` names ", quoted(settings->forced_tool),
                ", which is not among the tools that the model is offered");
}

struct slice driver_configure(struct driver *driver, yyjson_val *json)
{
    struct config *config = &driver->config;
    arena_free(&config->arena);
    *config = (struct config){.arena = config->arena};
    struct fields fields = config_read(config, &driver->bridge->scratch, json);
    struct slice error = provider_configure(config, &fields);
    if (error.len == 0 && config->subagents) error = subagents_add_tools(config);
    driver->prefix =
        prefix_make(config->model, config->instructions, config->tools, config->tool_count);
    if (error.len == 0 && config->code_mode) prefix_begin(&driver->code);
    if (error.len > 0) return error;

    /* A digest, since an endpoint's query may be private. */
    struct arena *scratch = &driver->bridge->scratch;
    struct slice service =
        JOIN(scratch, config->provider->name, " ", config->endpoint, " ", config->model);
    driver->profile = (struct profile){.key = slice_hash(service)};
    return driver_check_settings(driver, &config->settings);
}

void driver_open(struct driver *driver, struct scope *scope, uint64_t position, struct slice key)
{
    driver->phase = DRIVER_READY;
    driver->scope = scope;
    driver->opened_at = position;
    scope->observer = &driver->observer;
    session_get(driver, key);
}

void driver_drive(struct driver *driver, uint32_t command, struct slice next, struct slice owner)
{
    if (driver->phase == DRIVER_READY && driver->scope->state.opened_at != driver->opened_at) {
        /* It was overtaken while it was finding out whether its own `open` had landed. */
        stop_fenced(driver, "another instance has opened this session");
    }
    if (driver->phase == DRIVER_STOPPED) {
        bridge_reply(driver->bridge, command, stop_reply(driver));
    } else if (driver->phase == DRIVER_DRIVING) {
        bridge_reply(driver->bridge, command, slice_of("{\"waiting\":true,\"busy\":true}"));
    } else {
        driver->phase = DRIVER_DRIVING;
        driver->command = command;
        driver->fresh = false;
        driver->code.patient_for = 0;
        driver->watch_at = 0;
        driver->wanted.len = 0;
        PUT(&driver->wanted, next);
        driver->owner.len = 0;
        PUT(&driver->owner, owner);
    }
}

void driver_note_blocked(struct driver *driver, struct blockage blockage)
{
    struct blockage *all = &driver->blockage;
    /* A person can act on an approval, so that is the reason to give. */
    if (all->reason != WAIT_APPROVAL) all->reason = blockage.reason;
    if (blockage.until == 0) return;
    if (all->until == 0 || blockage.until < all->until) all->until = blockage.until;
}

static struct turn *choose_turn(const struct driver *driver)
{
    const struct state *state = &driver->scope->state;
    struct turn *half_done = state_running_turn(state);
    if (half_done != NULL) return half_done;
    if (driver->wanted.len == 0) return state->turns;
    return state_find_turn(state, buffer_slice(&driver->wanted), NO_SLICE);
}

/* Whether taking the turn up again would only lead to the same wait. */
static bool stays_parked(struct driver *driver, const struct turn *turn)
{
    if (turn->parked.reason == WAIT_NONE || turn->woken) return false;
    if (placement_may_resume(driver, turn)) return false;
    uint64_t soon = bridge_wall_clock(driver->bridge) + driver->config.limits.wait_ms;
    return turn->parked.until == 0 || turn->parked.until > soon;
}

static bool is_anothers(const struct driver *driver, const struct turn *turn)
{
    return driver->owner.len > 0 && turn->owner.len > 0 &&
           !slice_equals(turn->owner, buffer_slice(&driver->owner));
}

static void report_no_work(struct driver *driver, const struct turn *parked)
{
    struct buffer reply = buffer_in(&driver->bridge->scratch);
    if (parked == NULL) {
        PUT(&reply, "{\"idle\":true");
    } else {
        PUT(&reply, "{\"waiting\":true,\"request_id\":\"", parked->request_id, "\",\"reason\":\"",
            is_anothers(driver, parked) ? "owner" : wait_reason_name(parked->parked.reason), "\"");
        if (parked->parked.until != 0) PUT(&reply, ",\"retry_at\":", parked->parked.until);
    }
    PUT(&reply, "}");
    end_drive(driver, buffer_slice(&reply));
}

static void park(struct driver *driver)
{
    if (driver->blockage.reason == WAIT_NONE) { /* Only edited records lead here. */
        struct slice why = slice_of("the journal is damaged: a turn waits for nothing");
        driver_stop(driver, &(struct fault){"format", why});
        return;
    }
    run_stage(driver->turn->run, (struct record){
                                     .kind = RECORD_PARKED,
                                     .notes = JOIN(&driver->bridge->scratch, "{\"reason\":\"",
                                                   wait_reason_name(driver->blockage.reason),
                                                   "\",\"until\":", driver->blockage.until, "}"),
                                 });
    scope_commit(driver->scope, &driver->user);
}

static void watch(struct driver *driver)
{
    if (!driver->scope->store->shared) return;
    if (driver->watch_at == 0) driver->watch_at = driver->bridge->now + WATCH_MS;
    if (bridge_due(driver->bridge, driver->watch_at)) scope_refresh(driver->scope, &driver->user);
}

/* Steps the runs, parents first, until one stages something. One run to a commit means that each
 * decides on state that nothing else is about to change. */
static bool step_runs(struct driver *driver)
{
    driver->busy = false;
    driver->blockage = (struct blockage){0};
    for (struct turn *turn = driver->turn; turn != NULL; turn = turn->next) {
        if (turn->root != driver->turn) continue;
        if (turn->run == NULL) run_new(driver, turn);
        run_step(turn->run);
        if (scope_has_staged(driver->scope)) {
            driver->writer = turn->run;
            scope_commit(driver->scope, &driver->user);
            return true;
        }
    }
    return false;
}

void driver_step(struct driver *driver)
{
    if (driver->phase != DRIVER_DRIVING) return;
    if (driver->turn == NULL) driver->turn = choose_turn(driver);

    if (driver->turn == NULL || is_anothers(driver, driver->turn) ||
        stays_parked(driver, driver->turn)) {
        if (driver->fresh) {
            report_no_work(driver, driver->turn);
        } else {
            scope_refresh(driver->scope, &driver->user);
        }
    } else if (step_runs(driver)) {
        return;
    } else if (driver->closing) {
        driver_stop(driver, &driver_closed);
    } else if (driver->busy) {
        watch(driver);
    } else {
        park(driver);
    }
}
