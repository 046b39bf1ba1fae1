/* cells.h: the records of a cell, which name it by the `call_id` of its `exec`. members.h has the
 * rules. state/values.c writes and reads `cell.stored`. */
#ifndef CAIRN_JOURNAL_RECORDS_CELLS_H
#define CAIRN_JOURNAL_RECORDS_CELLS_H

#include "journal/record.h"

/* `cell.started` */
struct cell_started_record {
    struct slice cell;
    uint64_t language; /* 0 from release 0.1.0, whose language was 1. */
    uint64_t seed;
    struct slice entropy;
    struct slice hand;
    bool remote; /* It runs on the executor. */
};
struct record record_write_cell_started(struct arena *arena,
                                        const struct cell_started_record *from);
struct cell_started_record record_read_cell_started(struct arena *arena,
                                                    const struct record *record);

/* `cell.woke` */
struct cell_woke_record {
    struct slice cell;
    uint64_t now;
};
struct record record_write_cell_woke(struct arena *arena, const struct cell_woke_record *from);
struct cell_woke_record record_read_cell_woke(struct arena *arena, const struct record *record);

/* `cell.yielded` */
struct cell_yielded_record {
    struct slice cell;
    uint64_t steps;
};
struct record record_write_cell_yielded(struct arena *arena,
                                        const struct cell_yielded_record *from);
struct cell_yielded_record record_read_cell_yielded(struct arena *arena,
                                                    const struct record *record);

/* `cell.pinned` and `cell.ended`. The reader also finds `cell` in any record above. */
struct cell_record {
    struct slice cell;
    struct slice values; /* JSON. Only in the first. */
};
struct record record_write_cell(struct arena *arena, enum record_kind kind,
                                const struct cell_record *from);
struct cell_record record_read_cell(struct arena *arena, const struct record *record);

#endif
