#include "turn/limits.h"

#include "model/provider/model.h"
#include "turn/output.h"

enum { MOST_CUT_REPLIES = 3, MOST_PAUSES = 32 };

static void fail_on_limit(struct turn_run *run, const char *what, const char *name, uint64_t limit)
{
    run_fail(run, "limit", JOIN(run->scratch, what, " (limits.", name, " is ", limit, ")"));
}

static bool is_out_of_tokens(const struct turn_run *run)
{
    const struct usage *usage = &run->turn->usage;
    uint64_t tokens = usage->input - MIN_OF(usage->cache_read, usage->input) + usage->output;
    return tokens > run->limits->tokens;
}

static bool is_out_of_money(const struct turn_run *run)
{
    return run->limits->cost > 0 && run->turn->usage.cost >= run->limits->cost;
}

bool limits_stop_tree(const struct turn_run *run)
{
    /* A final answer that has been paid for is still checked. */
    bool is_spent = (is_out_of_tokens(run) || is_out_of_money(run)) && !output_is_pending(run);
    return run->turn->agent == NULL &&
           (is_spent || run->turn->recoveries > run->limits->recoveries);
}

void limits_fail_tree(struct turn_run *run)
{
    if (is_out_of_tokens(run)) {
        fail_on_limit(run, "the turn has used up its tokens", "tokens", run->limits->tokens);
    } else if (is_out_of_money(run)) {
        struct buffer cause = buffer_in(run->scratch);
        PUT(&cause, "the turn has used up its budget (limits.cost is ");
        usage_put_dollars(&cause, run->limits->cost);
        PUT(&cause, ")");
        run_fail(run, "limit", buffer_slice(&cause));
    } else {
        fail_on_limit(run, "the turn was interrupted again and again without making progress",
                      "recoveries", run->limits->recoveries);
    }
}

bool limits_fail_request(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    if (turn->replies.cut > MOST_CUT_REPLIES) {
        fail_on_limit(run, "the model's tool calls keep being cut short", "output_tokens",
                      model_output_tokens(run->model, &run->profile->known, 0));
    } else if (turn->repeats.most >= run->limits->repeats) {
        fail_on_limit(run, "the model keeps repeating a call that fails in the same way", "repeats",
                      run->limits->repeats);
    } else if (turn->replies.paused >= MOST_PAUSES) {
        run_fail(run, "limit",
                 JOIN(run->scratch, "the provider paused its reply ", turn->replies.paused,
                      " times in a row"));
    } else if (turn->replies.count >= run->limits->steps) {
        fail_on_limit(run, "the turn has used up its steps", "steps", run->limits->steps);
    }
    return run_has_staged(run);
}
