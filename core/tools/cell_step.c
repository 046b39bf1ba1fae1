/* Keeps each cell_run in step with its cell's journal. cell_run.h has the contract. */
#include "journal/records/cells.h"
#include "tools/cell_run.h"
#include "tools/exec.h"
#include "tools/placement.h"
#include "tools/prefix.h"
#include "turn/call_input.h"
#include "turn/calls.h"

enum {
    /* Calls past this many times `parallel_calls` wait outside the log, which keeps steps short. */
    OPEN_CALLS_FACTOR = 4,
    /* The most that a byte of text can grow by in JSON, with room for the rest of a step. */
    ESCAPE_FACTOR = 8,
};

static void send_start(struct turn_run *run, struct cell_run *cell_run, const struct cell *cell,
                       struct peer *peer)
{
    const struct limits *limits = run->limits;
    uint64_t frame_limit = peer->catalog.frame_limit;
    struct slice values =
        cell->pinned.len > 0 ? cell->pinned : values_json(&run->conversation->values, run->scratch);
    struct buffer frame = buffer_in(run->scratch);
    PUT(&frame, "{\"type\":\"cell.start\",\"cell\":", quoted(cell->id),
        ",\"run\":", cell_run->number, ",\"seed\":", cell->seed, ",\"now\":", cell->time,
        ",\"max_frame_bytes\":", frame_limit);
    PUT(&frame, ",\"language\":", cell->language, ",\"entropy\":", quoted(cell->entropy),
        ",\"past_calls\":", cell->call_count);
    PUT(&frame, ",\"memory_bytes\":", limits->cell_memory_bytes,
        ",\"run_ms\":", limits->cell_run_ms, ",\"total_ms\":", limits->cell_ms,
        ",\"calls\":", limits->cell_calls, ",\"sent_bytes\":", limits->cell_bytes,
        ",\"store_bytes\":", limits->store_bytes);
    PUT(&frame, ",\"output_bytes\":", MIN_OF(cell_run->fresh.limit, frame_limit / ESCAPE_FACTOR),
        ",\"tools\":[", buffer_slice(&cell_run->code->tool_names), "],\"store\":", values,
        ",\"code\":", json_get(json_parse(run->scratch, cell->input), "code"), "}");

    bool is_new = cell->call_count == 0 && cell->input_count == 0;
    cell_run->start_batch = is_new ? peer->batch : 0;
    if (peer_send(peer, buffer_slice(&frame), is_new ? FRAME_BEGINS : FRAME_CONTINUES)) return;
    cell_run->number = 0;
    cell_run_end(cell_run, is_new ? "failed" : "unknown",
                 JOIN(run->scratch, "the script was not dispatched: with the stored values it is ",
                      frame.len, " bytes, and max_frame_bytes is ", frame_limit));
}

static void start_run(struct turn_run *run, struct cell_run *cell_run, const struct cell *cell,
                      struct peer *peer)
{
    if (cell_run->losses++ > run->limits->recoveries) {
        cell_run_end(cell_run, "unknown", slice_of("its machine lost it again and again"));
        return;
    }
    if (cell->language > peer->catalog.language) {
        cell_run_end(cell_run, cell->call_count == 0 ? "failed" : "unknown",
                     slice_of("it began under a later release of cairn than now runs it"));
        return;
    }
    cell_run->number = (bridge_random(run->driver->bridge) >> 12U) + 1;
    cell_run->epoch = peer->epoch;
    cell_run->sent = 1;
    cell_run->replayed = cell->input_count + 1;
    cell_run->shown = cell->shown_steps;
    cell_run->steps = cell_run->deadline = cell_run->wake_at = cell_run->received_bytes = 0;
    cell_run->calls.len = cell_run->calls_from = cell_run->calls_until = cell_run->matched = 0;
    cell_run->reported_steps = 0;
    output_clear(&cell_run->fresh);
    output_clear(&cell_run->reported);
    prefix_show(cell_run->code, peer, &run->settings);
    send_start(run, cell_run, cell, peer);
}

static void send_input(struct turn_run *run, const struct cell_run *cell_run,
                       const struct cell_input *input, struct peer *peer)
{
    struct buffer frame = buffer_in(run->scratch);
    PUT(&frame, "{\"type\":\"cell.input\",\"run\":", cell_run->number, ",\"now\":", input->now);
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

static struct slice unmatched_calls(const struct cell_run *cell_run)
{
    return slice_from((struct slice){cell_run->calls.ptr, cell_run->calls_until},
                      cell_run->calls_from);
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

/* CR2. This is also how calls leave the queue once they are committed. */
static void match_calls(struct turn_run *run, struct cell_run *cell_run, const struct cell *cell)
{
    struct slice lines = unmatched_calls(cell_run);
    bool differs = false;
    while (lines.len > 0 && cell_run->matched < cell->call_count && !differs) {
        struct call call = next_call(run->scratch, &lines);
        call_input_fault(run, &call);
        differs =
            cell_call_sum(call.tool, call.input) != cell_call_sum_at(cell, cell_run->matched++);
    }
    cell_run->calls_from = cell_run->calls_until - lines.len;
    if (cell_run->calls_from == cell_run->calls.len) {
        cell_run->calls.len = cell_run->calls_from = cell_run->calls_until = 0;
    }
    bool ended = cell_run->status != NULL;
    bool fell_short =
        (ended || cell_run->steps >= cell_run->replayed) && cell_run->matched < cell->call_count;
    if (cell_run->terminated || (!differs && !fell_short)) return;
    if (ended && strcmp(cell_run->status, "unknown") == 0) return;
    cell_run->status = NULL; /* CR3 */
    cell_run->error.len = cell_run->changes.len = cell_run->stopped_calls = 0;
    cell_run_end(cell_run, "unknown", slice_of("running it again did not repeat what it had done"));
}

static void stage_calls(struct turn_run *run, const struct cell_run *cell_run,
                        const struct cell *cell)
{
    struct slice lines = unmatched_calls(cell_run);
    if (lines.len == 0) return;
    struct admission admission = admission_after_open_calls(run);
    uint64_t most = OPEN_CALLS_FACTOR * run->limits->parallel_calls;
    for (size_t added = 0; lines.len > 0 && cell->open_calls + added < most;) {
        struct call call = next_call(run->scratch, &lines);
        call.parent = cell->id;
        call.id = JOIN(run->scratch, cell->id, "_", cell->call_count + ++added);
        call.for_hand = exec_is_for_hand(run, &call);
        calls_stage_nested(run, &call, &admission);
    }
}

static void await_timer(struct turn_run *run, const struct cell_run *cell_run,
                        const struct cell *cell)
{
    struct driver *driver = run->driver;
    uint64_t now = bridge_wall_clock(driver->bridge);
    if (now >= cell_run->wake_at) {
        run_stage(run,
                  record_write_cell_woke(run->scratch, &(struct cell_woke_record){cell->id, now}));
        return;
    }
    bridge_due(driver->bridge, driver->bridge->now + (cell_run->wake_at - now));
    if (cell_run->wake_at - now > run->limits->wait_ms && cell_awaits_answer(run->turn, cell)) {
        driver_note_blocked(driver, (struct turn_wait){WAIT_RESULT, cell_run->wake_at});
    } else {
        driver_note_busy(driver);
    }
}

static void await_step(struct turn_run *run, struct cell_run *cell_run, const struct peer *peer)
{
    struct bridge *bridge = run->driver->bridge;
    uint64_t patience = MIN_OF(run->limits->tool_ms, peer->timeout_ms + run->limits->cell_run_ms);
    if (cell_run->deadline == 0) cell_run->deadline = bridge->now + patience;
    if (bridge_due(bridge, cell_run->deadline)) {
        cell_run_end(cell_run, "unknown",
                     JOIN(run->scratch, "its machine did not answer within ", patience, " ms"));
    } else {
        driver_note_busy(run->driver);
    }
}

static void check_limits(const struct limits *limits, struct cell_run *cell_run,
                         const struct cell *cell)
{
    if (cell->input_bytes > limits->cell_bytes) {
        cell_run_end(cell_run, "failed",
                     slice_of("the results of its calls pass limits.cell_bytes"));
    } else if (cell->wakings > limits->cell_calls || cell->call_count > limits->cell_calls) {
        cell_run_end(cell_run, "failed", slice_of("its timers or calls pass limits.cell_calls"));
    }
}

static void advance(struct turn_run *run, struct cell_run *cell_run, const struct cell *cell)
{
    struct peer *peer = placement_await(run, cell_run->hand, 0);
    if (peer == NULL) return;
    if (cell_run->epoch != peer->epoch) start_run(run, cell_run, cell, peer);
    bool is_current = cell_run_is_current(cell_run, cell);
    if (is_current) check_limits(run->limits, cell_run, cell);
    if (cell_run->status != NULL) return;

    for (; cell_run->sent <= cell->input_count; cell_run->sent++) { /* CR1 */
        send_input(run, cell_run, cell_input_at(cell, (size_t)cell_run->sent - 1), peer);
    }
    if (is_current) stage_calls(run, cell_run, cell);
    if (cell_run->steps < cell_run->sent) {
        await_step(run, cell_run, peer);
    } else if (cell_run->wake_at != 0) {
        await_timer(run, cell_run, cell);
    } else if (cell->open_calls == 0 && unmatched_calls(cell_run).len == 0) {
        cell_run_end(cell_run, "unknown", slice_of("it waits for nothing, and has not ended"));
    }
}

void cell_runs_step(struct turn_run *run)
{
    /* One cell to a commit, so that each counts the running calls rightly. */
    for (const struct cell *cell = run->turn->cells; cell != NULL && !run_has_staged(run);
         cell = cell->next) {
        struct cell_run *cell_run = cell_run_get(run, cell);
        if (cell_run->reported_steps != 0 && cell->shown_steps == cell_run->reported_steps) {
            output_clear(&cell_run->reported);
            cell_run->reported_steps = 0;
        }
        if (cell_run->epoch != 0) match_calls(run, cell_run, cell);
        if (!run->driver->config->code_mode) {
            cell_run_end(cell_run, "unknown", slice_of("Code Mode has been turned off"));
        }
        if (cell_run->status == NULL && !run->driver->orders.closing) advance(run, cell_run, cell);
    }
}
