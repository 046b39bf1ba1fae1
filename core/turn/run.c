#include "turn/run.h"

#include "base/text.h"
#include "turn/attempt.h"
#include "turn/calls.h"
#include "turn/ending.h"
#include "turn/failover.h"
#include "turn/limits.h"
#include "turn/output.h"
#include "turn/request.h"
#include "turn/retry.h"
#include "turn/setup.h"
#include "turn/trace.h"

enum { CAUSE_BYTES = 600, TOLD_REPEATS = 3 };

struct turn_run *run_new(struct driver *driver, const struct turn *turn)
{
    struct heap *heap = &driver->bridge->heap;
    struct turn_run *run = HEAP_NEW(heap, struct turn_run);
    pointer_map_add(&driver->runs, heap, &run->by_turn, turn);
    run->driver = driver;
    run->tools = driver->tools;
    run->turn = turn;
    run->conversation = turn->conversation.len > 0 ? conversation_get(driver, turn->conversation)
                                                   : driver->conversations;
    run->scratch = &driver->bridge->scratch;
    run->limits = &driver->config->limits;
    run->arena.heap = run->attempt.trial_context.arena.heap = heap;
    run->cause = buffer_on_heap(heap);
    failover_follow(run);
    setup_choose_settings(run);
    return run;
}

void run_free(struct turn_run *run)
{
    if (run == NULL) return;
    if (run->driver->writer == run) run->driver->writer = NULL;
    attempt_clear(run);
    calls_free(run);
    lookup_free(&run->lookup, run->driver->bridge);
    question_free(&run->question, run->driver->bridge);
    arena_free(&run->arena);
    buffer_free(&run->cause);
    pointer_map_remove(&run->driver->runs, run->arena.heap, &run->by_turn);
    heap_free(&run->driver->bridge->heap, run);
}

void run_stage(struct turn_run *run, struct record record)
{
    if (record.session.len == 0) record.session = run->conversation->key;
    record.request_id = run->turn->request_id;
    scope_stage(run->driver->scope, &record);
}

void run_fail(struct turn_run *run, const char *kind, struct slice cause)
{
    struct failing_record failing = {slice_of(kind), text_head(cause, CAUSE_BYTES)};
    run_stage(run, record_write_failing(run->scratch, &failing));
}

bool run_expects_input(const struct turn_run *run)
{
    return run->turn->steers != NULL || run->turn->edits.len > 0 || run->tools->owes_input(run);
}

void run_committed(struct turn_run *run)
{
    attempt_committed(run);
}

static bool needs_taking_up(const struct turn_run *run)
{
    const struct turn *turn = run->turn;
    if (turn->agent != NULL) return turn->running_at == 0;
    return turn->running_at < run->driver->opened_at || turn->parked.reason != WAIT_NONE;
}

/* `note` is escaped, and may be empty. */
static void stage_input(struct turn_run *run, struct slice note, struct slice prompt)
{
    struct content content = content_of_prompt(run->scratch, prompt, run->limits->image_bytes);
    content = content_after_note(run->scratch, note, content);
    run_stage(run, context_user_record(run->scratch, content));
}

/* A question about an image is better refused than answered without it. */
static void check_images(struct turn_run *run, struct slice prompt)
{
    if (prompt.len <= run->limits->image_bytes) return;
    size_t bytes = content_largest_image(content_of_prompt(run->scratch, prompt, UINT64_MAX));
    if (bytes <= run->limits->image_bytes) return;
    run_fail(run, "limit",
             JOIN(run->scratch, "an image in the prompt is ", bytes,
                  " bytes as base64, and limits.image_bytes is ", run->limits->image_bytes));
}

static void take_up(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    /* Counted before the work, so a turn that kills its process each time still comes to an end. */
    struct running_record running = {.recovered =
                                         turn->running_at != 0 && turn->parked.reason == WAIT_NONE};
    if (turn->agent == NULL) running.worker = run->driver->orders.worker;
    enum record_kind kind = turn->agent != NULL ? RECORD_AGENT_RUNNING : RECORD_RUNNING;
    run_stage(run, record_write_running(run->scratch, kind, &running));
    if (turn->running_at != 0 || turn->prompt.len == 0) return;
    if (turn->carries_on) {
        run_stage_note(run,
                       slice_of("[Your work on the last request broke off. Carry on with it.]"));
        return;
    }
    check_images(run, turn->prompt);
    const char *note = "[Your work on this earlier request broke off. Carry on with it, and repeat "
                       "nothing that has taken effect:]";
    stage_input(run, turn->was_begun ? slice_of(note) : NO_SLICE, turn->prompt);
}

void run_stage_note(struct turn_run *run, struct slice note)
{
    run_stage(run, context_user_record(run->scratch, content_of_text(run->scratch, note)));
}

static void take_inputs(struct turn_run *run)
{
    const struct repeats *repeats = &run->turn->repeats;
    if (run->turn->replies.was_cut) {
        run_stage_note(run,
                       slice_of("Your reply reached the output limit in the middle of a tool "
                                "call, so that call was cut short and did not run. Do the work "
                                "in smaller calls."));
    }
    if (repeats->is_news && repeats->most == MIN_OF(TOLD_REPEATS, run->limits->repeats - 1)) {
        run_stage_note(run,
                       JOIN(run->scratch, "You have made the same call ", repeats->most,
                            " times, and it failed in the same way each time. Do not repeat it: "
                            "try another way, or say what is in your way."));
    }
    if (run->turn->edits.len > 0) run_stage_note(run, run->turn->edits);
    run->tools->stage_inputs(run);
    for (const struct steer *steer = run->turn->steers; steer != NULL; steer = steer->next) {
        run_stage(run, record_write_steer(run->scratch, RECORD_STEER_TAKEN,
                                          &(struct steer_record){.id = steer->id}));
        stage_input(run, NO_SLICE, steer->prompt);
    }
}

static void prepare_request(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    if (output_is_pending(run)) {
        output_step(run);
    } else if (!limits_fail_request(run) && setup_has_instructions(run) && !retry_is_pending(run)) {
        take_inputs(run);
        /* A turn that has said all it had to say waits here for its subagents' reports. */
        bool waits = turn->replies.concluded && run->tools->owes_input(run);
        if (!run_has_staged(run) && !waits) request_start(run);
    }
}

/* Background work goes on beside whatever the model does. Returns whether anything was staged. */
static bool step_tools(struct turn_run *run)
{
    run->tools->step_background(run);
    if (!run_has_staged(run)) calls_step(run);
    return run_has_staged(run);
}

static void step_request(struct turn_run *run)
{
    /* A reply may end the turn, so it goes before whatever the tools would start. */
    if (exchange_poll(run->attempt.exchange) != NULL) {
        attempt_step(run);
        if (run_has_staged(run) || run->attempt.exchange == NULL) return;
    }
    if (!step_tools(run)) attempt_step(run);
}

/* RN1 */
static enum turn_phase phase_of(const struct turn_run *run)
{
    const struct driver *driver = run->driver;
    const struct turn *turn = run->turn;
    bool has_request = run->attempt.exchange != NULL;
    if (conversation_is_reading(run->conversation)) return TURN_LOADING;
    if (needs_taking_up(run)) return TURN_STARTING;
    if (turn->streaming && !has_request) return TURN_RETRACTING;
    if (turn->failing.kind.len > 0 || state_is_cancelled(&driver->scope->state, turn))
        return TURN_ENDING;
    if (run->settings_error.len > 0 || limits_stop_tree(run)) return TURN_FAILING;
    if (run->tools->blocker(driver, turn) != WAIT_NONE) return TURN_BLOCKED;
    /* Tools need its id and its stored values. */
    bool uses_tools = turn->calls != NULL || run->tools->has_background(turn);
    if (uses_tools && run->conversation->phase != CONVERSATION_READY) return TURN_LOADING;
    if (has_request) return TURN_REQUESTING;
    return calls_block_request(turn) ? TURN_CALLING : TURN_PREPARING;
}

/* Returns whether a request has begun or gone, which changes the phase without a commit. */
static bool step_phase(struct turn_run *run)
{
    struct driver *driver = run->driver;
    switch (phase_of(run)) {
    case TURN_STARTING:
        if (!driver->orders.closing && trace_prepare(run)) take_up(run);
        break;
    case TURN_RETRACTING:
        attempt_stage_retraction(run);
        break;
    case TURN_ENDING:
        ending_wind_down(run);
        break;
    case TURN_FAILING:
        if (run->settings_error.len > 0) {
            run_fail(run, "configuration", run->settings_error);
        } else {
            limits_fail_tree(run);
        }
        break;
    case TURN_BLOCKED:
        driver_note_blocked(driver,
                            (struct turn_wait){.reason = run->tools->blocker(driver, run->turn)});
        break;
    case TURN_LOADING:
        conversation_read(run->conversation);
        driver_note_busy(driver);
        break;
    case TURN_REQUESTING:
        step_request(run);
        return run->attempt.exchange == NULL;
    case TURN_CALLING:
        step_tools(run);
        break;
    case TURN_PREPARING:
        if (!step_tools(run) && !driver->orders.closing) prepare_request(run);
        return run->attempt.exchange != NULL;
    }
    return false;
}

void run_step(struct turn_run *run)
{
    attempt_unstage(run); /* D2 */
    failover_follow(run);
    responses_socket_poll(run->conversation->socket);
    while (step_phase(run) && !run_has_staged(run)) continue;
}
