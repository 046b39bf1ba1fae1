#include "state/state.h"

#include "state/agents.h"
#include "state/attempts.h"
#include "state/cells.h"
#include "state/invariants.h"
#include "state/open_calls.h"

struct turn *state_find_turn(const struct state *state, struct slice request_id,
                             struct slice conversation)
{
    for (struct turn *turn = state->turns; turn != NULL; turn = turn->next) {
        bool is_same = turn->agent != NULL ? slice_equals(turn->conversation, conversation)
                                           : !session_is_agent(conversation);
        if (is_same && slice_equals(turn->request_id, request_id)) return turn;
    }
    return NULL;
}

struct turn *state_running_turn(const struct state *state)
{
    return state->running;
}

struct turn *state_first_in_queue(const struct state *state)
{
    struct turn *turn = state->turns;
    while (turn != NULL && turn->at != 0) turn = turn->next;
    return turn;
}

struct turn *state_next_turn(const struct state *state)
{
    return state->running != NULL ? state->running : state_first_in_queue(state);
}

struct turn *state_next_later_turn(const struct state *state)
{
    struct turn *soonest = NULL;
    for (struct turn *turn = state->turns; turn != NULL; turn = turn->next) {
        if (turn->at != 0 && (soonest == NULL || turn->at < soonest->at)) soonest = turn;
    }
    return soonest;
}

struct slice turn_describe(struct arena *arena, const struct turn *turn)
{
    struct slice context = turn->root->context;
    return JOIN(arena, ",\"request_id\":\"", turn->request_id,
                context.len > 0 ? "\",\"context\":" : "\"", context);
}

bool state_is_cancelled(const struct state *state, const struct turn *turn)
{
    for (const struct agent *agent = turn->agent; agent != NULL;
         agent = agents_find(state, agent->origin.parent)) {
        if (agent->turn != NULL && agent->turn->cancel_requested) return true;
    }
    return turn->root->cancel_requested;
}

bool state_is_ending(const struct state *state, const struct turn *turn)
{
    return state_is_cancelled(state, turn) ||
           turn->failing.kind.len + turn->root->failing.kind.len > 0;
}

static void remove_turn(struct turn **link)
{
    struct turn *turn = *link;
    *link = turn->next;
    if (turn->agent != NULL) turn->agent->turn = NULL;
    open_calls_clear(turn);
    cells_clear(turn);
    struct arena arena = turn->arena;
    arena_free(&arena);
}

/* A subagent's turn comes after its root's, and ends no later. */
static void end_turn(struct state *state, struct turn *ended)
{
    struct turn **link = &state->turns;
    while (*link != ended) link = &(*link)->next;
    if (state->running == ended) state->running = NULL;
    if (ended->agent != NULL) ended->root->open_agent_turns--;
    for (struct turn **later = &ended->next; ended->open_agent_turns > 0 && *later != NULL;) {
        if ((*later)->root == ended) {
            remove_turn(later);
        } else {
            later = &(*later)->next;
        }
    }
    remove_turn(link);
}

void state_clear(struct state *state)
{
    while (state->turns != NULL) remove_turn(&state->turns);
    agents_clear(state);
    *state = (struct state){.scratch = state->scratch};
}

static void append_turn(struct state *state, struct turn *turn)
{
    struct turn **link = &state->turns;
    while (*link != NULL) link = &(*link)->next;
    *link = turn;
    turn->next = NULL;
}

static void join_queue(struct state *state, struct turn *turn)
{
    if (turn->at == 0) return;
    struct turn **link = &state->turns;
    while (*link != turn) link = &(*link)->next;
    *link = turn->next;
    append_turn(state, turn);
    turn->at = 0;
}

static struct turn *add_turn(struct state *state, const struct record *record, struct slice prompt)
{
    struct arena arena = {.heap = state->scratch->heap};
    struct turn *turn = ARENA_NEW(&arena, struct turn);
    turn->arena = arena;
    turn->root = turn;
    turn->request_id = arena_keep(&turn->arena, record->request_id);

    turn->prompt = arena_keep(&turn->arena, prompt);
    turn->first_seq = record->seq;
    turn->span_began = record->time;
    append_turn(state, turn);
    return turn;
}

static void add_root_turn(struct state *state, const struct record *record)
{
    struct queued_record queued = record_read_queued(state->scratch, record);
    struct turn *turn = add_turn(state, record, queued.prompt);
    turn->metadata = arena_keep(&turn->arena, queued.metadata);
    turn->named_hand = arena_keep(&turn->arena, queued.hand);
    turn->owner = arena_keep(&turn->arena, queued.owner);
    turn->settings = arena_keep(&turn->arena, queued.settings);
    turn->context = arena_keep(&turn->arena, queued.context);
    turn->output = arena_keep(&turn->arena, queued.output);
    turn->traceparent = arena_keep(&turn->arena, queued.traceparent);
    turn->at = queued.at;
    turn->was_begun = queued.was_begun;
    turn->carries_on = queued.carries_on;
    turn->lacks_context = queued.had_context && queued.context.len == 0;
    turn->imported = queued.imported;
}

static void add_agent_turn(struct state *state, const struct record *record)
{
    struct turn *root = state_find_turn(state, record->request_id, NO_SLICE);
    if (root == NULL || !session_is_agent(record->session)) return;
    struct agent_queued_record queued = record_read_agent_queued(state->scratch, record);
    struct agent *agent = agents_add(state, record->session, queued.origin);
    invariants_check_agent(state, agent);
    if (agent->turn != NULL) return;

    struct turn *turn = add_turn(state, record, queued.prompt);
    turn->root = root;
    turn->agent = agent;
    turn->conversation = arena_keep(&turn->arena, record->session);
    agent->turn = turn;
    root->spawned += queued.spawned;
    root->open_agent_turns++;
    invariants_check_turn(state, turn, record->kind);
}

static void apply_to_steers(struct arena *scratch, struct turn *turn, const struct record *record)
{
    struct steer_record steer = record_read_steer(scratch, record);
    struct steer **link = &turn->steers;
    while (*link != NULL && !slice_equals((*link)->id, steer.id)) link = &(*link)->next;

    if (record->kind == RECORD_STEER_QUEUED && *link == NULL) {
        *link = ARENA_NEW(&turn->arena, struct steer);
        (*link)->id = arena_keep(&turn->arena, steer.id);
        (*link)->prompt = arena_keep(&turn->arena, steer.prompt);
    } else if (record->kind != RECORD_STEER_QUEUED && *link != NULL) {
        *link = (*link)->next;
        turn->replies.inputs += record->kind == RECORD_STEER_TAKEN;
    }
}

static void apply_running(struct state *state, struct turn *turn, const struct record *record)
{
    struct running_record running = record_read_running(state->scratch, record);
    if (state->running == NULL && turn->agent == NULL) state->running = turn;
    if (turn->running_at == 0) {
        turn->conversation = arena_keep(&turn->arena, record->session);
        turn->replies.inputs = 1;
    }
    turn->running_at = record->position;
    turn->at = 0; /* Only an edited log starts a turn early. */
    turn->worker = arena_keep(&turn->arena, running.worker);
    turn->recoveries += running.recovered;
    turn->parked = (struct turn_wait){0};
}

static void apply_instructed(struct arena *scratch, struct turn *turn, const struct record *record)
{
    struct instructed_record instructed = record_read_instructed(scratch, record);
    turn->is_instructed = instructed.given;
    turn->instructions = arena_keep(&turn->arena, instructed.instructions);
}

static void apply_parked(struct arena *scratch, struct turn *turn, const struct record *record)
{
    turn->parked = record_read_parked(scratch, record);
    turn->woken = false;
    turn->worker = NO_SLICE;
}

/* A new driver takes over whatever turn the one before it had. */
static void apply_open(struct state *state, const struct record *record)
{
    state->opened_at = record->position;
    struct turn *turn = state_running_turn(state);
    if (turn == NULL || turn->parked.reason != WAIT_NONE) return;
    turn->worker = arena_keep(&turn->arena, record_read_open(state->scratch, record).worker);
}

static void apply_failing(struct arena *scratch, struct turn *turn, const struct record *record)
{
    if (turn->failing.kind.len > 0) return; /* The first cause stands. */
    struct failing_record failing = record_read_failing(scratch, record);
    turn->failing.kind = arena_keep(&turn->arena, failing.kind);
    turn->failing.error = arena_keep(&turn->arena, failing.error);
}

static void apply_to_turn(struct state *state, struct turn *turn, const struct record *record)
{
    struct arena *scratch = state->scratch;
    switch (record->kind) {
    case RECORD_RUNNING:
    case RECORD_AGENT_RUNNING:
        apply_running(state, turn, record);
        break;
    case RECORD_DUE:
        join_queue(state, turn);
        break;
    case RECORD_INSTRUCTED:
        apply_instructed(scratch, turn, record);
        break;
    case RECORD_TRACED:
        turn->span = arena_keep(&turn->arena, record_read_traced(scratch, record).span);
        turn->span_began = record->time;
        break;
    case RECORD_TEXT:
        if (turn->output.len > 0) turn->last_text = arena_keep(&turn->arena, record->payload);
        break;
    case RECORD_OUTPUT_REJECTED:
        turn->repairs++;
        break;
    case RECORD_CLAIMED:
        turn->claimed = true;
        turn->owner = arena_keep(&turn->arena, record_read_claimed(scratch, record).owner);
        break;
    case RECORD_PARKED:
        apply_parked(scratch, turn, record);
        break;
    case RECORD_FAILING:
        apply_failing(scratch, turn, record);
        break;
    case RECORD_CANCEL_REQUESTED:
        turn->cancel_requested = turn->root->woken = true;
        break;
    case RECORD_TEXT_DELTA:
    case RECORD_REASONING_DELTA:
    case RECORD_RETRACTED:
    case RECORD_RETRYING:
    case RECORD_SWITCHED:
    case RECORD_USAGE:
        attempts_apply(scratch, turn, record);
        break;
    case RECORD_USER_MESSAGE:
        turn->replies.concluded = turn->replies.was_cut = turn->repeats.is_news = false;
        turn->edits = NO_SLICE;
        break;

    case RECORD_CALL:
    case RECORD_CALL_STARTED:
    case RECORD_CALL_HELD:
    case RECORD_CALL_SUSPENDED:
    case RECORD_CALL_ANSWERED:
    case RECORD_APPROVAL_REQUESTED:
    case RECORD_APPROVAL_RESOLVED:
    case RECORD_CALL_RESULT:
        open_calls_apply(state, turn, record);
        break;
    case RECORD_CELL_STARTED:
    case RECORD_CELL_WOKE:
    case RECORD_CELL_YIELDED:
    case RECORD_CELL_PINNED:
    case RECORD_CELL_ENDED:
        cells_apply(state, turn, record);
        break;
    case RECORD_STEER_QUEUED:
    case RECORD_STEER_TAKEN:
    case RECORD_STEER_WITHDRAWN:
        apply_to_steers(scratch, turn, record);
        break;
    default:
        break;
    }
    invariants_check_turn(state, turn, record->kind);
}

void state_apply(struct state *state, const struct record *record)
{
    struct turn *turn = state_find_turn(state, record->request_id, record->session);
    if (turn != NULL && turn->root->parked.reason == WAIT_NONE && record->kind != RECORD_CLAIMED)
        turn->root->active_at = record->time;

    switch (record->kind) {
    case RECORD_OPEN:
        apply_open(state, record);
        break;
    case RECORD_QUEUED:
        if (turn == NULL) add_root_turn(state, record);
        break;
    case RECORD_AGENT_QUEUED:
        add_agent_turn(state, record);
        break;
    case RECORD_AGENT_REPORTED:
    case RECORD_AGENT_CLOSED:
        agents_apply(state, record);
        break;
    case RECORD_RESULT:
    case RECORD_AGENT_RESULT:
        if (turn == NULL) break;
        invariants_check_ending(state, turn, record->kind);
        agents_note_result(state, turn, record);
        end_turn(state, turn);
        break;

    default:
        if (turn != NULL) apply_to_turn(state, turn, record); /* F2 */
        break;
    }
}
