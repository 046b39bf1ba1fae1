#include "turn/request_failure.h"

#include "base/text.h"
#include "model/provider/failure.h"
#include "model/provider/model.h"
#include "turn/failover.h"
#include "turn/request.h"
#include "turn/retry.h"

enum { MOST_OVERFLOWS = 8, SUMMARY_OVERFLOWS = 4, MESSAGE_BYTES = 400 };

/* Some servers count the output limit against the window, so the same messages may fit with less.
 */
static bool asked_too_much(const struct turn_run *run)
{
    const struct attempt *attempt = &run->attempt;
    uint64_t window = model_window(run->model, &run->profile->known);
    return attempt->input_tokens < window && attempt->request.output_tokens > window / 4 &&
           failure_says(attempt->failure, "output|completion|max_tokens");
}

/* It was chosen for the first model, and many others take none. */
static bool refuses_temperature(const struct turn_run *run)
{
    const struct attempt *attempt = &run->attempt;
    return run->model->fallback > 0 && attempt->request.settings.temperature.len > 0 &&
           attempt->failure->outage == OUTAGE_NONE && failure_says(attempt->failure, "temperature");
}

enum verdict request_failure_judge(struct turn_run *run)
{
    const struct attempt *attempt = &run->attempt;
    const struct failure *failure = attempt->failure;
    if (attempt->was_adapted || refuses_temperature(run)) return VERDICT_ADAPTED;
    struct failed_round round = retry_weigh(run);
    if (failover_stage_next(run, &round)) return VERDICT_SWITCH;
    if (retry_stage(run, round)) {
        failover_stage_first(run);
        return VERDICT_RETRY;
    }

    bool can_trim = attempt->for_summary && run->turn->prompt.len > 0;
    unsigned most_overflows = can_trim ? SUMMARY_OVERFLOWS : MOST_OVERFLOWS;
    if (failure->kind == FAILURE_CONTEXT && run->request_failures.overflows < most_overflows &&
        (!attempt->is_minimal || asked_too_much(run))) {
        return VERDICT_SHRINK;
    }
    if (attempt->for_summary) return can_trim ? VERDICT_NO_SUMMARY : VERDICT_FAIL;
    bool has_omission =
        failure->kind == FAILURE_INVALID && request_next_omission(run, failure) != NULL;
    return has_omission ? VERDICT_SET_ASIDE : VERDICT_FAIL;
}

/* The first guess is that the request was only a little too large. */
static void lower_ceiling(struct request_failures *failures, struct bulk refused)
{
    uint64_t quarters = failures->overflows++ == 0 ? 3 : 2;
    failures->ceiling =
        (struct bulk){refused.tokens * quarters / 4 + 1, refused.bytes * quarters / 4 + 1};
    failures->summarised = false;
}

void request_failure_absorb(struct turn_run *run)
{
    const struct attempt *attempt = &run->attempt;
    const struct failure *failure = attempt->failure;
    struct request_failures *failures = &run->request_failures;
    switch (attempt->verdict) {
    case VERDICT_RETRY:
        failures->empty_replies += failure->kind == FAILURE_EMPTY;
        /* If the trimmed request fails too, the summary was lost only to an outage. */
        if (failure->outage != OUTAGE_NONE && !attempt->for_summary)
            failures->summary_failed = false;
        return;
    case VERDICT_ADAPTED:
        run->refuses_temperature |= refuses_temperature(run);
        return;
    case VERDICT_SHRINK:
        if (asked_too_much(run)) {
            failures->output_halvings += attempt->is_short_of_room;
            failures->overflows++;
        } else {
            lower_ceiling(failures, ((const struct context *)attempt->request.owner)->bulk);
        }
        return;
    case VERDICT_FAIL:
        profile_end_trials(run->profile);
        return;
    case VERDICT_SET_ASIDE:
        profile_end_trials(run->profile);
        if (failures->omission == NULL) failures->refused_tokens = attempt->input_tokens;
        failures->omission = request_next_omission(run, failure);
        break;
    case VERDICT_NO_SUMMARY:
        failures->summary_failed = true;
        break;
    default:
        return;
    }
    run->cause.len = 0;
    PUT(&run->cause, text_head(failure->message, MESSAGE_BYTES));
}

void request_failure_clear(struct turn_run *run)
{
    /* A refusal that went away with less history may have been about its content. If that happens
     * twice, it is taken to be about size, and the window is set from it. */
    struct profile *profile = run->profile;
    const struct omission *omission = run->request_failures.omission;
    uint32_t refused = (uint32_t)MIN_OF(run->request_failures.refused_tokens, UINT32_MAX);
    if (omission != NULL && omission->history_divisor > 1) {
        if (profile->refused_tokens > 0) {
            profile->known.of[FACT_WINDOW] = MAX_OF(refused, profile->refused_tokens) / 4 * 3;
        }
        profile->refused_tokens = refused;
    }
    run->request_failures = (struct request_failures){0};
}
