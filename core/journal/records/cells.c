#include "journal/records/cells.h"

#include "journal/records/members.h"

static const struct member cell_started_members[] = {
    NOTE(cell_started_record, cell, ALWAYS), NOTE(cell_started_record, language, ALWAYS),
    NOTE(cell_started_record, seed, ALWAYS), NOTE(cell_started_record, entropy, ALWAYS),
    NOTE(cell_started_record, hand, ALWAYS), NOTE(cell_started_record, remote, ALWAYS),
};

struct record record_write_cell_started(struct arena *arena, const struct cell_started_record *from)
{
    return members_write(arena, RECORD_CELL_STARTED, from, MEMBERS(cell_started_members));
}

struct cell_started_record record_read_cell_started(struct arena *arena,
                                                    const struct record *record)
{
    struct cell_started_record to;
    members_read(arena, record, &to, MEMBERS(cell_started_members));
    return to;
}

static const struct member cell_woke_members[] = {
    NOTE(cell_woke_record, cell, ALWAYS),
    NOTE(cell_woke_record, now, ALWAYS),
};

struct record record_write_cell_woke(struct arena *arena, const struct cell_woke_record *from)
{
    return members_write(arena, RECORD_CELL_WOKE, from, MEMBERS(cell_woke_members));
}

struct cell_woke_record record_read_cell_woke(struct arena *arena, const struct record *record)
{
    struct cell_woke_record to;
    members_read(arena, record, &to, MEMBERS(cell_woke_members));
    return to;
}

static const struct member cell_yielded_members[] = {
    NOTE(cell_yielded_record, cell, ALWAYS),
    NOTE(cell_yielded_record, steps, ALWAYS),
};

struct record record_write_cell_yielded(struct arena *arena, const struct cell_yielded_record *from)
{
    return members_write(arena, RECORD_CELL_YIELDED, from, MEMBERS(cell_yielded_members));
}

struct cell_yielded_record record_read_cell_yielded(struct arena *arena,
                                                    const struct record *record)
{
    struct cell_yielded_record to;
    members_read(arena, record, &to, MEMBERS(cell_yielded_members));
    return to;
}

static const struct member cell_members[] = {
    NOTE(cell_record, cell, ALWAYS),
    PAYLOAD(cell_record, values),
};

struct record record_write_cell(struct arena *arena, enum record_kind kind,
                                const struct cell_record *from)
{
    return members_write(arena, kind, from, MEMBERS(cell_members));
}

struct cell_record record_read_cell(struct arena *arena, const struct record *record)
{
    struct cell_record to;
    members_read(arena, record, &to, MEMBERS(cell_members));
    return to;
}
