#include "turn/attempt.h"

#include "base/text.h"
#include "turn/calls.h"
#include "turn/ending.h"
#include "turn/request.h"
#include "turn/setback.h"

void attempt_start(struct run *run, const struct prefix *prefix)
{
    struct attempt *attempt = &run->attempt;
    struct session *session = run->session;
    const struct context *context = &session->context;
    if (attempt->stand_in.count > 0) {
        context = &attempt->stand_in;
        link_forget(session->link);
    }
    attempt->number = MAX(attempt->number, run->turn->attempt) + 1;
    attempt->request = (struct request){
        .config = &run->driver->config,
        .instructions = prefix->instructions,
        .tools = prefix->tools,
        .tool_count = prefix->tool_count,
        .cache_key = session->id,
        .messages = context->messages,
        .message_count = context->count,
        .id_taken = context_has_call,
        .owner = context,
    };
    attempt->exchange = exchange_start(session->link, &attempt->request);
}

void attempt_clear(struct run *run)
{
    struct attempt *attempt = &run->attempt;
    exchange_free(attempt->exchange);
    context_clear(&attempt->stand_in);
    *attempt = (struct attempt){.number = attempt->number, .stand_in = attempt->stand_in};
}

static void stage_text(struct run *run, enum record_kind kind, struct slice text)
{
    if (text.len == 0) return;
    run_stage(run, (struct record){
                       .kind = kind,
                       .fields = JOIN(run->scratch, "{\"attempt\":", run->attempt.number, "}"),
                       .payload = text,
                   });
}

static void stage_deltas(struct run *run)
{
    struct attempt *attempt = &run->attempt;
    struct slice reasoning = exchange_reasoning(attempt->exchange);
    struct slice text = exchange_text(attempt->exchange);
    stage_text(run, RECORD_REASONING_DELTA, slice_from(reasoning, attempt->committed.reasoning));
    stage_text(run, RECORD_TEXT_DELTA, slice_from(text, attempt->committed.text));
    attempt->staged = (struct progress){text.len, reasoning.len};
}

/* A delta after a quiet spell goes at once. Those that follow it wait for the end of its window. */
static void stage_deltas_if_due(struct run *run)
{
    struct attempt *attempt = &run->attempt;
    struct driver *driver = run->driver;
    if (attempt->for_summary) return;
    if (!driver->closing && !bridge_due(driver->bridge, attempt->next_flush_at)) {
        exchange_mute(attempt->exchange);
    } else {
        stage_deltas(run);
    }
}

void attempt_stage_retraction(struct run *run)
{
    if (!run->turn->streaming) return;
    run_stage(run, (struct record){
                       .kind = RECORD_RETRACTED,
                       .fields = JOIN(run->scratch, "{\"attempt\":", run->turn->attempt, "}"),
                   });
}

/* `ending` is what the fold makes of the request: NULL if it failed. */
static void stage_usage(struct run *run, const struct usage *usage, const char *ending)
{
    if (ending == NULL && usage->input + usage->output == 0) return;
    struct buffer fields = buffer_in(run->scratch);
    PUT(&fields, "{\"attempt\":", run->attempt.number, ",");
    usage_put(&fields, usage);
    PUT(&fields, "}");
    run_stage(run, (struct record){
                       .kind = RECORD_USAGE,
                       .fields = buffer_slice(&fields),
                       .notes = ending != NULL ? JOIN(run->scratch, "{\"ending\":\"", ending, "\"}")
                                               : NO_SLICE,
                   });
}

/* The reply goes first, so that the records after it can point at the text in it. */
static void stage_message(struct run *run, const struct reply *reply, const char *ending)
{
    const struct driver *driver = run->driver;
    uint64_t counted = reply->usage.input > 0 ? reply->usage.input + reply->usage.output : 0;
    uint64_t tokens = counted - MIN(counted, driver->prefix.bulk.tokens);
    request_stage_rewrite(run);
    if (reply->stored.len > 0) {
        run_stage(run, context_reply_record(run->scratch, driver->config.provider, reply->stored,
                                            reply->bound ? driver->prefix.fingerprint : 0, tokens));
    }
    stage_deltas(run);
    stage_text(run, RECORD_TEXT, exchange_text(run->attempt.exchange));
    stage_usage(run, &reply->usage, ending);
    run->attempt.verdict = VERDICT_ANSWERED;
}

static void stage_reply(struct run *run, const struct reply *reply)
{
    bool goes_on = reply->call_count > 0 || reply->cut_call || reply->outcome == OUTCOME_PAUSE;
    const char *ending = reply->outcome == OUTCOME_PAUSE ? "paused" : goes_on ? "more" : "final";
    stage_message(run, reply, reply->cut_call ? "cut" : ending);
    calls_stage_reply(run, reply);
    if (goes_on || run_expects_input(run)) return;
    ending_stage_completed(run, exchange_text(run->attempt.exchange),
                           reply->outcome == OUTCOME_MAX_TOKENS ? "max_tokens" : "end_turn",
                           &reply->usage);
}

static void stage_summary(struct run *run, const struct reply *reply)
{
    struct slice summary = exchange_text(run->attempt.exchange);
    stage_usage(run, &reply->usage, "summary");
    request_stage_summary(run, summary);
    run->attempt.verdict = VERDICT_SUMMARISED;
    if (run->turn->prompt.len == 0) ending_stage_completed(run, summary, "end_turn", &reply->usage);
}

/* NULL if the reply can be used. */
static const struct failure *failure_of(struct run *run, const struct reply *reply)
{
    if (reply->outcome == OUTCOME_FAILURE) return &reply->failure;
    bool no_summary =
        run->attempt.for_summary && text_is_blank(exchange_text(run->attempt.exchange));
    if (reply->outcome != OUTCOME_REFUSAL && !no_summary) return NULL;

    struct failure *failure = ARENA_NEW(run->scratch, struct failure);
    struct slice words = reply->failure.message;
    *failure = reply->outcome != OUTCOME_REFUSAL
                   ? (struct failure){FAILURE_INVALID, slice_of("the summary was empty"), 0}
                   : (struct failure){FAILURE_POLICY,
                                      JOIN(run->scratch, "the model declined to answer",
                                           words.len > 0 ? ": " : "", words),
                                      0};
    return failure;
}

/* The model's own message, unlike a filter's verdict, belongs in the conversation. */
static bool is_spoken_refusal(const struct reply *reply)
{
    return reply->outcome == OUTCOME_REFUSAL && reply->stored.len > 0 &&
           reply->failure.message.len > 0;
}

void attempt_step(struct run *run)
{
    const struct reply *reply = exchange_poll(run->attempt.exchange);
    if (reply == NULL) {
        driver_note_busy(run->driver);
        stage_deltas_if_due(run);
        return;
    }
    const struct failure *failure = failure_of(run, reply);
    if (is_spoken_refusal(reply) && !run->attempt.for_summary) {
        stage_message(run, reply, "more");
        run_fail(run, failure_kind_name(failure->kind), failure->message);
    } else if (failure != NULL) {
        attempt_stage_retraction(run);
        stage_usage(run, &reply->usage, NULL);
        run->attempt.verdict = setback_judge(run, failure);
        if (!run_has_staged(run)) attempt_committed(run);
    } else if (run->attempt.for_summary) {
        stage_summary(run, reply);
    } else {
        stage_reply(run, reply);
    }
}

void attempt_abort(struct run *run)
{
    const struct reply *reply = exchange_abort(run->attempt.exchange);
    link_forget(run->session->link);
    if (reply->stored.len > 0 && !run->attempt.for_summary) {
        stage_message(run, reply, "more");
        return;
    }
    attempt_stage_retraction(run);
    stage_usage(run, &reply->usage, NULL);
    run->attempt.verdict = VERDICT_RETRY;
    if (!run_has_staged(run)) attempt_clear(run);
}

void attempt_unstage(struct run *run)
{
    run->attempt.staged = run->attempt.committed;
    run->attempt.verdict = VERDICT_NONE;
}

void attempt_committed(struct run *run)
{
    struct attempt *attempt = &run->attempt;
    if (attempt->verdict == VERDICT_NONE) {
        if (memcmp(&attempt->staged, &attempt->committed, sizeof attempt->staged) == 0) return;
        attempt->committed = attempt->staged;
        attempt->next_flush_at = run->driver->bridge->now + run->driver->config.event_coalesce_ms;
        return;
    }
    if (attempt->verdict == VERDICT_ANSWERED) {
        run->setbacks = (struct setbacks){0};
    } else if (attempt->verdict == VERDICT_SUMMARISED) {
        run->setbacks.summarised = true;
    } else {
        link_forget(run->session->link);
        if (attempt->verdict != VERDICT_RETRY) {
            setback_absorb(run, failure_of(run, exchange_poll(attempt->exchange)));
        }
    }
    attempt_clear(run);
}
