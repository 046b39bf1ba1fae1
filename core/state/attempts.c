#include "state/attempts.h"

static void end_round(struct turn *turn)
{
    if (turn->switched != NULL) turn->switched->round = (struct failed_round){0};
}

static void apply_retrying(struct arena *scratch, struct turn *turn, const struct record *record)
{
    struct retrying_record retrying = record_read_retrying(scratch, record);
    end_round(turn);
    turn->attempt = retrying.attempt;
    turn->retry = (struct turn_retry){
        .failures = retrying.attempts,
        .excused = MIN_OF(retrying.excused, retrying.attempts),
        .outage_began = retrying.began,
        .at = retrying.retry_at,
        .chosen_at = record->time,
        .fields = arena_keep(&turn->arena, record->fields),
    };
    turn->root->recoveries = 0; /* A long wait may see any number of restarts. */
}

static void apply_usage(struct arena *scratch, struct turn *turn, const struct record *record)
{
    struct usage_record request = record_read_usage(scratch, record);
    usage_add(&turn->usage, &request.usage);
    if (turn->root != turn) usage_add(&turn->root->usage, &request.usage);
    if (request.ending == ENDED_IN_FAILURE) return;

    struct turn_replies *replies = &turn->replies;
    turn->attempt = request.attempt;
    end_round(turn);
    turn->streaming = false;
    turn->retry = (struct turn_retry){0};
    turn->root->recoveries = 0;
    replies->count++;
    if (request.ending == ENDED_SUMMARY) return;
    replies->answered = true;
    replies->inputs = 0;
    replies->concluded = request.ending == ENDED_FINAL;
    replies->was_cut = request.ending == ENDED_CUT;
    replies->cut = replies->was_cut ? replies->cut + 1 : 0;
    replies->paused = request.ending == ENDED_PAUSED ? replies->paused + 1 : 0;
}

static void apply_switched(struct arena *scratch, struct turn *turn, const struct record *record)
{
    struct switched_record switched = record_read_switched(scratch, record);
    if (turn->switched == NULL) turn->switched = ARENA_NEW(&turn->arena, struct switched_record);
    switched.model = arena_keep(&turn->arena, switched.model);
    switched.error = switched.kind = NO_SLICE;
    *turn->switched = switched;
    turn->attempt = MAX_OF(turn->attempt, switched.attempt);
}

void attempts_apply(struct arena *scratch, struct turn *turn, const struct record *record)
{
    if (record->kind == RECORD_RETRYING) {
        apply_retrying(scratch, turn, record);
    } else if (record->kind == RECORD_SWITCHED) {
        apply_switched(scratch, turn, record);
    } else if (record->kind == RECORD_USAGE) {
        apply_usage(scratch, turn, record);
    } else {
        turn->attempt = record_read_output(scratch, record).attempt;
        turn->streaming = record->kind != RECORD_RETRACTED;
    }
}
