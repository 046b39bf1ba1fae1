#include "journal/records/turns.h"

#include "journal/records/members.h"

static const struct member queued_members[] = {
    FIELD(queued_record, metadata, AS_JSON),
    FIELD(queued_record, hand, IF_SET),
    FIELD(queued_record, compact, IF_SET),
    FIELD(queued_record, at, IF_SET),
    FIELD(queued_record, retry_of, IF_SET),
    NOTE(queued_record, imported, IF_SET),
    NOTE(queued_record, was_begun, IF_SET),
    NOTE(queued_record, had_context, IF_SET),
    NOTE(queued_record, carries_on, IF_SET),
    NOTE(queued_record, owner, IF_SET),
    NOTE(queued_record, settings, IF_SET | AS_JSON),
    NOTE(queued_record, context, IF_SET | AS_JSON),
    NOTE(queued_record, output, IF_SET | AS_JSON),
    NOTE(queued_record, traceparent, IF_SET),
    PAYLOAD(queued_record, prompt),
};

struct record record_write_queued(struct arena *arena, const struct queued_record *from)
{
    return members_write(arena, RECORD_QUEUED, from, MEMBERS(queued_members));
}

struct queued_record record_read_queued(struct arena *arena, const struct record *record)
{
    struct queued_record to;
    members_read(arena, record, &to, MEMBERS(queued_members));
    return to;
}

struct slice prompt_text(struct arena *arena, struct slice prompt)
{
    yyjson_val *content = json_parse(arena, prompt);
    struct slice text = json_string(content);
    JSON_EACH (part, content) {
        if (text.len == 0) text = json_get_string(part, "text");
    }
    return text;
}

static const struct member instructed_members[] = {
    NOTE(instructed_record, given, IF_SET),
    PAYLOAD(instructed_record, instructions),
};

struct record record_write_instructed(struct arena *arena, const struct instructed_record *from)
{
    return members_write(arena, RECORD_INSTRUCTED, from, MEMBERS(instructed_members));
}

struct instructed_record record_read_instructed(struct arena *arena, const struct record *record)
{
    struct instructed_record to;
    members_read(arena, record, &to, MEMBERS(instructed_members));
    return to;
}

static const struct member traced_members[] = {
    NOTE(traced_record, span, ALWAYS),
};

struct record record_write_traced(struct arena *arena, const struct traced_record *from)
{
    return members_write(arena, RECORD_TRACED, from, MEMBERS(traced_members));
}

struct traced_record record_read_traced(struct arena *arena, const struct record *record)
{
    struct traced_record to;
    members_read(arena, record, &to, MEMBERS(traced_members));
    return to;
}

static const struct member output_rejected_members[] = {
    FIELD(output_rejected_record, error, ALWAYS),
};

struct record record_write_output_rejected(struct arena *arena,
                                           const struct output_rejected_record *from)
{
    return members_write(arena, RECORD_OUTPUT_REJECTED, from, MEMBERS(output_rejected_members));
}

static const struct member claimed_members[] = {
    NOTE(claimed_record, owner, ALWAYS),
};

struct record record_write_claimed(struct arena *arena, const struct claimed_record *from)
{
    return members_write(arena, RECORD_CLAIMED, from, MEMBERS(claimed_members));
}

struct claimed_record record_read_claimed(struct arena *arena, const struct record *record)
{
    struct claimed_record to;
    members_read(arena, record, &to, MEMBERS(claimed_members));
    return to;
}

static const struct member running_members[] = {
    NOTE(running_record, recovered, IF_SET),
    NOTE(running_record, worker, IF_SET),
};

struct record record_write_running(struct arena *arena, enum record_kind kind,
                                   const struct running_record *from)
{
    return members_write(arena, kind, from, MEMBERS(running_members));
}

struct running_record record_read_running(struct arena *arena, const struct record *record)
{
    struct running_record to;
    members_read(arena, record, &to, MEMBERS(running_members));
    return to;
}

static const struct member steer_members[] = {
    FIELD(steer_record, id, ALWAYS),
    PAYLOAD(steer_record, prompt),
};

struct record record_write_steer(struct arena *arena, enum record_kind kind,
                                 const struct steer_record *from)
{
    return members_write(arena, kind, from, MEMBERS(steer_members));
}

struct steer_record record_read_steer(struct arena *arena, const struct record *record)
{
    struct steer_record to;
    members_read(arena, record, &to, MEMBERS(steer_members));
    return to;
}

static const struct member failing_members[] = {
    NOTE(failing_record, kind, ALWAYS),
    NOTE(failing_record, error, ALWAYS),
};

struct record record_write_failing(struct arena *arena, const struct failing_record *from)
{
    return members_write(arena, RECORD_FAILING, from, MEMBERS(failing_members));
}

struct failing_record record_read_failing(struct arena *arena, const struct record *record)
{
    struct failing_record to;
    members_read(arena, record, &to, MEMBERS(failing_members));
    return to;
}

static const char *const wait_reasons[] = {"", "retry", "approval", "hand", "handover", "result"};

const char *wait_reason_name(enum wait_reason reason)
{
    return wait_reasons[reason];
}

struct record record_write_parked(struct arena *arena, const struct turn_wait *from)
{
    return (struct record){
        .kind = RECORD_PARKED,
        .notes = JOIN(arena, "{\"reason\":\"", wait_reasons[from->reason],
                      "\",\"until\":", from->until, "}"),
    };
}

struct turn_wait record_read_parked(struct arena *arena, const struct record *record)
{
    yyjson_val *notes = json_parse(arena, record->notes);
    size_t reason =
        members_choice(json_get_string(notes, "reason"), MEMBERS(wait_reasons), WAIT_NONE);
    return (struct turn_wait){(enum wait_reason)reason, json_get_number(notes, "until")};
}

static const char *const statuses[] = {"completed", "failed", "cancelled"};

const char *turn_status_name(enum turn_status status)
{
    return statuses[status];
}

/* journal/event.c relies on `status` coming first and `ok` last. */
struct record record_write_result(struct arena *arena, enum record_kind kind,
                                  const struct result_record *from)
{
    struct buffer fields = buffer_in(arena);
    PUT(&fields, "{\"status\":\"", statuses[from->status], "\",");
    if (from->status != STATUS_COMPLETED && from->usage != NULL) {
        usage_put(&fields, from->usage);
        PUT(&fields, ",");
    }
    switch (from->status) {
    case STATUS_COMPLETED:
        PUT(&fields, "\"ok\":{\"session_id\":\"", from->session_id,
            "\",\"model\":", quoted(from->model), ",\"stop_reason\":\"", from->stop_reason, "\",");
        if (from->output.len > 0) PUT(&fields, "\"output\":", from->output, ",");
        usage_put(&fields, from->usage);
        PUT(&fields, "}}");
        break;
    case STATUS_FAILED:
        PUT(&fields, "\"error\":", quoted(from->error), ",\"kind\":", quoted(from->kind), "}");
        break;
    case STATUS_CANCELLED:
        PUT(&fields, "\"cancelled\":true", from->extra.len > 0 ? "," : "", from->extra, "}");
        break;
    }
    return (struct record){.kind = kind,
                           .fields = buffer_slice(&fields),
                           .notes =
                               from->keeps_prompt ? slice_of("{\"keeps_prompt\":true}") : NO_SLICE,
                           .payload = from->message};
}

struct result_record record_read_result(struct arena *arena, const struct record *record)
{
    yyjson_val *fields = json_parse(arena, record->fields);
    size_t status =
        members_choice(json_get_string(fields, "status"), MEMBERS(statuses), STATUS_FAILED);
    return (struct result_record){
        .status = (enum turn_status)status,
        .keeps_prompt = json_get_true(json_parse(arena, record->notes), "keeps_prompt"),
        .message = record->payload,
        .is_cut = json_get_is(json_get(fields, "ok"), "stop_reason", "max_tokens"),
        .error = json_get_string(fields, "error"),
        .kind = json_get_string(fields, "kind")};
}
