#include "journal/records/conversations.h"

#include "journal/records/members.h"

static const struct member open_members[] = {
    NOTE(open_record, by, ALWAYS),
    NOTE(open_record, worker, IF_SET),
};

struct record record_write_open(struct arena *arena, const struct open_record *from)
{
    return members_write(arena, RECORD_OPEN, from, MEMBERS(open_members));
}

struct open_record record_read_open(struct arena *arena, const struct record *record)
{
    struct open_record to;
    members_read(arena, record, &to, MEMBERS(open_members));
    return to;
}

#define ORIGIN_NOTES(type)                                     \
    MEMBER(IN_NOTES, "parent", type, origin.parent, IF_SET),   \
        MEMBER(IN_NOTES, "depth", type, origin.depth, IF_SET), \
        MEMBER(IN_NOTES, "task", type, origin.task, IF_SET)

static const struct member session_members[] = {
    FIELD(session_record, session_id, ALWAYS),
    ORIGIN_NOTES(session_record),
};

struct record record_write_session(struct arena *arena, const struct session_record *from)
{
    return members_write(arena, RECORD_SESSION, from, MEMBERS(session_members));
}

struct session_record record_read_session(struct arena *arena, const struct record *record)
{
    struct session_record to;
    members_read(arena, record, &to, MEMBERS(session_members));
    return to;
}

static const struct member agent_queued_members[] = {
    FIELD(agent_queued_record, call_id, ALWAYS),
    FIELD(agent_queued_record, spawned, IF_SET),
    FIELD(agent_queued_record, parent_agent, IF_SET),
    ORIGIN_NOTES(agent_queued_record),
    PAYLOAD(agent_queued_record, prompt),
};

struct record record_write_agent_queued(struct arena *arena, const struct agent_queued_record *from)
{
    return members_write(arena, RECORD_AGENT_QUEUED, from, MEMBERS(agent_queued_members));
}

struct agent_queued_record record_read_agent_queued(struct arena *arena,
                                                    const struct record *record)
{
    struct agent_queued_record to;
    members_read(arena, record, &to, MEMBERS(agent_queued_members));
    return to;
}

static const struct member rewritten_members[] = {
    FIELD(rewritten_record, reason, ALWAYS),
    FIELD(rewritten_record, detail, ALWAYS),
    NOTE(rewritten_record, keeps, IF_SET),
    NOTE(rewritten_record, bound, IF_SET),
};

struct record record_write_rewritten(struct arena *arena, const struct rewritten_record *from)
{
    return members_write(arena, RECORD_REWRITTEN, from, MEMBERS(rewritten_members));
}
