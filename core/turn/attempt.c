#include "turn/attempt.h"

#include "journal/records/attempts.h"
#include "model/context/sent_request.h"
#include "model/provider/model.h"
#include "model/provider/price.h"
#include "turn/calls.h"
#include "turn/ending.h"
#include "turn/failover.h"
#include "turn/lessons.h"
#include "turn/request.h"
#include "turn/request_failure.h"
#include "turn/retry.h"
#include "turn/review.h"
#include "turn/setup.h"
#include "turn/trace.h"

enum { MOST_DOUBLINGS = 2, SMALL_WINDOW = 32768 };

/* A server refuses a limit above its model's, so the default goes only to a model that is known to
 * take it, or whose window a reply could fill. */
static bool sends_output_limit(const struct request *request)
{
    const struct config *config = request->config;
    uint64_t learned = request->facts.of[FACT_WINDOW];
    if (request->provider->needs_output_limit || config->limits.output_tokens > 0) return true;
    return !request->facts.of[NO_OUTPUT_LIMIT] &&
           (config->known_model->output > 0 || (learned > 0 && learned <= SMALL_WINDOW));
}

static void limit_output(struct turn_run *run)
{
    struct attempt *attempt = &run->attempt;
    struct request *request = &attempt->request;
    if (!sends_output_limit(request)) return;
    unsigned doublings = MIN_OF(run->request_failures.empty_replies, MOST_DOUBLINGS);
    request->output_tokens = model_output_tokens(request->config, &request->facts, doublings);
    uint64_t window = model_window(request->config, &request->facts);
    /* A small model may never end its summary. */
    if (attempt->for_summary && window > 0) {
        request->output_tokens = MIN_OF(request->output_tokens, window / 4 + 1);
    }
    /* The guess of the input is high, so one that seems to take everything still gets a share. */
    uint64_t left = window - MIN_OF(attempt->input_tokens + window / 20, window);
    uint64_t room = MAX_OF(left >> run->request_failures.output_halvings, window / 8 + 1);
    attempt->is_short_of_room = window > 0 && room < request->output_tokens;
    if (attempt->is_short_of_room) request->output_tokens = room;
}

static struct model_settings settings_for(const struct turn_run *run)
{
    struct model_settings settings = setup_settings(run);
    /* Otherwise the model could never end its turn. */
    if (run->turn->replies.answered && settings.tool_choice >= CHOICE_REQUIRED) {
        settings.tool_choice = settings.one_call ? CHOICE_AUTO : CHOICE_UNSET;
    }
    settings.is_repair = run->turn->repairs > 0;
    if (run->attempt.for_summary) settings.provider_tools = settings.output = NULL;
    return settings;
}

void attempt_start(struct turn_run *run, struct prefix prefix)
{
    struct attempt *attempt = &run->attempt;
    struct conversation *conversation = run->conversation;
    const struct context *context = &conversation->context;
    if (attempt->trial_context.count > 0) {
        context = &attempt->trial_context;
        responses_socket_forget(conversation->socket);
    }
    attempt->number = MAX_OF(attempt->number, run->turn->attempt) + 1;
    attempt->prefix = prefix;
    attempt->input_tokens = prefix.bulk.tokens + context->tokens;
    attempt->request = (struct request){
        .config = run->model,
        .provider = provider_in_use(run->model, &run->profile->known),
        .instructions = prefix.instructions,
        .tools = prefix.tools,
        .tool_count = prefix.tool_count,
        .settings = settings_for(run),
        .turn = setup_describe(run, &attempt->trial_context.arena),
        .facts = run->profile->known,
        .cache_key = conversation->id,
        .messages = context->messages,
        .message_count = context->count,
        .id_taken = context_has_call,
        .owner = context,
    };
    limit_output(run);
    trace_start_request(run);
    run->ticket.at = 0;
    failover_note_request(run);
    if (run->model->subscription) {
        responses_socket_bind(
            conversation->socket,
            JOIN(run->scratch, (unsigned)run->model->fallback, " ", run->turn->root->context));
    }
    attempt->exchange = exchange_start(conversation->socket, &attempt->request);
}

void attempt_clear(struct turn_run *run)
{
    struct attempt *attempt = &run->attempt;
    trace_end_request(run, NULL);
    exchange_free(attempt->exchange);
    context_clear(&attempt->trial_context);
    *attempt = (struct attempt){.number = attempt->number, .trial_context = attempt->trial_context};
}

/* SR1. A rewrite has the context forget its settings. */
static void stage_settings(struct turn_run *run, bool follows_rewrite)
{
    struct attempt *attempt = &run->attempt;
    if (attempt->for_summary || (attempt->has_settings && !follows_rewrite)) return;
    const struct turn *root = run->turn->root;
    struct record record = sent_request_record(run->scratch, &attempt->request,
                                               root->is_instructed && root->context.len > 0);
    attempt->has_settings = context_settings_of(&record) == run->conversation->context.settings;
    if (!attempt->has_settings || follows_rewrite) run_stage(run, record);
}

static void stage_output(struct turn_run *run, enum record_kind kind, struct slice content)
{
    if (content.len == 0) return;
    run_stage(run, record_write_output(run->scratch, kind,
                                       &(struct output_record){run->attempt.number, content}));
}

static void stage_deltas(struct turn_run *run)
{
    struct attempt *attempt = &run->attempt;
    struct slice reasoning = exchange_reasoning(attempt->exchange);
    struct slice text = exchange_text(attempt->exchange);
    stage_output(run, RECORD_REASONING_DELTA, slice_from(reasoning, attempt->committed.reasoning));
    stage_output(run, RECORD_TEXT_DELTA, slice_from(text, attempt->committed.text));
    attempt->staged = (struct progress){text.len, reasoning.len};
}

/* A delta after a quiet spell goes at once. Those that follow it wait for the end of its window. */
static void stage_deltas_if_due(struct turn_run *run)
{
    struct attempt *attempt = &run->attempt;
    struct driver *driver = run->driver;
    if (attempt->for_summary) return;
    if (!driver->orders.closing && !bridge_due(driver->bridge, attempt->next_flush_at)) {
        exchange_mute(attempt->exchange);
    } else {
        stage_deltas(run);
        if (run_has_staged(run)) stage_settings(run, false);
    }
}

void attempt_stage_retraction(struct turn_run *run)
{
    if (!run->turn->streaming) return;
    run_stage(run, record_write_output(run->scratch, RECORD_RETRACTED,
                                       &(struct output_record){.attempt = run->turn->attempt}));
}

/* A cap must hold on a server that counts no tokens too, so there the cost is a guess. */
static struct usage usage_of(const struct turn_run *run, const struct reply *reply)
{
    const struct attempt *attempt = &run->attempt;
    struct usage usage = price_usage(attempt->request.config, &reply->usage);
    if (usage.input + usage.output == 0 && run->limits->cost > 0) {
        struct usage guess = {attempt->input_tokens, .output = reply->stored.len / BYTES_PER_TOKEN};
        usage.cost = price_usage(attempt->request.config, &guess).cost;
    }
    return usage;
}

static void stage_usage(struct turn_run *run, const struct reply *reply, enum reply_ending ending)
{
    if (ending == ENDED_IN_FAILURE && reply->usage.input + reply->usage.output == 0) return;
    const struct request *request = &run->attempt.request;
    struct usage_record usage = {run->attempt.number, usage_of(run, reply), ending,
                                 request->config->model,
                                 model_window(request->config, &request->facts)};
    run_stage(run, record_write_usage(run->scratch, &usage));
}

static void stage_completed(struct turn_run *run, const struct reply *reply,
                            const char *stop_reason)
{
    struct usage usage = usage_of(run, reply);
    ending_stage_completed(run, exchange_text(run->attempt.exchange), stop_reason, &usage);
}

static void stage_notice(struct turn_run *run, const struct reply_notice *notice)
{
    uint64_t attempt = run->attempt.number;
    if (notice->kind == NOTICE_CALL) {
        struct provider_call_record call = {attempt, notice->id, notice->tool, notice->json};
        run_stage(run, record_write_provider_call(run->scratch, &call));
    } else if (notice->kind == NOTICE_RESULT) {
        struct provider_result_record result = {attempt, notice->id, notice->json};
        run_stage(run, record_write_provider_result(run->scratch, &result));
    } else {
        stage_output(run, RECORD_CITATION, notice->json);
    }
}

static struct reply_notes notes_of(const struct turn_run *run, const struct reply *reply)
{
    const struct prefix *prefix = &run->attempt.prefix;
    uint64_t counted = reply->usage.input > 0 ? reply->usage.input + reply->usage.output : 0;
    bool window_is_known = model_is_known(run->model);
    return (struct reply_notes){
        .bound_to = reply->bound ? prefix->fingerprint : 0,
        .tokens = counted - MIN_OF(counted, prefix->bulk.tokens),
        .counted_input = window_is_known || reply->notice_count > 0 ? 0 : reply->usage.input,
        .counted_prefix = prefix->fingerprint,
    };
}

/* The reply goes first, so that the records after it can point at the text in it. */
static void stage_message(struct turn_run *run, const struct reply *reply, enum reply_ending ending)
{
    request_stage_rewrite(run);
    stage_settings(run, run->attempt.rewritten.reason.len > 0);
    if (reply->stored.len > 0) {
        run_stage(run, context_reply_record(run->scratch, run->attempt.request.provider,
                                            reply->stored, notes_of(run, reply)));
    }
    stage_deltas(run);
    for (size_t i = 0; i < reply->notice_count; i++) stage_notice(run, &reply->notices[i]);
    stage_output(run, RECORD_TEXT, exchange_text(run->attempt.exchange));
    stage_usage(run, reply, ending);
    lessons_stage(run);
    run->attempt.verdict = VERDICT_ANSWERED;
}

static void stage_reply(struct turn_run *run, const struct reply *reply)
{
    bool goes_on = reply->call_count > 0 || reply->cut_call || reply->outcome == OUTCOME_PAUSE;
    enum reply_ending ending = goes_on ? ENDED_WITH_MORE : ENDED_FINAL;
    if (reply->outcome == OUTCOME_PAUSE) ending = ENDED_PAUSED;
    if (reply->cut_call) ending = ENDED_CUT;
    stage_message(run, reply, ending);
    calls_stage_reply(run, reply);
    if (goes_on || run_expects_input(run) || run->settings.output != NULL) return; /* OU1 */
    stage_completed(run, reply, run->attempt.is_cut ? "max_tokens" : "end_turn");
}

static void stage_summary(struct turn_run *run, const struct reply *reply)
{
    struct slice summary = exchange_text(run->attempt.exchange);
    stage_usage(run, reply, ENDED_SUMMARY);
    lessons_stage(run);
    request_stage_summary(run, summary);
    run->attempt.verdict = VERDICT_SUMMARISED;
    if (run->turn->prompt.len == 0) stage_completed(run, reply, "end_turn");
}

/* The model's own message, unlike a filter's verdict, belongs in the conversation. */
static bool is_kept_despite_failure(const struct reply *reply)
{
    bool is_spoken = reply->outcome == OUTCOME_REFUSAL && reply->failure.message.len > 0;
    return reply->stored.len > 0 && (is_spoken || reply->asks_approval);
}

void attempt_step(struct turn_run *run)
{
    const struct reply *reply = exchange_poll(run->attempt.exchange);
    if (reply == NULL) {
        driver_note_busy(run->driver);
        stage_deltas_if_due(run);
        return;
    }
    if (!review_reply(run, reply)) return;
    trace_end_request(run, reply);
    const struct failure *failure = run->attempt.failure;
    if (is_kept_despite_failure(reply) && !run->attempt.for_summary) {
        stage_message(run, reply, ENDED_WITH_MORE);
        run_fail(run, failure_kind_name(failure->kind), failure->message);
    } else if (failure != NULL) {
        attempt_stage_retraction(run);
        stage_usage(run, reply, ENDED_IN_FAILURE);
        run->attempt.verdict = request_failure_judge(run);
        if (run->attempt.verdict == VERDICT_FAIL) {
            run_fail(run, failure_kind_name(failure->kind), retry_describe_end(run));
        }
        if (run_has_staged(run)) {
            stage_settings(run, false);
        } else {
            attempt_committed(run);
        }
    } else if (run->attempt.for_summary) {
        stage_summary(run, reply);
    } else {
        stage_reply(run, reply);
    }
}

void attempt_abort(struct turn_run *run)
{
    const struct reply *reply = exchange_abort(run->attempt.exchange);
    trace_end_request(run, reply);
    responses_socket_forget(run->conversation->socket);
    if (reply->stored.len > 0 && !run->attempt.for_summary && run->attempt.failure == NULL) {
        stage_message(run, reply, ENDED_WITH_MORE);
        return;
    }
    attempt_stage_retraction(run);
    stage_usage(run, reply, ENDED_IN_FAILURE);
    run->attempt.verdict = VERDICT_ABORTED;
    if (!run_has_staged(run)) attempt_clear(run);
}

void attempt_unstage(struct turn_run *run)
{
    run->attempt.staged = run->attempt.committed;
    run->attempt.verdict = VERDICT_NONE;
}

void attempt_committed(struct turn_run *run)
{
    struct attempt *attempt = &run->attempt;
    if (attempt->verdict == VERDICT_NONE) {
        if (memcmp(&attempt->staged, &attempt->committed, sizeof attempt->staged) == 0) return;
        attempt->committed = attempt->staged;
        attempt->next_flush_at = run->driver->bridge->now + run->driver->config->event_coalesce_ms;
        return;
    }
    failover_note_outcome(run);
    if (attempt->verdict == VERDICT_ANSWERED) {
        pace_note_answer(run_pace(run));
        lessons_committed(run);
        request_failure_clear(run);
    } else if (attempt->verdict == VERDICT_SUMMARISED) {
        lessons_committed(run);
        run->request_failures.summarised = true;
    } else {
        responses_socket_forget(run->conversation->socket);
        request_failure_absorb(run);
    }
    attempt_clear(run);
}
