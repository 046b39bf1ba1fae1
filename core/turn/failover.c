#include "turn/failover.h"

#include "base/text.h"

enum { FAILURES_TO_AVOID = 3, AVOID_MS = 15000, LONGEST_HOLD_MS = 60000, MESSAGE_BYTES = 400 };

/* From the best to the worst. */
enum health { HEALTH_GOOD, HEALTH_AVOIDED, HEALTH_HELD, HEALTH_FAILED_THIS_ROUND };

void failover_follow(struct turn_run *run)
{
    const struct config *config = run->driver->config;
    const struct switched_record *switched = run->turn->switched;
    const struct config *model = config;
    /* A deployment may have changed the list. */
    if (switched != NULL && switched->fallback <= config->fallback_count) {
        model = config_of_model(config, (size_t)switched->fallback);
        if (!slice_equals(model->model, switched->model)) model = config;
    }
    if (model == run->model || run->attempt.exchange != NULL) return;

    lookup_free(&run->lookup, run->driver->bridge);
    run->lookup = (struct lookup){0};
    run->ticket = (struct pace_ticket){0};
    run->request_failures = (struct request_failures){0};
    run->refuses_temperature = false;
    run->model = model;
    run->profile = &run->driver->profiles[model->fallback];
}

static bool is_unavailable(const struct failure *failure)
{
    enum failure_kind kind = failure->kind;
    return failure->outage != OUTAGE_SHORTAGE &&
           (kind == FAILURE_TRANSIENT || kind == FAILURE_UNREACHABLE || kind == FAILURE_TIMEOUT ||
            kind == FAILURE_RATE || kind == FAILURE_QUOTA);
}

static struct failed_round round_of(const struct turn_run *run)
{
    return run->turn->switched != NULL ? run->turn->switched->round : (struct failed_round){0};
}

static enum health health_of(const struct turn_run *run, const struct failed_round *round,
                             size_t fallback)
{
    const struct pace *pace = &run->driver->orders.pace->of[fallback];
    uint64_t now = run->driver->bridge->now;
    if ((round->models >> fallback & 1) != 0) return HEALTH_FAILED_THIS_ROUND;
    if (pace->held_until > now) return HEALTH_HELD;
    return pace->avoid_until > now ? HEALTH_AVOIDED : HEALTH_GOOD;
}

static void stage_switch(struct turn_run *run, size_t fallback, struct slice error,
                         const char *kind, const struct failed_round *round)
{
    struct switched_record switched = {
        .model = config_of_model(run->driver->config, fallback)->model,
        .error = text_head(error, MESSAGE_BYTES),
        .kind = slice_of(kind),
        .fallback = fallback,
        .attempt = run->attempt.number,
        .round = *round,
    };
    run_stage(run, record_write_switched(run->scratch, &switched));
}

/* Switches to the first of the healthiest models, if that is better than `than`. */
static bool stage_better(struct turn_run *run, enum health than, struct slice error,
                         const char *kind, const struct failed_round *round)
{
    size_t best = SIZE_MAX;
    for (size_t i = 0; i <= run->driver->config->fallback_count; i++) {
        enum health health = health_of(run, round, i);
        if (health >= than) continue;
        than = health;
        best = i;
    }
    if (best != SIZE_MAX) stage_switch(run, best, error, kind, round);
    return best != SIZE_MAX;
}

static void add_hope(struct failed_round *round, uint64_t patience, uint64_t ready_at)
{
    if (patience == PATIENCE_NONE) return;
    if (round->patience == PATIENCE_NONE || ready_at < round->ready_at) round->ready_at = ready_at;
    round->patience = MAX_OF(round->patience, patience);
}

bool failover_stage_next(struct turn_run *run, struct failed_round *round)
{
    const struct failure *failure = run->attempt.failure;
    struct bridge *bridge = run->driver->bridge;
    if (!is_unavailable(failure)) return false;
    struct failed_round earlier = round_of(run);
    add_hope(round, earlier.patience, earlier.ready_at);
    round->models = earlier.models | 1U << run->model->fallback;
    if (stage_better(run, HEALTH_HELD, failure->message, failure_kind_name(failure->kind), round))
        return true;

    for (size_t i = 0; i <= run->driver->config->fallback_count; i++) {
        if (health_of(run, round, i) != HEALTH_HELD) continue;
        uint64_t left = run->driver->orders.pace->of[i].held_until - bridge->now;
        add_hope(round, run->limits->attempts > 0 ? PATIENCE_FEW_TRIES : PATIENCE_OUTAGE,
                 bridge_wall_clock(bridge) + left);
    }
    return false;
}

void failover_stage_first(struct turn_run *run)
{
    const struct failure *failure = run->attempt.failure;
    if (run->model->fallback == 0 || !is_unavailable(failure)) return;
    stage_switch(run, 0, failure->message, failure_kind_name(failure->kind),
                 &(struct failed_round){0});
}

bool failover_stage_detour(struct turn_run *run)
{
    struct failed_round round = round_of(run);
    enum health health = health_of(run, &round, run->model->fallback);
    /* A turn that has concluded makes no request, and its report names the model that answered. */
    if (health == HEALTH_GOOD || health == HEALTH_FAILED_THIS_ROUND || run->turn->replies.concluded)
        return false;
    return stage_better(run, health,
                        JOIN(run->scratch, run->model->model, " was not available a moment ago"),
                        run_pace(run)->kind, &round);
}

void failover_note_request(struct turn_run *run)
{
    struct pace *pace = run_pace(run);
    if (pace->failures >= FAILURES_TO_AVOID)
        pace->avoid_until = run->driver->bridge->now + AVOID_MS;
}

void failover_note_outcome(struct turn_run *run)
{
    const struct failure *failure = run->attempt.failure;
    struct pace *pace = run_pace(run);
    if (run->attempt.verdict == VERDICT_ABORTED) return;
    if (failure == NULL) {
        pace->failures = 0;
        pace->avoid_until = 0;
    } else if (is_unavailable(failure) && !run_fails_alone(run)) {
        pace->failures++;
        pace->kind = failure_kind_name(failure->kind);
        uint64_t until =
            run->driver->bridge->now + MIN_OF(failure->retry_after_ms, LONGEST_HOLD_MS);
        pace->held_until = MAX_OF(pace->held_until, until);
        failover_note_request(run);
    }
}
