#include "commands/timeline_items.h"

#include "base/text.h"
#include "journal/records/attempts.h"
#include "journal/records/calls.h"
#include "journal/records/cells.h"
#include "journal/records/conversations.h"
#include "journal/records/turns.h"

/* How much a page shows of what a person or a model said, and of any other value. */
enum { SPEECH_BYTES = 2000, VALUE_BYTES = 200 };

static const char *const kind_names[] = {"steer", "turn",  "subagent", "request",   "call",
                                         "wait",  "retry", "crash",    "compaction"};

#define EACH_OPEN(item, timeline)                                                             \
    for (struct list_node *at = (timeline)->open.first, *next = NULL;                         \
         at != NULL && (next = at->next, (item) = CONTAINER_OF(at, struct item, open), true); \
         at = next)

static struct slice keep(struct timeline *timeline, struct slice text)
{
    return arena_keep(&timeline->arena, text);
}

static struct slice id_of(const struct timeline *timeline, const struct item *item)
{
    return JOIN(timeline->scratch, kind_names[item->kind], "-", item->seq);
}

/* Commands do not know the user's conversation, and leave it out of their records. */
static bool is_in(const struct item *item, struct slice conversation)
{
    return session_is_agent(item->conversation) ? slice_equals(item->conversation, conversation)
                                                : !session_is_agent(conversation);
}

/* The open item that `record` is about, or else `ignored`. */
static struct item *find(struct timeline *timeline, enum item_kind kind,
                         const struct record *record, struct slice call_id)
{
    struct item *item;
    EACH_OPEN(item, timeline)
    {
        if (item->kind == kind && slice_equals(item->call_id, call_id) &&
            is_in(item, record->session) && slice_equals(item->request_id, record->request_id))
            return item;
    }
    timeline->ignored = (struct item){.kind = kind};
    return &timeline->ignored;
}

static struct item *begin(struct timeline *timeline, enum item_kind kind,
                          const struct record *record, struct slice name)
{
    if (!timeline->is_primed || record->seq >= timeline->before) return &timeline->ignored;
    struct item *item = ARENA_NEW(&timeline->arena, struct item);
    item->kind = kind;
    item->seq = record->seq;
    item->start = record->time;
    item->request_id = keep(timeline, record->request_id);
    item->conversation = keep(timeline, record->session);
    item->name = keep(timeline, name);
    item->preview = buffer_in(&timeline->arena);
    list_append(&timeline->items, &item->in_order);
    list_append(&timeline->open, &item->open);
    if (item->seq == timeline->chosen_seq &&
        slice_equals(id_of(timeline, item), timeline->chosen_id))
        timeline->chosen = item;
    return item;
}

/* A status or an end that it has already stands. */
static void end(struct item *item, uint64_t time, const char *status)
{
    if (item->status.len == 0) item->status = slice_of(status);
    if (item->end == 0) item->end = MAX_OF(time, item->start);
    list_remove(&item->open);
    if (item->is_tentative) list_remove(&item->in_order);
}

static void set_error(struct timeline *timeline, struct item *item, struct slice error)
{
    item->error = keep(timeline, item == timeline->chosen ? error : text_head(error, VALUE_BYTES));
}

/* `text` is from the payload of `record`, which has not been read if it is large. */
static void add_preview(struct timeline *timeline, struct item *item, const struct record *record,
                        struct slice text)
{
    if (item == &timeline->ignored || item->is_cut) return;
    size_t most = item->kind <= ITEM_REQUEST ? SPEECH_BYTES : VALUE_BYTES;
    struct slice head = text_head(text, most - item->preview.len);
    PUT(&item->preview, head);
    item->is_cut = head.len < text.len || record->pieces.len > 0;
}

static void set_input(struct timeline *timeline, struct item *item, const struct record *record)
{
    struct slice json = record->payload;
    if (json.len + record->pieces.len == 0) return;
    bool is_prompt = item->kind <= ITEM_SUBAGENT;
    item->preview.len = 0;
    item->is_cut = false;
    add_preview(timeline, item, record, is_prompt ? prompt_text(timeline->scratch, json) : json);
    item->is_cut |= is_prompt && slice_starts_with(json, "[");
    if (item == timeline->chosen) timeline->input = keep(timeline, json);
}

/* Whether nothing that the fold has seen keeps a tentative request from having been sent. */
static bool is_likely_sent(struct timeline *timeline, const struct item *request, uint64_t now)
{
    struct item *item;
    EACH_OPEN(item, timeline)
    {
        if (item->kind == ITEM_CALL && item->parent.len + item->status.len == 0 &&
            is_in(item, request->conversation))
            return false;
    }
    return !request->lacks_input && request->start <= now;
}

static void confirm_if_likely(struct timeline *timeline, struct item *request, uint64_t now)
{
    request->is_tentative = request->is_tentative && !is_likely_sent(timeline, request, now);
}

static struct item *find_request(struct timeline *timeline, const struct record *record)
{
    return find(timeline, ITEM_REQUEST, record, NO_SLICE);
}

/* TL2 */
static struct item *expect_request(struct timeline *timeline, const struct record *record)
{
    end(find_request(timeline, record), record->time, "interrupted");
    struct item *request = begin(timeline, ITEM_REQUEST, record, NO_SLICE);
    request->is_tentative = true;
    request->start = MAX_OF(record->time, find(timeline, ITEM_RETRY, record, NO_SLICE)->end);
    request->sent_until = timeline->commit->next_position;
    return request;
}

static struct item *confirm_request(struct timeline *timeline, const struct record *record)
{
    end(find(timeline, ITEM_RETRY, record, NO_SLICE), record->time, "completed");
    struct item *request = find_request(timeline, record);
    request->is_tentative = false;
    request->sent_until = timeline->commit->next_position;
    return request;
}

/* Several records of one commit may tell of the end of one request. */
static struct item *end_request(struct timeline *timeline, const struct record *record,
                                const char *status)
{
    if (timeline->ended_request == NULL) {
        timeline->ended_request = confirm_request(timeline, record);
        end(timeline->ended_request, record->time, status);
    }
    return timeline->ended_request;
}

static void apply_delta(struct timeline *timeline, const struct record *record)
{
    struct item *request = confirm_request(timeline, record);
    if (request->active_at == 0) request->active_at = record->time;
    if (record->kind == RECORD_TEXT_DELTA && !request->is_cut) {
        struct slice json = JOIN(timeline->scratch, "\"", record->payload, "\"");
        add_preview(timeline, request, record, json_string(json_parse(timeline->scratch, json)));
    }
    if (request != timeline->chosen) return;
    PUT(record->kind == RECORD_TEXT_DELTA ? &timeline->text : &timeline->reasoning,
        record->payload);
}

static void apply_usage(struct timeline *timeline, const struct record *record)
{
    struct usage_record used = record_read_usage(timeline->scratch, record);
    bool failed = used.ending == ENDED_IN_FAILURE;
    struct item *request = end_request(timeline, record, failed ? "failed" : "completed");
    if (request != &timeline->ignored) request->name = keep(timeline, used.model);
    request->usage = used.usage;
    request->has_usage = true;
    request->is_summary = used.ending == ENDED_SUMMARY;
    if (!failed) request->reply_seq = record->seq;
    expect_request(timeline, record)->lacks_input = used.ending == ENDED_FINAL;
}

static void apply_retrying(struct timeline *timeline, const struct record *record)
{
    struct retrying_record retrying = record_read_retrying(timeline->scratch, record);
    set_error(timeline, end_request(timeline, record, "failed"), retrying.error);
    struct item *retry = begin(timeline, ITEM_RETRY, record, retrying.kind);
    set_error(timeline, retry, retrying.error);
    retry->end = retrying.retry_at;
    expect_request(timeline, record);
}

/* A turn also leaves a model without asking it, if that failed for others. */
static void apply_switched(struct timeline *timeline, const struct record *record)
{
    struct switched_record switched = record_read_switched(timeline->scratch, record);
    if (switched.round.models != 0)
        set_error(timeline, end_request(timeline, record, "failed"), switched.error);
    expect_request(timeline, record)->name = keep(timeline, switched.model);
}

static void apply_failing(struct timeline *timeline, const struct record *record)
{
    struct failing_record failing = record_read_failing(timeline->scratch, record);
    if (timeline->ended_request != NULL ||
        !slice_is_among(failing.kind, "limit configuration output"))
        set_error(timeline, end_request(timeline, record, "failed"), failing.error);
    find_request(timeline, record)->lacks_input = true;
}

static void apply_crash(struct timeline *timeline, const struct record *record)
{
    struct item *item;
    EACH_OPEN(item, timeline)
    {
        if (item->kind != ITEM_REQUEST) continue;
        confirm_if_likely(timeline, item, timeline->last_work_at);
        /* A subagent has no record of its recovery, and one that has said nothing asks again. */
        if (item->active_at == 0 && session_is_agent(item->conversation)) continue;
        item->status = slice_of("interrupted");
        item->end = MAX_OF(timeline->last_work_at, item->start);
    }
    item = begin(timeline, ITEM_CRASH, record, NO_SLICE);
    item->start = timeline->last_work_at;
    end(item, record->time, "completed");
}

static struct item *find_turn(struct timeline *timeline, const struct record *record)
{
    return find(timeline, session_is_agent(record->session) ? ITEM_SUBAGENT : ITEM_TURN, record,
                NO_SLICE);
}

static void apply_running(struct timeline *timeline, const struct record *record)
{
    struct item *turn = find_turn(timeline, record);
    if (turn->active_at == 0) turn->active_at = record->time;
    end(find(timeline, ITEM_WAIT, record, NO_SLICE), record->time, "completed");
    if (record_read_running(timeline->scratch, record).recovered) apply_crash(timeline, record);
    expect_request(timeline, record);
}

/* The other reasons have records of their own. */
static void apply_parked(struct timeline *timeline, const struct record *record)
{
    enum wait_reason reason = record_read_parked(timeline->scratch, record).reason;
    end(find_request(timeline, record), record->time, "interrupted");
    if (reason == WAIT_HAND || reason == WAIT_HANDOVER)
        begin(timeline, ITEM_WAIT, record, slice_of(wait_reason_name(reason)));
}

static void apply_result(struct timeline *timeline, const struct record *record)
{
    struct item *turn = find_turn(timeline, record);
    struct result_record result = record_read_result(timeline->scratch, record);
    yyjson_val *fields = json_parse(timeline->scratch, record->fields);
    yyjson_val *ok = json_get(fields, "ok");
    yyjson_val *usage = json_get(ok != NULL ? ok : fields, "usage");
    turn->usage = usage_read(usage);
    turn->has_usage = usage != NULL;
    set_error(timeline, turn, result.error);
    if (turn == timeline->chosen) PUT(&timeline->text, result.message);
    end(turn, record->time, turn_status_name(result.status));

    struct item *item;
    EACH_OPEN(item, timeline)
    {
        if (!is_in(item, record->session) || !slice_equals(item->request_id, record->request_id))
            continue;
        item->end = MIN_OF(item->end, record->time);
        end(item, record->time, item->kind == ITEM_REQUEST ? "interrupted" : "cancelled");
    }
}

static void apply_call(struct timeline *timeline, const struct record *record)
{
    struct call_record made = record_read_call(timeline->scratch, record);
    if (made.parent.len == 0) end(find_request(timeline, record), record->time, "interrupted");
    struct item *call = begin(timeline, ITEM_CALL, record, made.tool);
    if (call == &timeline->ignored) return;
    call->call_id = keep(timeline, made.call_id);
    call->parent = keep(timeline, made.parent);
    set_input(timeline, call, record);
}

/* TL4 */
static void settle_edit(struct timeline *timeline, const struct record *record,
                        struct slice call_id, struct slice refusal)
{
    struct item *wait = find(timeline, ITEM_WAIT, record, call_id);
    if (wait->edits == 0) return;
    end(wait, record->time, "completed");
    if (refusal.len == 0) return;
    wait->status = slice_of("refused");
    set_error(timeline, wait, refusal);
}

static void apply_started(struct timeline *timeline, const struct record *record)
{
    struct call_started_record started = record_read_call_started(timeline->scratch, record);
    settle_edit(timeline, record, started.call_id, NO_SLICE);
    struct item *call = find(timeline, ITEM_CALL, record, started.call_id);
    if (call->active_at == 0) call->active_at = record->time;
    set_input(timeline, call, record);
}

static void begin_wait(struct timeline *timeline, const struct record *record, struct slice call_id,
                       enum wait_reason reason)
{
    struct item *wait = begin(timeline, ITEM_WAIT, record, slice_of(wait_reason_name(reason)));
    wait->call_id = keep(timeline, call_id);
    set_input(timeline, wait, record);
    set_input(timeline, find(timeline, ITEM_CALL, record, call_id), record);
}

static void apply_requested(struct timeline *timeline, const struct record *record)
{
    struct approval_requested_record asked =
        record_read_approval_requested(timeline->scratch, record);
    settle_edit(timeline, record, asked.call_id, asked.error);
    struct item *call = find(timeline, ITEM_CALL, record, asked.call_id);
    if (asked.error.len > 0 && call->edits > 0) call->edits--;
    begin_wait(timeline, record, asked.call_id, WAIT_APPROVAL);
}

static void apply_resolved(struct timeline *timeline, const struct record *record)
{
    struct approval_resolved_record answer =
        record_read_approval_resolved(timeline->scratch, record);
    struct item *call = find(timeline, ITEM_CALL, record, answer.call_id);
    struct item *wait = find(timeline, ITEM_WAIT, record, answer.call_id);
    if (record->payload.len + record->pieces.len == 0) {
        end(wait, record->time, answer.approved ? "completed" : "denied");
    } else {
        if (call == timeline->chosen && call->edits == 0) timeline->asked = timeline->input;
        if (wait == timeline->chosen) timeline->edit = keep(timeline, record->payload);
        set_input(timeline, call, record);
        call->edits++;
        wait->edits = 1;
        wait->status = slice_of("completed");
        wait->end = MAX_OF(record->time, wait->start); /* TL4 */
    }
    if (wait != timeline->chosen && call != timeline->chosen) return;
    timeline->by = keep(timeline, answer.by);
    timeline->reason = keep(timeline, answer.reason);
}

static void apply_call_result(struct timeline *timeline, const struct record *record)
{
    struct call_result_record result = record_read_call_result(timeline->scratch, record);
    settle_edit(timeline, record, result.call_id, NO_SLICE);
    static const enum item_kind kinds[] = {ITEM_WAIT, ITEM_CALL};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct item *item = find(timeline, kinds[i], record, result.call_id);
        if (item == &timeline->ignored) continue;
        item->status = keep(timeline, result.status);
        if (!slice_is(result.status, "completed"))
            set_error(timeline, item, json_string(json_parse(timeline->scratch, result.output)));
        if (item == timeline->chosen) timeline->output = keep(timeline, result.output);
        if (!item->is_cell_open) end(item, record->time, "unknown");
    }
    if (result.parent.len == 0) expect_request(timeline, record);
}

static void apply_cell(struct timeline *timeline, const struct record *record)
{
    struct item *call =
        find(timeline, ITEM_CALL, record, record_read_cell(timeline->scratch, record).cell);
    call->is_cell = true;
    call->is_cell_open = record->kind == RECORD_CELL_STARTED;
    if (!call->is_cell_open && call->status.len > 0) end(call, record->time, "unknown");
}

static void apply_rewritten(struct timeline *timeline, const struct record *record)
{
    yyjson_val *fields = json_parse(timeline->scratch, record->fields);
    struct item *item = begin(timeline, ITEM_COMPACTION, record, json_get_string(fields, "reason"));
    add_preview(timeline, item, record, json_get_string(fields, "detail"));
    end(item, record->time, "completed");
}

/* An input that is written in the commit of a reply belongs to that reply's request. */
static void apply_input(struct timeline *timeline, const struct record *record)
{
    struct item *request = find_request(timeline, record);
    const struct commit *commit = timeline->commit;
    for (const struct record *later = record; later < commit->records + commit->record_count;
         later++) {
        if (later->kind == RECORD_USAGE) return;
    }
    if (!request->is_tentative) return;
    request->lacks_input = false;
    request->start = MAX_OF(request->start, record->time);
    request->sent_until = commit->next_position;
}

static void apply_steer(struct timeline *timeline, const struct record *record)
{
    struct slice id = record_read_steer(timeline->scratch, record).id;
    if (record->kind == RECORD_STEER_QUEUED) {
        struct item *steer = begin(timeline, ITEM_STEER, record, NO_SLICE);
        steer->call_id = keep(timeline, id);
        set_input(timeline, steer, record);
    } else {
        end(find(timeline, ITEM_STEER, record, id), record->time,
            record->kind == RECORD_STEER_TAKEN ? "completed" : "cancelled");
    }
}

static void apply_record(struct timeline *timeline, const struct record *record)
{
    struct arena *scratch = timeline->scratch;
    struct item *item = NULL;
    switch (record->kind) {
    case RECORD_QUEUED:
        set_input(timeline, begin(timeline, ITEM_TURN, record, NO_SLICE), record);
        break;
    case RECORD_AGENT_QUEUED:
        item = begin(timeline, ITEM_SUBAGENT, record, NO_SLICE);
        item->parent = keep(timeline, record_read_agent_queued(scratch, record).call_id);
        set_input(timeline, item, record);
        break;
    case RECORD_RUNNING:
    case RECORD_AGENT_RUNNING:
        apply_running(timeline, record);
        break;
    case RECORD_PARKED:
        apply_parked(timeline, record);
        break;
    case RECORD_CANCEL_REQUESTED:
        confirm_if_likely(timeline, find_request(timeline, record), record->time);
        break;
    case RECORD_RESULT:
    case RECORD_AGENT_RESULT:
        apply_result(timeline, record);
        break;
    case RECORD_STEER_QUEUED:
    case RECORD_STEER_TAKEN:
    case RECORD_STEER_WITHDRAWN:
        apply_steer(timeline, record);
        break;
    case RECORD_USER_MESSAGE:
        apply_input(timeline, record);
        break;
    case RECORD_TEXT_DELTA:
    case RECORD_REASONING_DELTA:
        apply_delta(timeline, record);
        break;
    case RECORD_RETRACTED: /* After a crash, the recovery has ended the request. */
        if (find_request(timeline, record)->active_at != 0) end_request(timeline, record, "failed");
        expect_request(timeline, record);
        break;
    case RECORD_USAGE:
        apply_usage(timeline, record);
        break;
    case RECORD_RETRYING:
        apply_retrying(timeline, record);
        break;
    case RECORD_SWITCHED:
        apply_switched(timeline, record);
        break;
    case RECORD_FAILING:
        apply_failing(timeline, record);
        break;
    case RECORD_REWRITTEN:
        apply_rewritten(timeline, record);
        break;
    case RECORD_CALL:
        apply_call(timeline, record);
        break;
    case RECORD_CALL_STARTED:
        apply_started(timeline, record);
        break;
    case RECORD_APPROVAL_REQUESTED:
        apply_requested(timeline, record);
        break;
    case RECORD_CALL_SUSPENDED:
        begin_wait(timeline, record, record_read_call_suspended(scratch, record).call_id,
                   WAIT_RESULT);
        break;
    case RECORD_APPROVAL_RESOLVED:
        apply_resolved(timeline, record);
        break;
    case RECORD_CALL_RESULT:
        apply_call_result(timeline, record);
        break;
    case RECORD_CELL_STARTED:
    case RECORD_CELL_ENDED:
        apply_cell(timeline, record);
        break;
    default:
        break;
    }
}

/* The other kinds may be written while the turn's driver is dead. */
static bool shows_life(enum record_kind kind)
{
    return !slice_is_among(slice_of(record_name(kind)),
                           "open claimed queued steer.queued cancel.requested");
}

void timeline_apply(struct timeline *timeline, const struct commit *commit)
{
    timeline->commit = commit;
    timeline->ended_request = NULL;
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        apply_record(timeline, record);
        if (shows_life(record->kind)) timeline->last_work_at = record->time;
    }
    timeline->is_primed |= timeline->last_work_at != 0;
}

bool timeline_wants(const struct timeline *timeline, const struct record *record)
{
    const struct item *chosen = timeline->chosen;
    if (timeline->chosen_seq == 0 || record->seq < timeline->chosen_seq ||
        record_is(record->kind, IS_CONTEXT))
        return false;
    if (chosen == NULL || chosen->kind > ITEM_SUBAGENT) return true;
    return record->kind == (chosen->kind == ITEM_TURN ? RECORD_RESULT : RECORD_AGENT_RESULT);
}

void timeline_finish(struct timeline *timeline, uint64_t now)
{
    struct item *item;
    EACH_OPEN(item, timeline)
    {
        if (item->kind == ITEM_REQUEST) confirm_if_likely(timeline, item, now);
        bool has_ended = item->end != 0 && (item->end <= now || item->kind == ITEM_WAIT);
        if (item->is_tentative || has_ended) end(item, now, "completed");
    }
}

static const char *open_status(const struct item *item)
{
    if (item->kind >= ITEM_WAIT) return "waiting";
    return item->kind <= ITEM_SUBAGENT && item->active_at == 0 ? "queued" : "running";
}

static void put_text(struct buffer *out, const char *key, struct slice text)
{
    if (text.len > 0) PUT(out, ",\"", key, "\":", quoted(text));
}

static void put_values(struct buffer *out, const struct timeline *timeline)
{
    if (timeline->input.len > 0) PUT(out, ",\"input\":", timeline->input);
    if (timeline->asked.len > 0 && timeline->chosen->edits > 0)
        PUT(out, ",\"asked\":", timeline->asked);
    if (timeline->edit.len > 0) PUT(out, ",\"edit\":", timeline->edit);
    if (timeline->output.len > 0) PUT(out, ",\"output\":", timeline->output);
    if (timeline->text.len > 0) PUT(out, ",\"output\":\"", buffer_slice(&timeline->text), "\"");
    if (timeline->reasoning.len > 0)
        PUT(out, ",\"reasoning\":\"", buffer_slice(&timeline->reasoning), "\"");
    put_text(out, "by", timeline->by);
    put_text(out, "reason", timeline->reason);
}

void timeline_put_item(struct buffer *out, const struct timeline *timeline, const struct item *item)
{
    bool is_open = item->open.list != NULL;
    PUT(out, "{\"id\":\"", id_of(timeline, item), "\",\"kind\":\"",
        item->is_cell ? "cell" : kind_names[item->kind], "\",\"seq\":", item->seq,
        ",\"request_id\":\"", item->request_id, "\",\"start\":", item->start,
        ",\"end\":", is_open ? slice_of("null") : JOIN(timeline->scratch, item->end));
    put_text(out, "status", is_open ? slice_of(open_status(item)) : item->status);
    put_text(out, "name", item->name);
    if (session_is_agent(item->conversation)) put_text(out, "agent", item->conversation);
    put_text(out, item->kind == ITEM_STEER ? "steer_id" : "call_id", item->call_id);
    put_text(out, "parent", item->parent);
    put_text(out, "preview", buffer_slice(&item->preview));
    if (item->is_cut) PUT(out, ",\"cut\":true");
    if (item->edits > 0) PUT(out, ",\"edited\":true");
    put_text(out, "error", item->error);
    if (item->active_at != 0)
        PUT(out, item->kind == ITEM_REQUEST ? ",\"first_output_at\":" : ",\"running_at\":",
            item->active_at);
    if (item->is_summary) PUT(out, ",\"summary\":true");
    if (item->has_usage) {
        PUT(out, ",");
        usage_put(out, &item->usage);
    }
    if (item == timeline->chosen) put_values(out, timeline);
    PUT(out, "}");
}
