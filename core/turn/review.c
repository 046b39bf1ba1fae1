#include "turn/review.h"

#include "base/text.h"
#include "model/context/window.h"
#include "model/provider/body.h"
#include "model/provider/model.h"
#include "turn/setup.h"

/* After so many overflows, a cut reply is taken as it is. */
enum { MOST_REFITS = 2 };

static struct facts *facts_of(struct turn_run *run)
{
    return &run->profile->known;
}

static void reject(struct turn_run *run, enum failure_kind kind, struct slice message)
{
    struct arena *arena = &run->attempt.trial_context.arena;
    struct failure *failure = ARENA_NEW(arena, struct failure);
    *failure = (struct failure){kind, arena_keep(arena, message)};
    run->attempt.failure = failure;
}

bool review_ask_window(struct turn_run *run)
{
    struct driver *driver = run->driver;
    if (lookup_poll(&run->lookup, driver->bridge, run->model, run->profile,
                    setup_describe(run, run->scratch)))
        return true;
    driver_note_busy(driver);
    return false;
}

static bool may_truncate(struct turn_run *run, const struct reply *reply)
{
    return reply->from_ollama || facts_of(run)->of[FACT_TRUNCATES] ||
           slice_contains(run->model->endpoint, ":11434/");
}

/* What a provider's tools find is counted as input, so such counts show nothing. */
static bool count_is_short(struct turn_run *run, const struct reply *reply)
{
    const struct attempt *attempt = &run->attempt;
    return !model_is_known(run->model) && !facts_of(run)->of[FACT_ODD_COUNTS] &&
           attempt->request.settings.provider_tools == NULL &&
           window_count_is_short(attempt->request.owner, &attempt->prefix, reply->usage.input,
                                 may_truncate(run, reply));
}

/* Decides from a low count of input tokens alone. A `context_window` in the config outweighs it. */
static bool guess_truncation(struct turn_run *run, const struct reply *reply)
{
    const struct context *sent = run->attempt.request.owner;
    struct facts *facts = facts_of(run);
    bool is_suspect = may_truncate(run, reply);
    if (!is_suspect && run->model->context_window > 0) return false;
    if (!window_surely_fits(sent, &run->attempt.prefix, facts->of[FACT_WINDOW])) {
        facts->of[FACT_WINDOW] =
            (uint32_t)window_guess(sent, reply->usage.input, facts->of[FACT_WINDOW]);
        return true;
    }
    if (!is_suspect) {
        facts->of[FACT_ODD_COUNTS] = true;
        facts->of[FACT_WINDOW] = 0;
    }
    return false;
}

static bool was_truncated(struct turn_run *run, const struct reply *reply, bool is_short)
{
    const struct attempt *attempt = &run->attempt;
    const struct facts *facts = facts_of(run);
    uint64_t window = facts->of[FACT_WINDOW];
    if (!run->lookup.found) return is_short && guess_truncation(run, reply);
    bool has_too_few_bytes = attempt->input_tokens * BYTES_PER_TOKEN < window;
    if (!facts->of[FACT_TRUNCATES] || has_too_few_bytes) return false;
    if (is_short || reply->usage.input + 2 >= window) return true;
    /* The count cannot prove that nothing was dropped, so a doubtful request is made smaller. */
    return !attempt->is_minimal && run->request_failures.overflows == 0 &&
           (attempt->input_tokens > window || reply->usage.input > window - window / 20);
}

static bool met_output_limit(const struct turn_run *run, const struct reply *reply)
{
    return reply->usage.output + 2 >= body_output_limit(&run->attempt.request);
}

static bool ran_into_window(struct turn_run *run, const struct reply *reply)
{
    return reply->outcome == OUTCOME_MAX_TOKENS && !met_output_limit(run, reply) &&
           window_cut_reply(&reply->usage, model_is_known(run->model));
}

/* On the other two APIs, a local server shows neither who it is nor that its window is full. */
static bool may_hide_window(const struct turn_run *run, const struct reply *reply)
{
    return !model_is_known(run->model) &&
           strcmp(run->attempt.request.provider->name, "chat") != 0 &&
           slice_starts_with(run->model->endpoint, "http://") &&
           run->attempt.input_tokens + reply->usage.output >= SMALLEST_WINDOW;
}

static bool window_was_full(struct turn_run *run, const struct reply *reply)
{
    uint64_t total = reply->usage.input + reply->usage.output;
    uint32_t *window = &facts_of(run)->of[FACT_WINDOW];
    if (ran_into_window(run, reply)) {
        bool may_guess = !run->lookup.found && run->model->context_window == 0;
        if (may_guess) *window = (uint32_t)MIN_OF(total, UINT32_MAX);
        uint64_t known = model_window(run->model, facts_of(run));
        if (total >= known - known / 10) return true;
    }
    if (run->lookup.found && total == *window) return true;
    return reply->outcome == OUTCOME_MAX_TOKENS &&
           (reply->filled_window ||
            (run->attempt.is_short_of_room && met_output_limit(run, reply)));
}

static void review_answer(struct turn_run *run, const struct reply *reply)
{
    struct attempt *attempt = &run->attempt;
    const struct context *sent = attempt->request.owner;
    bool was_full = window_was_full(run, reply);
    bool is_cut = attempt->is_cut = was_full || reply->outcome == OUTCOME_MAX_TOKENS;
    bool is_blank = text_is_blank(exchange_text(attempt->exchange)) && !reply->made_image;
    bool has_calls = reply->call_count > 0 && !attempt->for_summary;
    if (has_calls && !(was_full && reply->calls[0].malformed)) return;
    is_blank &= !has_calls;

    /* A reply that is long beside the history would gain little from losing it. */
    bool gains = !attempt->is_minimal && run->request_failures.overflows < MOST_REFITS &&
                 sent->bulk.tokens > reply->usage.output / 2;
    if (was_full && (gains || (is_blank && !reply->cut_call))) {
        reject(run, FAILURE_CONTEXT, slice_of("the model's window filled up during its reply"));
    } else if (attempt->for_summary && (is_blank || is_cut)) {
        reject(run, FAILURE_INVALID,
               slice_of(is_cut ? "the summary was cut short" : "the summary was empty"));
    } else if (is_blank && !reply->cut_call && reply->outcome != OUTCOME_PAUSE) {
        reject(run, FAILURE_EMPTY,
               slice_of(is_cut ? "the model reached its output limit before it began to answer: "
                                 "raise limits.output_tokens or lower the thinking level"
                        : exchange_reasoning(attempt->exchange).len > 0
                            ? "the model's reply was all thinking, with no answer"
                            : "the model's reply was empty"));
    }
}

bool review_reply(struct turn_run *run, const struct reply *reply)
{
    struct attempt *attempt = &run->attempt;
    if (attempt->is_reviewed) return true;
    if (reply->outcome == OUTCOME_FAILURE) {
        attempt->failure = &reply->failure;
        profile_learn_window(run->profile, &reply->failure);
        attempt->was_adapted = profile_adapt(run->profile, &attempt->request, &reply->failure);
    } else if (reply->outcome == OUTCOME_REFUSAL) {
        struct slice words = reply->failure.message;
        reject(
            run, FAILURE_POLICY,
            JOIN(run->scratch, "the model declined to answer", words.len > 0 ? ": " : "", words));
    } else if (reply->asks_approval) {
        reject(run, FAILURE_CONFIGURATION,
               slice_of("a tool of the provider's did not run, since it asks for an approval that "
                        "cairn cannot give: set its `require_approval` to \"never\""));
    } else {
        bool is_short = count_is_short(run, reply);
        bool in_doubt = is_short || may_truncate(run, reply) || may_hide_window(run, reply) ||
                        ran_into_window(run, reply);
        if (in_doubt && !review_ask_window(run)) return false;
        if (in_doubt && was_truncated(run, reply, is_short)) {
            reject(run, FAILURE_CONTEXT,
                   JOIN(run->scratch, "the request does not fit the server's window of ",
                        facts_of(run)->of[FACT_WINDOW], " tokens, so it dropped a part"));
        } else {
            review_answer(run, reply);
        }
    }
    return attempt->is_reviewed = true;
}
