#include "turn/setback.h"

#include "base/text.h"
#include "turn/request.h"

enum {
    MOST_OVERFLOWS = 8,
    SUMMARY_OVERFLOWS = 4,
    SUMMARY_ATTEMPTS = 3,
    MOST_DOUBLINGS = 4,
    MESSAGE_BYTES = 400,
};

static bool is_passing(enum failure_kind kind)
{
    return kind == FAILURE_TRANSIENT || kind == FAILURE_UNREACHABLE || kind == FAILURE_TIMEOUT ||
           kind == FAILURE_RATE;
}

static bool may_retry(const struct run *run, const struct failure *failure)
{
    uint64_t most = run->limits->attempts;
    /* Waiting out a rate limit is better than losing the summary to it. */
    if (run->attempt.for_summary && failure->kind != FAILURE_RATE)
        most = MIN(most, SUMMARY_ATTEMPTS);
    return is_passing(failure->kind) && !failure->final && run->turn->failures + 1 < most &&
           failure->retry_after_ms <= run->limits->retry_after_ms;
}

static void stage_retry(struct run *run, const struct failure *failure)
{
    struct bridge *bridge = run->driver->bridge;
    uint64_t failures = run->turn->failures;
    uint64_t delay = failure->retry_after_ms + 1; /* The clock is read in whole milliseconds. */
    if (failure->retry_after_ms == 0) {
        delay = run->limits->backoff_ms << MIN(failures, MOST_DOUBLINGS);
        delay -= bridge_random(bridge) % (delay / 4 + 1);
    }
    run_stage(run,
              (struct record){
                  /* T3 */
                  .kind = RECORD_RETRYING,
                  .fields = JOIN(run->scratch, "{\"error\":",
                                 quoted(text_head(failure->message, MESSAGE_BYTES)), ",\"kind\":\"",
                                 failure_kind_name(failure->kind), "\",\"attempts\":", failures + 1,
                                 ",\"retry_at\":", bridge_wall_clock(bridge) + delay, "}"),
                  .notes = JOIN(run->scratch, "{\"attempt\":", run->attempt.number, "}"),
              });
}

enum verdict setback_judge(struct run *run, const struct failure *failure)
{
    const struct attempt *attempt = &run->attempt;
    if (may_retry(run, failure)) {
        stage_retry(run, failure);
        return VERDICT_RETRY;
    }
    bool can_trim = attempt->for_summary && run->turn->prompt.len > 0;
    unsigned most_overflows = can_trim ? SUMMARY_OVERFLOWS : MOST_OVERFLOWS;
    if (failure->kind == FAILURE_CONTEXT && !attempt->is_minimal &&
        run->setbacks.overflows < most_overflows) {
        return VERDICT_SHRINK;
    }
    if (attempt->for_summary) return can_trim ? VERDICT_NO_SUMMARY : VERDICT_FAIL;
    bool has_remedy = failure->kind == FAILURE_INVALID && request_next_remedy(run, failure) != NULL;
    return has_remedy ? VERDICT_SET_ASIDE : VERDICT_FAIL;
}

/* The first guess is that the request was only a little too large. */
static void lower_ceiling(struct setbacks *setbacks, struct bulk refused)
{
    uint64_t quarters = setbacks->overflows++ == 0 ? 3 : 2;
    setbacks->ceiling =
        (struct bulk){refused.tokens * quarters / 4 + 1, refused.bytes * quarters / 4 + 1};
    setbacks->summarised = false;
}

void setback_absorb(struct run *run, const struct failure *failure)
{
    const struct attempt *attempt = &run->attempt;
    struct setbacks *setbacks = &run->setbacks;
    if (attempt->verdict == VERDICT_FAIL) {
        struct buffer cause = buffer_in(run->scratch);
        PUT(&cause, failure->message);
        if (failure->retry_after_ms > run->limits->retry_after_ms) {
            PUT(&cause, " (it asks for a wait of ", failure->retry_after_ms / 1000, " s)");
        } else if (is_passing(failure->kind) && run->turn->failures > 0) {
            PUT(&cause, " (after ", run->turn->failures + 1, " attempts)");
        }
        run_fail(run, failure_kind_name(failure->kind), buffer_slice(&cause));
        return;
    }
    if (attempt->verdict == VERDICT_SHRINK) {
        lower_ceiling(setbacks, ((const struct context *)attempt->request.owner)->bulk);
        return;
    }
    if (attempt->verdict == VERDICT_SET_ASIDE) setbacks->remedy = request_next_remedy(run, failure);
    setbacks->summary_failed |= attempt->verdict == VERDICT_NO_SUMMARY;
    run->cause.len = 0;
    PUT(&run->cause, text_head(failure->message, MESSAGE_BYTES));
}
