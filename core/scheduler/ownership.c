#include "scheduler/ownership.h"

#include "scheduler/scheduler.h"

static bool is_unnamed(struct slice owner)
{
    return slice_starts_with(owner, "#");
}

bool ownership_is_own(const struct serving *serving, const struct turn *turn)
{
    return turn->owner.len > 0 && (slice_equals(turn->owner, serving->owner) ||
                                   slice_equals(turn->owner, serving->former_owner));
}

static bool has_tools_of(const struct config *config, const struct turn *root)
{
    for (const struct turn *turn = root; turn != NULL; turn = turn->next) {
        if (turn->root != root || root->cancel_requested) continue;
        for (const struct call *call = turn->calls; call != NULL; call = call->next) {
            /* The core's own tools never leave READY. */
            bool is_hosts = !call->for_hand && (call->state != CALL_READY || call->approved);
            if (is_hosts && config_find_tool(config, call->tool) == NULL) return false;
        }
    }
    return true;
}

enum ownership ownership_of(struct scope_queue *queue, const struct turn *turn)
{
    struct scheduler *scheduler = queue->scheduler;
    const struct serving *serving = &scheduler->serving;
    const struct take_up *take_up = &queue->take_up;
    if (serving->only_submitted) {
        bool was_submitted =
            take_up->submitted_from != 0 && turn->first_seq >= take_up->submitted_from;
        return was_submitted && ownership_is_own(serving, turn) ? OWNED : OWNED_BY_ANOTHER;
    }
    if (ownership_is_own(serving, turn)) return OWNED;
    if (turn->owner.len == 0 || (take_up->wakes & WAKE_TAKE_OVER))
        return OWNED_ONCE_CLAIMED; /* OW2 */
    if (!is_unnamed(turn->owner) || take_up->wakes <= WAKE_DUE) return OWNED_BY_ANOTHER;
    if ((take_up->wakes & WAKE_COMMANDED) && is_unnamed(serving->owner) &&
        has_tools_of(&scheduler->config, turn)) {
        return OWNED_ONCE_CLAIMED; /* OW3 */
    }
    struct slice why = slice_of(
        "its unfinished turn is left to the agent that began it, which had another model, "
        "instructions or tools. To take it over, call the session's resume(), or in C post "
        "`resume` with `take_over`. A `name` lets an agent keep its turns when those change");
    scheduler_report(scheduler, scope_queue_name(queue), &(struct fault){"configuration", why},
                     false);
    return OWNED_BY_ANOTHER;
}

bool ownership_adopts(const struct scope_queue *queue, unsigned wakes)
{
    const struct scheduler *scheduler = queue->scheduler;
    const struct turn *turn = state_next_turn(&queue->scope->state);
    return scheduler->is_serving && !scheduler->serving.drives &&
           !scheduler->serving.only_submitted && (wakes & WAKE_COMMANDED) && turn != NULL &&
           turn->owner.len == 0;
}

bool ownership_stage_claims(struct scope_queue *queue, const struct turn *turn,
                            enum ownership ownership)
{
    const struct serving *serving = &queue->scheduler->serving;
    bool claims_all = (queue->take_up.wakes & WAKE_TAKE_OVER) && !serving->only_submitted;
    for (const struct turn *other = queue->scope->state.turns; other != NULL; other = other->next) {
        bool is_claimed =
            other == turn ? ownership == OWNED_ONCE_CLAIMED
                          : claims_all && other->agent == NULL && !ownership_is_own(serving, other);
        if (!is_claimed) continue;
        struct record claimed = record_write_claimed(&queue->scheduler->bridge->scratch,
                                                     &(struct claimed_record){serving->owner});
        claimed.request_id = other->request_id;
        scope_stage(queue->scope, &claimed);
    }
    return scope_has_staged(queue->scope);
}
