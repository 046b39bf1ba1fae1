/* cells.h: the part of the fold that keeps what a cell needs in order to run again.
 *
 * A cell is a function of its start and its inputs. The inputs are the results of its calls and the
 * times at which its timers woke it, in the order of the log. */
#ifndef CAIRN_STATE_CELLS_H
#define CAIRN_STATE_CELLS_H

#include "state/state.h"

struct cell_input {
    uint64_t now;
    uint64_t call; /* Its number in the cell, or 0 if the input only moves the clock. */
    struct slice status;
    struct slice value;
};

/* A cell whose end the model has not been told. It lasts no longer than its turn. */
struct cell {
    struct cell *next;
    struct arena arena;
    struct slice id;    /* The `call_id` of its `exec`. */
    struct slice input; /* Of that call. */
    uint64_t number;    /* What the model calls it: from 1 in each turn. */
    /* The version of the language that it began under, and keeps. Release 0.1.0 had 1. */
    uint64_t language;
    uint64_t seed;
    struct slice entropy; /* For `crypto`. Empty in language 1. */
    uint64_t time;
    /* The conversation's stored values as it found them. Empty for as long as they have not
     * changed. */
    struct slice pinned;

    struct buffer inputs;    /* Of struct cell_input. */
    struct buffer call_sums; /* Of uint64_t: cell_call_sum of each call it has made. */
    size_t input_count;
    size_t call_count;
    size_t open_calls;
    uint64_t wakings;
    uint64_t input_bytes;
    uint64_t shown_steps; /* The model has seen the output of so many. */
};

struct cell *turn_find_cell(const struct turn *turn, struct slice id);

/* Whether a call of this tool in the turn's tree has been meant for its hand. */
bool turn_used_on_hand(const struct turn *turn, struct slice tool);

static inline const struct cell_input *cell_input_at(const struct cell *cell, size_t index)
{
    return (const struct cell_input *)(const void *)cell->inputs.ptr + index;
}

static inline uint64_t cell_call_sum_at(const struct cell *cell, size_t index)
{
    return ((const uint64_t *)(const void *)cell->call_sums.ptr)[index];
}

static inline uint64_t cell_call_sum(struct slice tool, struct slice input)
{
    return (slice_hash(tool) * 31) + slice_hash(input);
}

/* Takes a `cell.*` record. */
void cells_apply(struct state *state, struct turn *turn, const struct record *record);

/* These two do nothing unless a cell made the call. */
void cells_note_call(struct turn *turn, struct call *call);
void cells_note_result(struct turn *turn, const struct call *call, uint64_t time,
                       const struct call_result_record *result);

void cells_clear(struct turn *turn);

#endif
