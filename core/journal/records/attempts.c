#include "journal/records/attempts.h"

#include "journal/records/members.h"

static const struct member output_members[] = {
    FIELD(output_record, attempt, ALWAYS),
    PAYLOAD(output_record, content),
};

struct record record_write_output(struct arena *arena, enum record_kind kind,
                                  const struct output_record *from)
{
    return members_write(arena, kind, from, MEMBERS(output_members));
}

struct output_record record_read_output(struct arena *arena, const struct record *record)
{
    struct output_record to;
    members_read(arena, record, &to, MEMBERS(output_members));
    return to;
}

static const struct member provider_call_members[] = {
    FIELD(provider_call_record, attempt, ALWAYS),
    FIELD(provider_call_record, id, ALWAYS),
    FIELD(provider_call_record, tool, ALWAYS),
    PAYLOAD(provider_call_record, input),
};

struct record record_write_provider_call(struct arena *arena,
                                         const struct provider_call_record *from)
{
    return members_write(arena, RECORD_PROVIDER_CALL, from, MEMBERS(provider_call_members));
}

static const struct member provider_result_members[] = {
    FIELD(provider_result_record, attempt, ALWAYS),
    FIELD(provider_result_record, id, ALWAYS),
    PAYLOAD(provider_result_record, output),
};

struct record record_write_provider_result(struct arena *arena,
                                           const struct provider_result_record *from)
{
    return members_write(arena, RECORD_PROVIDER_RESULT, from, MEMBERS(provider_result_members));
}

static const struct member adapted_members[] = {
    FIELD(adapted_record, detail, ALWAYS),
};

struct record record_write_adapted(struct arena *arena, const struct adapted_record *from)
{
    return members_write(arena, RECORD_ADAPTED, from, MEMBERS(adapted_members));
}

static const struct member retrying_members[] = {
    FIELD(retrying_record, error, ALWAYS),      FIELD(retrying_record, kind, ALWAYS),
    FIELD(retrying_record, attempts, ALWAYS),   FIELD(retrying_record, retry_at, ALWAYS),
    FIELD(retrying_record, give_up_at, IF_SET), NOTE(retrying_record, attempt, ALWAYS),
    NOTE(retrying_record, excused, ALWAYS),     NOTE(retrying_record, began, ALWAYS),
};

struct record record_write_retrying(struct arena *arena, const struct retrying_record *from)
{
    return members_write(arena, RECORD_RETRYING, from, MEMBERS(retrying_members));
}

struct retrying_record record_read_retrying(struct arena *arena, const struct record *record)
{
    struct retrying_record to;
    members_read(arena, record, &to, MEMBERS(retrying_members));
    return to;
}

static const struct member switched_members[] = {
    FIELD(switched_record, model, ALWAYS),
    FIELD(switched_record, error, ALWAYS),
    FIELD(switched_record, kind, ALWAYS),
    NOTE(switched_record, fallback, ALWAYS),
    NOTE(switched_record, attempt, ALWAYS),
    MEMBER(IN_NOTES, "failed", switched_record, round.models, IF_SET),
    MEMBER(IN_NOTES, "patience", switched_record, round.patience, IF_SET),
    MEMBER(IN_NOTES, "ready_at", switched_record, round.ready_at, IF_SET),
};

struct record record_write_switched(struct arena *arena, const struct switched_record *from)
{
    return members_write(arena, RECORD_SWITCHED, from, MEMBERS(switched_members));
}

struct switched_record record_read_switched(struct arena *arena, const struct record *record)
{
    struct switched_record to;
    members_read(arena, record, &to, MEMBERS(switched_members));
    return to;
}

static const char *const endings[] = {"", "final", "more", "paused", "cut", "summary"};

struct record record_write_usage(struct arena *arena, const struct usage_record *from)
{
    struct buffer fields = buffer_in(arena);
    PUT(&fields, "{\"attempt\":", from->attempt, ",\"model\":", quoted(from->model), ",");
    usage_put(&fields, &from->usage);
    if (from->context_window > 0) PUT(&fields, ",\"context_window\":", from->context_window);
    PUT(&fields, "}");
    struct record record = {.kind = RECORD_USAGE, .fields = buffer_slice(&fields)};
    if (from->ending != ENDED_IN_FAILURE)
        record.notes = JOIN(arena, "{\"ending\":\"", endings[from->ending], "\"}");
    return record;
}

struct usage_record record_read_usage(struct arena *arena, const struct record *record)
{
    yyjson_val *fields = json_parse(arena, record->fields);
    struct slice ending = json_get_string(json_parse(arena, record->notes), "ending");
    return (struct usage_record){
        .attempt = json_get_number(fields, "attempt"),
        .model = json_get_string(fields, "model"),
        .usage = usage_read(json_get(fields, "usage")),
        .context_window = json_get_number(fields, "context_window"),
        .ending = (enum reply_ending)members_choice(ending, MEMBERS(endings), ENDED_WITH_MORE),
    };
}
