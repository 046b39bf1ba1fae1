#include "journal/records/calls.h"

#include "journal/records/members.h"

static const struct member call_members[] = {
    FIELD(call_record, call_id, ALWAYS), FIELD(call_record, tool, ALWAYS),
    FIELD(call_record, parent, IF_SET),  NOTE(call_record, answers, IF_SET | AS_JSON),
    NOTE(call_record, hand, IF_SET),     PAYLOAD(call_record, input),
};

struct record record_write_call(struct arena *arena, const struct call_record *from)
{
    return members_write(arena, RECORD_CALL, from, MEMBERS(call_members));
}

struct call_record record_read_call(struct arena *arena, const struct record *record)
{
    struct call_record to;
    members_read(arena, record, &to, MEMBERS(call_members));
    return to;
}

static const struct member approval_requested_members[] = {
    FIELD(approval_requested_record, call_id, ALWAYS),
    FIELD(approval_requested_record, tool, ALWAYS),
    FIELD(approval_requested_record, parent, IF_SET),
    FIELD(approval_requested_record, error, IF_SET),
    NOTE(approval_requested_record, checked, IF_SET),
    PAYLOAD(approval_requested_record, input),
};

struct record record_write_approval_requested(struct arena *arena,
                                              const struct approval_requested_record *from)
{
    return members_write(arena, RECORD_APPROVAL_REQUESTED, from,
                         MEMBERS(approval_requested_members));
}

struct approval_requested_record record_read_approval_requested(struct arena *arena,
                                                                const struct record *record)
{
    struct approval_requested_record to;
    members_read(arena, record, &to, MEMBERS(approval_requested_members));
    return to;
}

static const struct member approval_resolved_members[] = {
    FIELD(approval_resolved_record, call_id, ALWAYS),
    FIELD(approval_resolved_record, approved, ALWAYS),
    FIELD(approval_resolved_record, reason, IF_SET),
    FIELD(approval_resolved_record, by, IF_SET),
    NOTE(approval_resolved_record, imported, IF_SET),
    PAYLOAD(approval_resolved_record, input),
};

struct record record_write_approval_resolved(struct arena *arena,
                                             const struct approval_resolved_record *from)
{
    return members_write(arena, RECORD_APPROVAL_RESOLVED, from, MEMBERS(approval_resolved_members));
}

struct approval_resolved_record record_read_approval_resolved(struct arena *arena,
                                                              const struct record *record)
{
    struct approval_resolved_record to;
    members_read(arena, record, &to, MEMBERS(approval_resolved_members));
    return to;
}

static const struct member call_started_members[] = {
    FIELD(call_started_record, call_id, ALWAYS), NOTE(call_started_record, safe, IF_SET),
    NOTE(call_started_record, checked, IF_SET),  NOTE(call_started_record, runtime, IF_SET),
    NOTE(call_started_record, deadline, IF_SET), PAYLOAD(call_started_record, input),
};

struct record record_write_call_started(struct arena *arena, const struct call_started_record *from)
{
    return members_write(arena, RECORD_CALL_STARTED, from, MEMBERS(call_started_members));
}

struct call_started_record record_read_call_started(struct arena *arena,
                                                    const struct record *record)
{
    struct call_started_record to;
    members_read(arena, record, &to, MEMBERS(call_started_members));
    return to;
}

static const struct member call_held_members[] = {
    FIELD(call_held_record, call_id, ALWAYS),
};

struct record record_write_call_held(struct arena *arena, const struct call_held_record *from)
{
    return members_write(arena, RECORD_CALL_HELD, from, MEMBERS(call_held_members));
}

struct call_held_record record_read_call_held(struct arena *arena, const struct record *record)
{
    struct call_held_record to;
    members_read(arena, record, &to, MEMBERS(call_held_members));
    return to;
}

static const struct member call_result_members[] = {
    FIELD(call_result_record, call_id, ALWAYS), FIELD(call_result_record, tool, ALWAYS),
    FIELD(call_result_record, parent, IF_SET),  FIELD(call_result_record, status, ALWAYS),
    PAYLOAD(call_result_record, output),
};

struct record record_write_call_result(struct arena *arena, const struct call_result_record *from)
{
    return members_write(arena, RECORD_CALL_RESULT, from, MEMBERS(call_result_members));
}

struct call_result_record record_read_call_result(struct arena *arena, const struct record *record)
{
    struct call_result_record to;
    members_read(arena, record, &to, MEMBERS(call_result_members));
    return to;
}

static const struct member call_progress_members[] = {
    FIELD(call_progress_record, call_id, ALWAYS),
    FIELD(call_progress_record, tool, ALWAYS),
    FIELD(call_progress_record, parent, IF_SET),
    PAYLOAD(call_progress_record, data),
};

struct record record_write_call_progress(struct arena *arena,
                                         const struct call_progress_record *from)
{
    return members_write(arena, RECORD_CALL_PROGRESS, from, MEMBERS(call_progress_members));
}

struct call_progress_record record_read_call_progress(struct arena *arena,
                                                      const struct record *record)
{
    struct call_progress_record to;
    members_read(arena, record, &to, MEMBERS(call_progress_members));
    return to;
}

static const struct member call_suspended_members[] = {
    FIELD(call_suspended_record, call_id, ALWAYS), FIELD(call_suspended_record, tool, ALWAYS),
    FIELD(call_suspended_record, parent, IF_SET),  FIELD(call_suspended_record, deadline, IF_SET),
    PAYLOAD(call_suspended_record, input),
};

struct record record_write_call_suspended(struct arena *arena,
                                          const struct call_suspended_record *from)
{
    return members_write(arena, RECORD_CALL_SUSPENDED, from, MEMBERS(call_suspended_members));
}

struct call_suspended_record record_read_call_suspended(struct arena *arena,
                                                        const struct record *record)
{
    struct call_suspended_record to;
    members_read(arena, record, &to, MEMBERS(call_suspended_members));
    return to;
}

static const struct member call_answered_members[] = {
    FIELD(call_answered_record, call_id, ALWAYS),
    NOTE(call_answered_record, failed, IF_SET),
    PAYLOAD(call_answered_record, output),
};

struct record record_write_call_answered(struct arena *arena,
                                         const struct call_answered_record *from)
{
    return members_write(arena, RECORD_CALL_ANSWERED, from, MEMBERS(call_answered_members));
}

struct call_answered_record record_read_call_answered(struct arena *arena,
                                                      const struct record *record)
{
    struct call_answered_record to;
    members_read(arena, record, &to, MEMBERS(call_answered_members));
    return to;
}
