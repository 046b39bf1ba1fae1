/* Keeps each script in step with its cell's journal. script.h has the contract. */
#include "tools/placement.h"
#include "tools/prefix.h"
#include "tools/script.h"
#include "turn/call_input.h"
#include "turn/calls.h"

enum {
    /* Calls past this many times `parallel_calls` wait outside the log, which keeps steps short. */
    OPEN_CALLS_FACTOR = 4,
    /* The most that a byte of text can grow by in JSON, with room for the rest of a step. */
    ESCAPE_FACTOR = 8,
};

static void send_start(struct run *run, struct script *script, const struct cell *cell,
                       struct peer *peer)
{
    const struct limits *limits = run->limits;
    uint64_t frame_limit = peer->catalog.frame_limit;
    struct slice values =
        cell->pinned.len > 0 ? cell->pinned : values_json(&run->session->values, run->scratch);
    struct buffer frame = buffer_in(run->scratch);
    PUT(&frame, "{\"type\":\"cell.start\",\"cell\":", quoted(cell->id), ",\"run\":", script->run,
        ",\"seed\":", cell->seed, ",\"now\":", cell->time, ",\"max_frame_bytes\":", frame_limit);
    PUT(&frame, ",\"language\":", cell->language, ",\"entropy\":", quoted(cell->entropy),
        ",\"past_calls\":", cell->call_count);
    PUT(&frame, ",\"memory_bytes\":", limits->cell_memory_bytes,
        ",\"run_ms\":", limits->cell_run_ms, ",\"total_ms\":", limits->cell_ms,
        ",\"calls\":", limits->cell_calls, ",\"sent_bytes\":", limits->cell_bytes,
        ",\"store_bytes\":", limits->store_bytes);
    PUT(&frame, ",\"output_bytes\":", MIN_OF(script->fresh.limit, frame_limit / ESCAPE_FACTOR),
        ",\"tools\":[", buffer_slice(&script->code->tool_names), "],\"store\":", values,
        ",\"code\":", json_get(json_parse(run->scratch, cell->input), "code"), "}");

    bool is_new = cell->call_count == 0 && cell->input_count == 0;
    script->start_batch = is_new ? peer->batch : 0;
    if (peer_send(peer, buffer_slice(&frame), is_new ? FRAME_BEGINS : FRAME_CONTINUES)) return;
    script->run = 0;
    script_end(script, is_new ? "failed" : "unknown",
               JOIN(run->scratch, "the script was not dispatched: with the stored values it is ",
                    frame.len, " bytes, and max_frame_bytes is ", frame_limit));
}

static void start_run(struct run *run, struct script *script, const struct cell *cell,
                      struct peer *peer)
{
    if (script->losses++ > run->limits->recoveries) {
        script_end(script, "unknown", slice_of("its machine lost it again and again"));
        return;
    }
    if (cell->language > peer->catalog.language) {
        script_end(script, cell->call_count == 0 ? "failed" : "unknown",
                   slice_of("it began under a later release of cairn than now runs it"));
        return;
    }
    script->run = (bridge_random(run->driver->bridge) >> 12U) + 1;
    script->epoch = peer->epoch;
    script->sent = 1;
    script->replayed = cell->input_count + 1;
    script->shown = cell->shown_steps;
    script->steps = script->deadline = script->wake_at = script->received_bytes = 0;
    script->calls.len = script->calls_from = script->calls_until = script->matched = 0;
    script->reported_steps = 0;
    output_clear(&script->fresh);
    output_clear(&script->reported);
    prefix_show(script->code, peer);
    send_start(run, script, cell, peer);
}

static void send_input(struct run *run, const struct script *script, const struct cell_input *input,
                       struct peer *peer)
{
    struct buffer frame = buffer_in(run->scratch);
    PUT(&frame, "{\"type\":\"cell.input\",\"run\":", script->run, ",\"now\":", input->now);
    size_t bare = frame.len;
    if (input->call != 0) {
        PUT(&frame, ",\"call\":", input->call, ",\"status\":", quoted(input->status),
            ",\"value\":", input->value);
    }
    PUT(&frame, "}");
    if (peer_send(peer, buffer_slice(&frame), FRAME_CONTINUES)) return;
    frame.len = bare;
    PUT(&frame, ",\"call\":", input->call,
        ",\"status\":\"failed\",\"value\":\"the tool ran, but its result is larger than "
        "max_frame_bytes\"}");
    peer_send(peer, buffer_slice(&frame), FRAME_CONTINUES);
}

static struct slice unmatched_calls(const struct script *script)
{
    return slice_from((struct slice){script->calls.ptr, script->calls_until}, script->calls_from);
}

/* Takes a call off the front of `lines`. */
static struct call next_call(struct arena *scratch, struct slice *lines)
{
    struct slice input = slice_split(lines, '\n');
    struct slice tool = slice_split(&input, '\t');
    if (slice_contains(tool, "\\")) {
        tool = json_string(json_parse(scratch, JOIN(scratch, "\"", tool, "\"")));
    }
    return (struct call){.tool = tool, .input = input};
}

/* S2. This is also how calls leave the queue once they are committed. */
static void match_calls(struct run *run, struct script *script, const struct cell *cell)
{
    struct slice lines = unmatched_calls(script);
    bool differs = false;
    while (lines.len > 0 && script->matched < cell->call_count && !differs) {
        struct call call = next_call(run->scratch, &lines);
        call_input_fault(run, &call);
        differs = cell_call_sum(call.tool, call.input) != cell_call_sum_at(cell, script->matched++);
    }
    script->calls_from = script->calls_until - lines.len;
    if (script->calls_from == script->calls.len) {
        script->calls.len = script->calls_from = script->calls_until = 0;
    }
    bool ended = script->status != NULL;
    bool fell_short =
        (ended || script->steps >= script->replayed) && script->matched < cell->call_count;
    if (script->terminated || (!differs && !fell_short)) return;
    if (ended && strcmp(script->status, "unknown") == 0) return;
    script->status = NULL; /* S3 */
    script->error.len = script->changes.len = script->stopped_calls = 0;
    script_end(script, "unknown", slice_of("running it again did not repeat what it had done"));
}

static void stage_calls(struct run *run, const struct script *script, const struct cell *cell)
{
    struct slice lines = unmatched_calls(script);
    if (lines.len == 0) return;
    struct admission admission = admission_after_open_calls(run);
    uint64_t most = OPEN_CALLS_FACTOR * run->limits->parallel_calls;
    for (size_t added = 0; lines.len > 0 && cell->open_calls + added < most;) {
        struct call call = next_call(run->scratch, &lines);
        call.parent = cell->id;
        call.id = JOIN(run->scratch, cell->id, "_", cell->call_count + ++added);
        calls_stage_nested(run, &call, &admission);
    }
}

static void await_timer(struct run *run, const struct script *script, const struct cell *cell)
{
    struct driver *driver = run->driver;
    uint64_t now = bridge_wall_clock(driver->bridge);
    if (now >= script->wake_at) {
        run_stage(run, (struct record){.kind = RECORD_CELL_WOKE,
                                       .notes = JOIN(run->scratch, "{\"cell\":", quoted(cell->id),
                                                     ",\"now\":", now, "}")});
        return;
    }
    bridge_due(driver->bridge, driver->bridge->now + (script->wake_at - now));
    if (script->wake_at - now > run->limits->wait_ms && cell_is_asking(run->turn, cell)) {
        driver_note_blocked(driver, (struct turn_wait){WAIT_APPROVAL, script->wake_at});
    } else {
        driver_note_busy(driver);
    }
}

static void await_step(struct run *run, struct script *script, const struct peer *peer)
{
    struct bridge *bridge = run->driver->bridge;
    uint64_t patience = MIN_OF(run->limits->tool_ms, peer->timeout_ms + run->limits->cell_run_ms);
    if (script->deadline == 0) script->deadline = bridge->now + patience;
    if (bridge_due(bridge, script->deadline)) {
        script_end(script, "unknown",
                   JOIN(run->scratch, "its machine did not answer within ", patience, " ms"));
    } else {
        driver_note_busy(run->driver);
    }
}

static void check_limits(const struct limits *limits, struct script *script,
                         const struct cell *cell)
{
    if (cell->input_bytes > limits->cell_bytes) {
        script_end(script, "failed", slice_of("the results of its calls pass limits.cell_bytes"));
    } else if (cell->wakings > limits->cell_calls || cell->call_count > limits->cell_calls) {
        script_end(script, "failed", slice_of("its timers or calls pass limits.cell_calls"));
    }
}

static void advance(struct run *run, struct script *script, const struct cell *cell)
{
    struct peer *peer = placement_await(run, script->hand, 0);
    if (peer == NULL) return;
    if (script->epoch != peer->epoch) start_run(run, script, cell, peer);
    bool is_current = script_is_current(script, cell);
    if (is_current) check_limits(run->limits, script, cell);
    if (script->status != NULL) return;

    for (; script->sent <= cell->input_count; script->sent++) { /* S1 */
        send_input(run, script, cell_input_at(cell, (size_t)script->sent - 1), peer);
    }
    if (is_current) stage_calls(run, script, cell);
    if (script->steps < script->sent) {
        await_step(run, script, peer);
    } else if (script->wake_at != 0) {
        await_timer(run, script, cell);
    } else if (cell->open_calls == 0 && unmatched_calls(script).len == 0) {
        script_end(script, "unknown", slice_of("it waits for nothing, and has not ended"));
    }
}

void scripts_step(struct run *run)
{
    /* One cell to a commit, so that each counts the running calls rightly. */
    for (const struct cell *cell = run->turn->cells; cell != NULL && !run_has_staged(run);
         cell = cell->next) {
        struct script *script = script_get(run, cell);
        if (script->reported_steps != 0 && cell->shown_steps == script->reported_steps) {
            output_clear(&script->reported);
            script->reported_steps = 0;
        }
        if (script->epoch != 0) match_calls(run, script, cell);
        if (!run->driver->config->code_mode) {
            script_end(script, "unknown", slice_of("Code Mode has been turned off"));
        }
        if (script->status == NULL && !run->driver->orders.closing) advance(run, script, cell);
    }
}
