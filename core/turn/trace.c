#include "turn/trace.h"

#include "base/text.h"
#include "journal/records/cells.h"
#include "model/provider/price.h"
#include "state/agents.h"
#include "state/cells.h"
#include "turn/span.h"

#define TRACE_QUESTION UINT64_MAX
#define OPERATION(name) ",\"gen_ai.operation.name\":\"" name "\""

static struct slice id_of_turn(const struct driver *driver, const struct turn *turn)
{
    if (turn == NULL || turn->agent == NULL) return slice_of("turn");
    return span_id(driver, "agent", JOIN(&driver->bridge->scratch, turn->first_seq));
}

static struct span span_of_turn(const struct driver *driver, const struct turn *turn)
{
    struct span span = {id_of_turn(driver, turn), .kind = SPAN_LASTING, "invoke_agent",
                        .time = turn->span_began};
    struct buffer attributes = buffer_in(&driver->bridge->scratch);
    PUT(&attributes, OPERATION("invoke_agent"));
    span_put_model(&attributes, driver->config);
    if (turn->agent != NULL) {
        const struct agent *parent = agents_find(&driver->scope->state, turn->agent->origin.parent);
        span.parent = id_of_turn(driver, parent != NULL ? parent->turn : NULL);
        span.subject = slice_of("subagent");
        PUT(&attributes, ",\"gen_ai.agent.id\":", quoted(turn->conversation));
    } else if (config_is_word(turn->owner)) { /* An agent with no name goes by a digest. */
        span.subject = turn->owner;
    }
    if (span.subject.len > 0) PUT(&attributes, ",\"gen_ai.agent.name\":", quoted(span.subject));
    span_put_prompt(driver, &attributes, turn->prompt);
    span.attributes = buffer_slice(&attributes);
    return span;
}

static void start_subagent(const struct driver *driver, const struct turn *turn)
{
    struct span span = span_of_turn(driver, turn);
    span_start(driver, &span);
}

static void start_call(const struct driver *driver, const struct turn *turn,
                       const struct call *call)
{
    span_start(
        driver,
        &(struct span){span_id(driver, "call", call->id),
                       call->parent.len > 0 ? span_id(driver, "cell", call->parent)
                                            : id_of_turn(driver, turn),
                       SPAN_LASTING, "execute_tool", call->tool, call->time,
                       JOIN(&driver->bridge->scratch,
                            OPERATION("execute_tool") ",\"gen_ai.tool.type\":\"function\""
                                                      ",\"gen_ai.tool.name\":",
                            quoted(call->tool), ",\"gen_ai.tool.call.id\":", quoted(call->id))});
}

static void start_cell(const struct driver *driver, struct slice id, uint64_t time)
{
    span_start(driver, &(struct span){span_id(driver, "cell", id), span_id(driver, "call", id),
                                      SPAN_LASTING, "cell", .time = time});
}

/* TR1. Parents go first. */
static void start_open_spans(const struct driver *driver)
{
    for (const struct turn *turn = driver->turn; turn != NULL; turn = turn->next) {
        if (turn->root != driver->turn || turn->running_at == 0) continue;
        if (turn->agent != NULL) start_subagent(driver, turn);
        for (const struct call *call = turn->calls; call != NULL; call = call->next) {
            if (call->parent.len == 0) start_call(driver, turn, call);
        }
        for (const struct cell *cell = turn->cells; cell != NULL; cell = cell->next) {
            start_cell(driver, cell->id, cell->time);
        }
        for (const struct call *call = turn->calls; call != NULL; call = call->next) {
            if (call->parent.len > 0) start_call(driver, turn, call);
        }
    }
}

/* The time in which nobody drove the turn. */
static void show_gap(const struct driver *driver, uint64_t until)
{
    const struct turn *turn = driver->turn;
    bool is_crash = turn->parked.reason == WAIT_NONE;
    struct span gap = {slice_of("gap"),
                       id_of_turn(driver, turn),
                       SPAN_LOCAL,
                       is_crash ? "interrupted" : "wait",
                       slice_of(wait_reason_name(turn->parked.reason)),
                       turn->active_at};
    span_start(driver, &gap);
    span_end(driver, gap.id, until, NO_SLICE,
             (struct failing_record){is_crash ? slice_of(gap.operation) : NO_SLICE});
}

static void end_call(const struct driver *driver, const struct call *call, uint64_t time,
                     struct slice status, struct slice output)
{
    struct buffer attributes = buffer_in(&driver->bridge->scratch);
    span_put_json(driver, &attributes, "gen_ai.tool.call.arguments", call_final_input(call));
    if (output.len > 0) span_put_json(driver, &attributes, "gen_ai.tool.call.result", output);
    span_end(driver, span_id(driver, "call", call->id), time, buffer_slice(&attributes),
             (struct failing_record){slice_is(status, "completed") ? NO_SLICE : status});
}

/* Whatever it has left open ends with it. */
static void end_turn(const struct driver *driver, const struct turn *turn, uint64_t time,
                     const struct result_record *result)
{
    for (const struct call *call = turn->calls; call != NULL; call = call->next) {
        end_call(driver, call, time, slice_of("cancelled"), NO_SLICE);
    }
    for (const struct cell *cell = turn->cells; cell != NULL; cell = cell->next) {
        span_end(driver, span_id(driver, "cell", cell->id), time, NO_SLICE, NO_ERROR);
    }
    struct buffer attributes = buffer_in(&driver->bridge->scratch);
    struct failing_record error = {result->kind, result->error};
    span_put_usage(&attributes, &turn->usage);
    if (result->status == STATUS_CANCELLED) {
        error = (struct failing_record){slice_of("cancelled")};
    } else if (result->status == STATUS_COMPLETED) {
        span_put_answer(driver, &attributes, result->message, result->is_cut ? "length" : "stop");
    }
    span_end(driver, id_of_turn(driver, turn), time, buffer_slice(&attributes), error);
}

/* No later drive will end them. */
static void end_removed_turns(const struct driver *driver)
{
    for (const struct turn *turn = driver->turn; turn != NULL; turn = turn->next) {
        if (turn->root != driver->turn) continue;
        end_turn(driver, turn, bridge_wall_clock(driver->bridge),
                 &(struct result_record){STATUS_CANCELLED});
    }
}

static void observe_in_turn(const struct driver *driver, const struct turn *turn,
                            const struct record *record)
{
    struct arena *scratch = &driver->bridge->scratch;
    if (record->kind == RECORD_CALL) {
        struct call_record made = record_read_call(scratch, record);
        start_call(driver, turn,
                   &(struct call){.id = made.call_id,
                                  .tool = made.tool,
                                  .parent = made.parent,
                                  .time = record->time});
    } else if (record->kind == RECORD_CALL_RESULT) {
        struct call_result_record result = record_read_call_result(scratch, record);
        const struct call *call = turn_find_call(turn, result.call_id);
        if (call != NULL) end_call(driver, call, record->time, result.status, result.output);
    } else if (record->kind == RECORD_CELL_STARTED) {
        start_cell(driver, record_read_cell(scratch, record).cell, record->time);
    } else if (record->kind == RECORD_CELL_ENDED) {
        span_end(driver, span_id(driver, "cell", record_read_cell(scratch, record).cell),
                 record->time, NO_SLICE, NO_ERROR);
    } else if (record->kind == RECORD_AGENT_RUNNING) {
        start_subagent(driver, turn);
    } else if (record->kind == RECORD_RESULT || record->kind == RECORD_AGENT_RESULT) {
        struct result_record result = record_read_result(scratch, record);
        end_turn(driver, turn, record->time, &result);
    }
}

void trace_observe(struct driver *driver, const struct record *record)
{
    if (driver->turn == NULL || driver->turn->span.len == 0 || !driver->bridge->traces) return;
    if (record == NULL) {
        if (driver->is_traced) end_removed_turns(driver);
        return;
    }
    const struct turn *turn =
        state_find_turn(&driver->scope->state, record->request_id, record->session);
    if (turn == NULL || turn->root != driver->turn) return;
    if (record->kind == RECORD_RUNNING) {
        if (!driver->is_traced) start_open_spans(driver);
        driver->is_traced = true;
        if (turn->running_at != 0) show_gap(driver, record->time);
    } else if (driver->is_traced) {
        observe_in_turn(driver, turn, record);
    }
}

bool trace_prepare(struct turn_run *run)
{
    struct driver *driver = run->driver;
    const struct turn *turn = run->turn;
    if (!driver->bridge->traces || driver->is_traced || turn->agent != NULL) return true;
    struct span span = span_of_turn(driver, turn);
    if (turn->span.len == 0) span.time = bridge_wall_clock(driver->bridge);
    const struct question *question = question_ask(
        run, TRACE_QUESTION, "trace_start",
        JOIN(run->scratch, span_describe(driver, &span),
             ",\"traceparent\":", quoted(turn->traceparent), ",\"resumes\":", quoted(turn->span)));
    if (question == NULL) return false;
    struct traced_record traced = {buffer_slice(&question->answer)};
    if (turn->span.len == 0 && !question->failed && text_is_traceparent(traced.span))
        run_stage(run, record_write_traced(run->scratch, &traced)); /* TR2 */
    return true;
}

void trace_leave(struct driver *driver)
{
    if (!driver->bridge->traces || driver->turn == NULL) return;
    driver->is_traced = false;
    bridge_notify(driver->bridge,
                  JOIN(&driver->bridge->scratch, "{\"op\":\"trace_leave\",\"scope\":",
                       quoted(buffer_slice(&driver->scope->name)), "}"),
                  NO_SLICE);
}

struct slice trace_describe(struct arena *arena, const struct turn_run *run,
                            const struct call *call)
{
    const struct driver *driver = run->driver;
    struct slice turn = turn_describe(arena, run->turn);
    if (!driver->is_traced) return turn;
    return JOIN(arena, turn, ",\"span\":\"",
                call != NULL ? span_id(driver, "call", call->id) : id_of_turn(driver, run->turn),
                "\"");
}

void trace_start_request(struct turn_run *run)
{
    const struct driver *driver = run->driver;
    if (!driver->is_traced) return;
    const struct request *request = &run->attempt.request;
    struct buffer attributes = buffer_in(run->scratch);
    PUT(&attributes, OPERATION("chat") ",\"gen_ai.request.stream\":true");
    span_put_model(&attributes, run->model);
    span_put_server(&attributes, run->model->endpoint);
    if (request->output_tokens > 0)
        PUT(&attributes, ",\"gen_ai.request.max_tokens\":", request->output_tokens);
    if (request->settings.temperature.len > 0)
        PUT(&attributes, ",\"gen_ai.request.temperature\":", request->settings.temperature);
    if (request->settings.output != NULL) PUT(&attributes, ",\"gen_ai.output.type\":\"json\"");
    if (run->attempt.for_summary) PUT(&attributes, ",\"cairn.summary\":true");

    struct span span = {span_id(driver, "chat", run->conversation->key),
                        id_of_turn(driver, run->turn),
                        SPAN_CLIENT,
                        "chat",
                        run->model->model,
                        bridge_wall_clock(driver->bridge),
                        buffer_slice(&attributes)};
    span_start(driver, &span);
    run->attempt.has_span = true;
}

void trace_end_request(struct turn_run *run, const struct reply *reply)
{
    const struct driver *driver = run->driver;
    struct attempt *attempt = &run->attempt;
    if (!attempt->has_span) return;
    attempt->has_span = false;
    struct buffer attributes = buffer_in(run->scratch);
    struct failing_record error = {slice_of("cancelled")};
    if (reply != NULL) {
        struct usage usage = price_usage(attempt->request.config, &reply->usage);
        span_put_usage(&attributes, &usage);
    }
    if (attempt->failure != NULL) {
        error = (struct failing_record){slice_of(failure_kind_name(attempt->failure->kind)),
                                        attempt->failure->message};
    } else if (reply != NULL && attempt->is_reviewed) {
        const char *finish = reply->call_count > 0 ? "tool_call" : "stop";
        if (attempt->is_cut) finish = "length";
        PUT(&attributes, ",\"gen_ai.response.finish_reasons\":[\"", finish, "\"]");
        span_put_answer(driver, &attributes, exchange_text(attempt->exchange), finish);
        error = NO_ERROR;
    }
    span_end(driver, span_id(driver, "chat", run->conversation->key),
             bridge_wall_clock(driver->bridge), buffer_slice(&attributes), error);
}
