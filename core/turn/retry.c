#include "turn/retry.h"

#include "base/text.h"
#include "journal/records/attempts.h"
#include "turn/failover.h"

enum {
    DEFAULT_ATTEMPTS = 5,
    FEW_ATTEMPTS = 3,
    MOST_DOUBLINGS = 4,
    LONGEST_PAUSE_MS = 60000,
    MESSAGE_BYTES = 400,
};

static bool is_passing(enum failure_kind kind)
{
    return kind == FAILURE_TRANSIENT || kind == FAILURE_UNREACHABLE || kind == FAILURE_TIMEOUT ||
           kind == FAILURE_RATE || kind == FAILURE_EMPTY;
}

/* A summary that keeps failing can be replaced by trimming, and its input may be the cause. */
static bool has_way_round(const struct turn_run *run)
{
    const struct attempt *attempt = &run->attempt;
    return attempt->for_summary && run->turn->prompt.len > 0 &&
           attempt->failure->kind != FAILURE_RATE;
}

static bool is_waited_out(const struct turn_run *run)
{
    enum outage outage = run->attempt.failure->outage;
    if (outage == OUTAGE_SHORTAGE) return true;
    if (run->limits->attempts > 0 || outage == OUTAGE_NONE) return false;
    return outage == OUTAGE_BUSY || (run->profile->known.of[FACT_ANSWERED] && !has_way_round(run));
}

static bool has_tries_left(const struct turn_run *run, uint64_t tries)
{
    uint64_t most = run->limits->attempts > 0 ? run->limits->attempts : DEFAULT_ATTEMPTS;
    bool is_empty = run->attempt.failure->kind == FAILURE_EMPTY && run->limits->attempts == 0;
    return tries < (is_empty || has_way_round(run) ? MIN_OF(most, FEW_ATTEMPTS) : most);
}

/* Turns that were refused together must not come back together, so every delay has a random part.
 * A long outage is polled less often, but its end is missed by no more than a quarter of it. */
static uint64_t choose_delay(const struct turn_run *run, uint64_t asked, uint64_t outage_so_far)
{
    uint64_t backoff = run->limits->backoff_ms << MIN_OF(run->turn->retry.failures, MOST_DOUBLINGS);
    backoff = MAX_OF(backoff, MIN_OF(MAX_OF(outage_so_far, asked) / 4, LONGEST_PAUSE_MS));
    uint64_t random = bridge_random(run->driver->bridge);
    if (asked == 0) return backoff - random % (backoff / 4 + 1);
    return asked + 1 + random % (backoff + 1); /* The clock is read in whole milliseconds. */
}

struct failed_round retry_weigh(struct turn_run *run)
{
    const struct failure *failure = run->attempt.failure;
    struct bridge *bridge = run->driver->bridge;
    if (!is_passing(failure->kind) || failure->final ||
        failure->retry_after_ms > run->limits->retry_after_ms) {
        return (struct failed_round){0};
    }
    if (failure->kind == FAILURE_RATE && !run_fails_alone(run)) {
        /* One session's long wait may be for its own size, so the others try again sooner. */
        uint64_t hold_ms = MIN_OF(failure->retry_after_ms, run->limits->wait_ms);
        pace_note_refusal(run_pace(run), &run->ticket, bridge->now + hold_ms);
    }
    return (struct failed_round){
        .patience = is_waited_out(run) ? PATIENCE_OUTAGE : PATIENCE_FEW_TRIES,
        .ready_at =
            failure->retry_after_ms > 0 ? bridge_wall_clock(bridge) + failure->retry_after_ms : 0,
    };
}

bool retry_stage(struct turn_run *run, struct failed_round round)
{
    const struct failure *failure = run->attempt.failure;
    const struct turn *turn = run->turn;
    if (round.patience == PATIENCE_NONE) return false;
    uint64_t now = bridge_wall_clock(run->driver->bridge);
    uint64_t asked = round.ready_at - MIN_OF(now, round.ready_at);
    bool waits = round.patience == PATIENCE_OUTAGE;
    uint64_t began = waits && turn->retry.outage_began == 0 ? now : turn->retry.outage_began;
    uint64_t give_up_at = began + run->limits->outage_ms;
    if (waits ? now >= give_up_at
              : !has_tries_left(run, turn->retry.failures - turn->retry.excused + 1)) {
        return false;
    }
    uint64_t retry_at = now + choose_delay(run, asked, waits ? now - MIN_OF(began, now) : 0);
    if (waits) retry_at = MIN_OF(retry_at, MAX_OF(give_up_at, now + asked + 1));

    struct retrying_record retrying = {
        .error = text_head(failure->message, MESSAGE_BYTES),
        .kind = slice_of(failure_kind_name(failure->kind)),
        .attempts = turn->retry.failures + 1,
        .retry_at = retry_at,
        .give_up_at = waits ? MAX_OF(give_up_at, retry_at) : 0,
        .attempt = run->attempt.number,
        .excused = turn->retry.excused + waits,
        .began = began,
    };
    run_stage(run, record_write_retrying(run->scratch, &retrying)); /* T3 */
    return true;
}

struct slice retry_describe_end(struct turn_run *run)
{
    const struct failure *failure = run->attempt.failure;
    struct buffer cause = buffer_in(run->scratch);
    if (run->model->fallback > 0) PUT(&cause, "the fallback ", run->model->model, ": ");
    PUT(&cause, failure->message);
    if (failure->retry_after_ms > run->limits->retry_after_ms) {
        PUT(&cause, " (it asks for a wait of ", failure->retry_after_ms / 1000, " s)");
    } else if (is_passing(failure->kind) && run->turn->retry.failures > 0) {
        PUT(&cause, " (after ", run->turn->retry.failures + 1, " attempts");
        if (is_waited_out(run)) PUT(&cause, "; limits.outage_ms is ", run->limits->outage_ms);
        PUT(&cause, ")");
    }
    return buffer_slice(&cause);
}

/* The wall clock may be set back, so the wait also ends once its length has passed. */
static uint64_t time_left(struct turn_run *run)
{
    struct bridge *bridge = run->driver->bridge;
    uint64_t retry_at = run->turn->retry.at;
    if (retry_at == 0 || retry_at == run->driver->orders.reached) return 0;
    uint64_t now = MAX_OF(bridge_wall_clock(bridge), run->turn->retry.chosen_at);
    uint64_t left = retry_at - MIN_OF(now, retry_at);
    if (run->retry_at != retry_at) {
        run->retry_at = retry_at;
        run->retry_deadline = bridge->now + left + 1; /* The two clocks tick at different times. */
    }
    return MIN_OF(left, run->retry_deadline - MIN_OF(bridge->now, run->retry_deadline));
}

bool retry_is_pending(struct turn_run *run)
{
    struct driver *driver = run->driver;
    uint64_t left = time_left(run);
    if (left == 0 && failover_stage_detour(run)) return true;
    if (left == 0 && pace_admits(run_pace(run), &run->ticket, driver->bridge)) return false;
    bridge_due(driver->bridge, driver->bridge->now + left);
    if (left <= run->limits->wait_ms) {
        driver_note_busy(driver);
    } else {
        driver_note_blocked(driver, (struct turn_wait){WAIT_RETRY, run->turn->retry.at});
    }
    return true;
}
