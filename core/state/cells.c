#include "state/cells.h"

#include "journal/records/cells.h"
#include "state/invariants.h"

struct hand_tool {
    struct hand_tool *next;
    struct slice name;
};

bool turn_used_on_hand(const struct turn *turn, struct slice tool)
{
    const struct hand_tool *used = turn->root->placement.tools;
    while (used != NULL && !slice_equals(used->name, tool)) used = used->next;
    return used != NULL;
}

struct cell *turn_find_cell(const struct turn *turn, struct slice id)
{
    struct cell *cell = turn->cells;
    while (cell != NULL && !slice_equals(cell->id, id)) cell = cell->next;
    return cell;
}

static void add_cell(struct arena *scratch, struct turn *turn, const struct record *record)
{
    struct cell_started_record started = record_read_cell_started(scratch, record);
    const struct call *exec = turn_find_call(turn, started.cell);
    if (exec == NULL || turn_find_cell(turn, started.cell) != NULL) return;

    struct arena arena = {.heap = turn->arena.heap};
    struct cell *cell = ARENA_NEW(&arena, struct cell);
    cell->arena = arena;
    cell->id = arena_keep(&cell->arena, exec->id);
    cell->input = arena_keep(&cell->arena, exec->input);
    cell->number = ++turn->cells_begun;
    cell->language = MAX_OF(started.language, 1);
    cell->seed = started.seed;
    cell->entropy = arena_keep(&cell->arena, started.entropy);
    cell->time = record->time;
    cell->inputs = cell->call_sums = buffer_on_heap(arena.heap);
    cell->next = turn->cells;
    turn->cells = cell;

    struct turn *root = turn->root;
    if (root->placement.is_settled) return;
    root->placement.is_settled = true;
    root->placement.hand = arena_keep(&root->arena, started.hand);
    root->placement.on_executor = started.remote;
}

static void remove_cell(struct turn *turn, struct cell *cell)
{
    struct cell **link = &turn->cells;
    while (*link != cell) link = &(*link)->next;
    *link = cell->next;
    buffer_free(&cell->inputs);
    buffer_free(&cell->call_sums);
    struct arena arena = cell->arena;
    arena_free(&arena);
}

static void add_input(struct cell *cell, struct cell_input input)
{
    buffer_put_bytes(&cell->inputs, (const char *)&input, sizeof input);
    cell->input_count++;
    cell->input_bytes += input.value.len;
}

void cells_apply(struct state *state, struct turn *turn, const struct record *record)
{
    struct arena *scratch = state->scratch;
    if (record->kind == RECORD_CELL_STARTED) {
        add_cell(scratch, turn, record);
        return;
    }
    struct cell_record about = record_read_cell(scratch, record);
    struct cell *cell = turn_find_cell(turn, about.cell);
    if (cell == NULL) return;
    invariants_check_cell(state, cell, record->kind);
    if (record->kind == RECORD_CELL_WOKE) {
        cell->wakings++;
        add_input(cell, (struct cell_input){.now = record_read_cell_woke(scratch, record).now});
    } else if (record->kind == RECORD_CELL_YIELDED) {
        cell->shown_steps = record_read_cell_yielded(scratch, record).steps;
    } else if (record->kind == RECORD_CELL_PINNED) {
        cell->pinned = arena_keep(&cell->arena, about.values);
    } else {
        remove_cell(turn, cell);
    }
}

void cells_note_call(struct turn *turn, struct call *call)
{
    struct cell *cell = turn_find_cell(turn, call->parent);
    if (cell == NULL) return;
    uint64_t sum = cell_call_sum(call->tool, call->input);
    buffer_put_bytes(&cell->call_sums, (const char *)&sum, sizeof sum);
    call->number = ++cell->call_count;
    cell->open_calls++;
    if (!call->for_hand || turn_used_on_hand(turn, call->tool)) return;

    struct turn *root = turn->root;
    struct hand_tool *used = ARENA_NEW(&root->arena, struct hand_tool);
    *used = (struct hand_tool){root->placement.tools, arena_keep(&root->arena, call->tool)};
    root->placement.tools = used;
}

void cells_note_result(struct turn *turn, const struct call *call, uint64_t time,
                       const struct call_result_record *result)
{
    struct cell *cell = turn_find_cell(turn, call->parent);
    if (cell == NULL || call->number == 0) return;
    cell->open_calls--;
    add_input(cell,
              (struct cell_input){time, call->number, arena_keep(&cell->arena, result->status),
                                  arena_keep(&cell->arena, result->output)});
}

void cells_clear(struct turn *turn)
{
    while (turn->cells != NULL) remove_cell(turn, turn->cells);
}
