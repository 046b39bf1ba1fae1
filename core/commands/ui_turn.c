#include "commands/ui_turn.h"

#include "journal/records/turns.h"

enum part_kind { PART_FIXED, PART_TEXT, PART_REASONING, PART_STEER, PART_CALL };

/* Its JSON is `head`, `body` and `tail`. Later events add to a text's body, and replace a call's
 * body, which is its input, and its tail, which is its state. */
struct ui_part {
    struct ui_part *next;
    struct ui_part *next_open;
    enum part_kind kind;
    bool is_placed;
    bool is_waiting; /* For an approval or an answer. */
    bool is_approved;
    struct slice id;
    struct slice reason; /* That member of its approval, after a comma. */
    struct slice head;
    struct buffer body, tail;
};

static struct ui_part *part_new(struct ui_turn *turn, enum part_kind kind, struct slice head)
{
    struct ui_part *part = ARENA_NEW(turn->arena, struct ui_part);
    part->kind = kind;
    part->head = head;
    part->body = part->tail = buffer_in(turn->arena);
    return part;
}

static struct ui_part *place(struct ui_turn *turn, struct ui_part *part)
{
    *(turn->last != NULL ? &turn->last->next : &turn->first) = part;
    part->is_placed = true;
    return turn->last = part;
}

/* The link that holds the part, or else the empty one at the end. */
static struct ui_part **find_open(struct ui_turn *turn, enum part_kind kind, struct slice id)
{
    struct ui_part **link = &turn->open;
    while (*link != NULL && !((*link)->kind == kind && slice_equals((*link)->id, id)))
        link = &(*link)->next_open;
    return link;
}

static void start_step(struct ui_turn *turn, enum ui_step step)
{
    turn->step = step;
    if (turn->last != NULL && turn->last == turn->step_start) return;
    turn->step_start =
        place(turn, part_new(turn, PART_FIXED, slice_of("{\"type\":\"step-start\"}")));
}

/* UI3 */
static void place_nested(struct ui_turn *turn, bool is_end)
{
    for (struct ui_part *part = turn->open; part != NULL; part = part->next_open) {
        if (part->kind != PART_CALL || part->is_placed || (part->is_waiting && !is_end)) continue;
        if (turn->step != STEP_NESTED) start_step(turn, STEP_NESTED);
        place(turn, part);
    }
}

static void begin_reply(struct ui_turn *turn)
{
    if (turn->step == STEP_STREAMING) return;
    place_nested(turn, false);
    start_step(turn, STEP_STREAMING);
}

static void end_reply(struct ui_turn *turn, enum ui_step step)
{
    turn->block = NULL;
    turn->step = step;
}

static void retract(struct ui_turn *turn, enum ui_step step)
{
    if (turn->step != step) return;
    turn->block = NULL;
    turn->last = turn->step_start;
    turn->last->next = NULL;
}

static void add_text(struct ui_turn *turn, enum part_kind kind, struct slice text, uint64_t seq)
{
    if (text.len == 0) return;
    begin_reply(turn);
    if (turn->block == NULL || turn->block->kind != kind) {
        struct slice head = slice_of("{\"type\":\"text\",\"text\":\"");
        if (kind == PART_REASONING) {
            head = JOIN(turn->arena, "{\"type\":\"reasoning\",\"id\":\"reasoning-", seq,
                        "\",\"text\":\"");
        }
        turn->block = place(turn, part_new(turn, kind, head));
    }
    PUT(&turn->block->body, text);
}

/* The whole text has the last word over its deltas. */
static void complete_text(struct ui_turn *turn, struct slice whole)
{
    struct slice rest = whole;
    const struct ui_part *part = turn->step == STEP_STREAMING ? turn->step_start : NULL;
    for (; part != NULL; part = part->next) {
        if (part->kind != PART_TEXT) continue;
        struct slice start = {rest.ptr, MIN_OF(rest.len, part->body.len)};
        if (!slice_equals(start, buffer_slice(&part->body))) break;
        rest = slice_from(rest, start.len);
    }
    if (part != NULL) retract(turn, STEP_STREAMING);
    add_text(turn, PART_TEXT, part != NULL ? whole : rest, 0);
}

/* The member after a comma, if `object` has a string under `key`. */
static struct slice string_member(struct ui_turn *turn, const char *name, yyjson_val *object,
                                  const char *key)
{
    yyjson_val *value = json_get(object, key);
    return yyjson_is_str(value) ? JOIN(turn->arena, ",\"", name, "\":", value) : NO_SLICE;
}

/* A page would show it as a link, so only a web address passes. */
static void cite(struct ui_turn *turn, const struct record *record)
{
    yyjson_val *citation = json_parse(turn->scratch, record->payload);
    yyjson_val *inner = json_get(citation, "url_citation");
    if (json_present(inner)) citation = inner;
    struct slice url = json_get_string(citation, "url");
    if (!slice_starts_with(url, "http:") && !slice_starts_with(url, "https:")) return;
    begin_reply(turn);
    place(turn, part_new(turn, PART_FIXED,
                         JOIN(turn->arena, "{\"type\":\"source-url\",\"sourceId\":\"source-",
                              record->seq, "\",\"url\":", quoted(url),
                              string_member(turn, "title", citation, "title"), "}")));
}

/* A list of parts. A user's message must have one at least. */
static void put_prompt(struct buffer *out, struct ui_turn *turn, struct slice prompt)
{
    bool is_text = slice_starts_with(prompt, "\"");
    yyjson_val *parts = json_parse(turn->scratch, is_text ? NO_SLICE : prompt);
    PUT(out, "[");
    if (yyjson_arr_size(parts) == 0)
        PUT(out, "{\"type\":\"text\",\"text\":", is_text ? prompt : slice_of("\"\""), "}");
    JSON_EACH (part, parts) {
        struct slice type = json_get_string(part, "mimeType");
        buffer_comma(out);
        if (type.len == 0 || json_get_is(part, "type", "text")) {
            PUT(out, "{\"type\":\"text\",\"text\":", quoted(json_get_string(part, "text")), "}");
        } else {
            PUT(out, "{\"type\":\"file\",\"mediaType\":", quoted(type),
                string_member(turn, "filename", part, "name"), ",\"url\":\"data:", escaped(type),
                ";base64,", escaped(json_get_string(part, "data")), "\"}");
        }
    }
    PUT(out, "]");
}

static void apply_steer(struct ui_turn *turn, const struct record *record)
{
    struct slice id = record_read_steer(turn->scratch, record).id;
    struct ui_part **link = find_open(turn, PART_STEER, id);
    if (record->kind == RECORD_STEER_QUEUED && *link == NULL) {
        *link = part_new(
            turn, PART_STEER,
            JOIN(turn->arena, "{\"type\":\"steering-message\",\"id\":", quoted(id), ",\"parts\":"));
        (*link)->id = arena_keep(turn->arena, id);
        put_prompt(&(*link)->body, turn, record->payload);
        PUT(&(*link)->tail, "}");
    } else if (record->kind == RECORD_STEER_TAKEN && *link != NULL) {
        end_reply(turn, STEP_CLOSED);
        *link = place(turn, *link)->next_open;
    }
}

static struct slice value_of(const struct record *record)
{
    return record->payload.len > 0 ? record->payload : slice_of("null");
}

/* The SDK takes an approval in some states only, and `providerExecuted` tells a client that a call
 * is not for it to answer. */
static void set_state(struct ui_part *call, const char *state, bool shows_approval)
{
    call->tail.len = 0;
    PUT(&call->tail, ",\"state\":\"", state, "\",\"providerExecuted\":true");
    if (!shows_approval) return;
    PUT(&call->tail, ",\"approval\":{\"id\":", quoted(call->id),
        ",\"approved\":", call->is_approved, call->reason, "}");
}

static void set_output(struct ui_part *call, struct slice output)
{
    set_state(call, "output-available", call->is_approved);
    PUT(&call->tail, ",\"output\":", output);
}

/* `toolMetadata` tells the HTTP layer which texts may quote an error. */
static void set_result(struct ui_turn *turn, struct ui_part *call, yyjson_val *fields,
                       struct slice output)
{
    struct slice status = json_get_string(fields, "status");
    if (slice_is(status, "completed")) {
        set_output(call, output);
        if (turn->has_cell_failure && slice_is_among(json_get_string(fields, "tool"), "exec wait"))
            PUT(&call->tail, ",\"toolMetadata\":{\"after_failure\":true}");
    } else if (slice_is(status, "denied")) {
        call->is_approved = false;
        set_state(call, "output-denied", true);
    } else {
        set_state(call, "output-error", call->is_approved);
        if (!slice_starts_with(output, "\"")) output = JOIN(turn->scratch, quoted(output));
        PUT(&call->tail, ",\"errorText\":", output,
            ",\"toolMetadata\":{\"status\":", quoted(status), "}");
    }
}

static void update_call(struct ui_turn *turn, struct ui_part *call, const struct record *record,
                        yyjson_val *fields)
{
    switch (record->kind) {
    case RECORD_CALL:
        set_state(call, "input-available", false);
        break;
    case RECORD_APPROVAL_REQUESTED:
        call->is_approved = false;
        set_state(call, "approval-requested", false);
        PUT(&call->tail, ",\"approval\":{\"id\":", quoted(call->id), "}");
        break;
    case RECORD_APPROVAL_RESOLVED:
        call->is_approved = json_get_true(fields, "approved");
        call->reason = string_member(turn, "reason", fields, "reason");
        set_state(call, "approval-responded", true);
        break;
    case RECORD_CALL_SUSPENDED:
        call->tail.len = 0;
        PUT(&call->tail, ",\"state\":\"input-available\",\"providerExecuted\":false");
        break;
    case RECORD_CALL_PROGRESS:
        set_output(call, value_of(record));
        PUT(&call->tail, ",\"preliminary\":true");
        break;
    case RECORD_CALL_RESULT:
        set_result(turn, call, fields, value_of(record));
        break;
    default: /* The provider has run it, and may never say with what result. */
        set_output(call,
                   record->kind == RECORD_PROVIDER_CALL ? slice_of("null") : value_of(record));
    }
    PUT(&call->tail, "}");
}

static bool is_question(enum record_kind kind)
{
    return kind == RECORD_APPROVAL_REQUESTED || kind == RECORD_CALL_SUSPENDED;
}

static bool is_nested(const struct record *record, yyjson_val *fields)
{
    return session_is_agent(record->session) || json_get(fields, "parent") != NULL;
}

static struct slice call_id_of(yyjson_val *fields)
{
    struct slice id = json_get_string(fields, "call_id");
    return id.len > 0 ? id : json_get_string(fields, "id");
}

static struct ui_part *call_new(struct ui_turn *turn, const struct record *record,
                                yyjson_val *fields)
{
    struct slice id = arena_keep(turn->arena, call_id_of(fields));
    struct ui_part *call =
        part_new(turn, PART_CALL,
                 JOIN(turn->arena, "{\"type\":\"tool-", escaped(json_get_string(fields, "tool")),
                      "\",\"toolCallId\":", quoted(id), ",\"input\":"));
    call->id = id;
    PUT(&call->body, "null");
    if (is_question(record->kind)) return call;
    if (record->kind == RECORD_PROVIDER_CALL || turn->step < STEP_STREAMING) begin_reply(turn);
    if (record->kind == RECORD_CALL) end_reply(turn, STEP_CALLS);
    return place(turn, call);
}

static void apply_call(struct ui_turn *turn, const struct record *record)
{
    enum record_kind kind = record->kind;
    yyjson_val *fields = json_parse(turn->scratch, record->fields);
    if (json_get(fields, "parent") != NULL)
        turn->has_cell_failure |=
            slice_is_among(json_get_string(fields, "status"), "failed unknown");

    struct ui_part **link = find_open(turn, PART_CALL, call_id_of(fields));
    bool is_made =
        (kind == RECORD_CALL || kind == RECORD_PROVIDER_CALL) && !is_nested(record, fields);
    if (*link == NULL && (is_made || is_question(kind))) *link = call_new(turn, record, fields);
    struct ui_part *call = *link;
    if (call == NULL) return;
    if (record->payload.len > 0 &&
        (is_made || is_question(kind) || kind == RECORD_APPROVAL_RESOLVED)) {
        call->body.len = 0;
        PUT(&call->body, record->payload);
    }
    call->is_waiting = is_question(kind);
    update_call(turn, call, record, fields);
    if (call->is_placed && (kind == RECORD_CALL_RESULT || kind == RECORD_PROVIDER_RESULT))
        *link = call->next_open;
}

static void apply_result(struct ui_turn *turn, const struct record *record)
{
    struct result_record result = record_read_result(turn->scratch, record);
    struct buffer status = buffer_in(turn->arena);
    PUT(&status, "\"", turn_status_name(result.status), "\"");
    if (result.status == STATUS_FAILED) {
        PUT(&status, ",\"error\":", quoted(result.error),
            string_member(turn, "kind", json_parse(turn->scratch, record->fields), "kind"));
    }
    turn->status = buffer_slice(&status);
    turn->has_result = true;
    turn->block = NULL;
}

/* The prompt of a retry stands just above it, unless other turns have come between. */
static bool shows_prompt(struct ui_turn *turn, const struct record *queued)
{
    struct slice id = json_get_string(json_parse(turn->scratch, queued->fields), "retry_of");
    return id.len == 0 || !slice_equals(JOIN(turn->scratch, escaped(id)), turn->previous_id);
}

static void apply_queued(struct ui_turn *turn, const struct record *record)
{
    turn->is_queued = true;
    turn->is_shown = record->payload.len + record->pieces.len > 0;
    turn->status = slice_of("\"queued\"");
    turn->prompt = buffer_in(turn->arena);
    if (shows_prompt(turn, record)) put_prompt(&turn->prompt, turn, record->payload);
}

static void apply_own(struct ui_turn *turn, const struct record *record)
{
    switch (record->kind) {
    case RECORD_RUNNING:
        turn->status = slice_of("\"running\"");
        retract(turn, STEP_STREAMING);
        break;
    case RECORD_RETRACTED:
        retract(turn, STEP_STREAMING);
        break;
    case RECORD_OUTPUT_REJECTED:
        retract(turn, STEP_REPLIED);
        break;
    case RECORD_TEXT_DELTA:
    case RECORD_REASONING_DELTA:
        add_text(turn, record->kind == RECORD_TEXT_DELTA ? PART_TEXT : PART_REASONING,
                 record->payload, record->seq);
        break;
    case RECORD_TEXT:
        complete_text(turn, record->payload);
        break;
    case RECORD_CITATION:
        cite(turn, record);
        break;
    case RECORD_PROVIDER_CALL:
    case RECORD_PROVIDER_RESULT:
        apply_call(turn, record);
        break;
    case RECORD_USAGE:
        if (turn->step != STEP_NESTED)
            end_reply(turn, turn->step == STEP_STREAMING ? STEP_REPLIED : STEP_CLOSED);
        break;
    case RECORD_STEER_QUEUED:
    case RECORD_STEER_TAKEN:
        apply_steer(turn, record);
        break;
    default:
        break;
    }
}

static bool is_of_call(enum record_kind kind)
{
    return kind == RECORD_CALL || kind == RECORD_CALL_PROGRESS || kind == RECORD_CALL_RESULT ||
           kind == RECORD_APPROVAL_RESOLVED || is_question(kind);
}

void ui_turn_apply(struct ui_turn *turn, const struct record *record)
{
    if (!record_is(record->kind, IS_EVENT) || turn->has_result) return;
    turn->cursor = record->seq;
    if (!turn->is_queued) {
        if (record->kind == RECORD_QUEUED) apply_queued(turn, record);
    } else if (record->kind == RECORD_RESULT) {
        apply_result(turn, record);
    } else if (is_of_call(record->kind)) {
        apply_call(turn, record);
    } else if (!session_is_agent(record->session)) {
        apply_own(turn, record);
    }
}

bool ui_turn_wants(struct ui_turn *turn, const struct record *record)
{
    enum record_kind kind = record->kind;
    if (kind == RECORD_QUEUED) return shows_prompt(turn, record);
    if (!is_of_call(kind)) {
        return record_is(kind, IS_EVENT) && kind != RECORD_RESULT &&
               !session_is_agent(record->session);
    }
    yyjson_val *fields = json_parse(turn->scratch, record->fields);
    return is_question(kind) || kind == RECORD_APPROVAL_RESOLVED || !is_nested(record, fields) ||
           *find_open(turn, PART_CALL, call_id_of(fields)) != NULL;
}

void ui_turn_put(struct buffer *out, struct ui_turn *turn)
{
    if (!turn->is_shown) return;
    if (turn->prompt.len > 0) {
        PUT(out, ",{\"id\":\"", turn->request_id,
            "\",\"role\":\"user\",\"parts\":", buffer_slice(&turn->prompt), "}");
    }
    PUT(out, ",{\"id\":\"reply-", turn->request_id,
        "\",\"role\":\"assistant\",\"metadata\":{\"status\":", turn->status,
        ",\"cursor\":", turn->cursor, "},\"parts\":[");
    place_nested(turn, true);
    for (const struct ui_part *part = turn->first; part != NULL; part = part->next) {
        buffer_comma(out);
        PUT(out, part->head, buffer_slice(&part->body), buffer_slice(&part->tail));
        if (part->kind == PART_TEXT || part->kind == PART_REASONING)
            PUT(out, "\",\"state\":\"", part == turn->block ? "streaming" : "done", "\"}");
    }
    PUT(out, "]}");
}
