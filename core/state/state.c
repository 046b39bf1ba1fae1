#include "state/state.h"

#include "state/agents.h"
#include "state/cells.h"
#include "state/open_calls.h"

static const char *const wait_reasons[] = {"", "retry", "approval", "hand", "handover"};

const char *wait_reason_name(enum wait_reason reason)
{
    return wait_reasons[reason];
}

struct turn *state_find_turn(const struct state *state, struct slice request_id,
                             struct slice session)
{
    for (struct turn *turn = state->turns; turn != NULL; turn = turn->next) {
        bool same_session =
            turn->agent != NULL ? slice_equals(turn->session, session) : !session_is_agent(session);
        if (same_session && slice_equals(turn->request_id, request_id)) return turn;
    }
    return NULL;
}

struct turn *state_running_turn(const struct state *state)
{
    struct turn *turn = state->turns;
    while (turn != NULL && (turn->agent != NULL || turn->running_at == 0)) turn = turn->next;
    return turn;
}

struct turn *state_next_turn(const struct state *state)
{
    struct turn *running = state_running_turn(state);
    return running != NULL ? running : state->turns;
}

bool state_is_cancelled(const struct state *state, const struct turn *turn)
{
    for (const struct agent *agent = turn->agent; agent != NULL;
         agent = agents_find(state, agent->parent)) {
        if (agent->turn != NULL && agent->turn->cancel_requested) return true;
    }
    return turn->root->cancel_requested;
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
    for (struct turn **later = &ended->next; *later != NULL;) {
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
    state->opened_at = 0;
}

static struct turn *add_turn(struct state *state, const struct record *record)
{
    struct arena arena = {.heap = state->scratch->heap};
    struct turn *turn = ARENA_NEW(&arena, struct turn);
    turn->arena = arena;
    turn->root = turn;
    turn->request_id = arena_keep(&turn->arena, record->request_id);
    turn->queued_fields = arena_keep(&turn->arena, record->fields);
    turn->prompt = arena_keep(&turn->arena, record->payload);
    turn->first_seq = record->seq;
    yyjson_val *notes = json_parse(state->scratch, record->notes);
    turn->imported = json_get_true(notes, "imported");
    turn->owner = arena_keep(&turn->arena, json_get_string(notes, "owner"));
    yyjson_val *settings = json_get(notes, "settings");
    if (settings != NULL) turn->settings = JOIN(&turn->arena, settings);

    struct turn **link = &state->turns;
    while (*link != NULL) link = &(*link)->next;
    *link = turn;
    return turn;
}

static void add_agent_turn(struct state *state, const struct record *record)
{
    struct turn *root = state_find_turn(state, record->request_id, NO_SLICE);
    if (root == NULL || !session_is_agent(record->session)) return;
    struct agent *agent = agents_add(state, record->session, record->notes);
    if (agent->turn != NULL) return;

    struct turn *turn = add_turn(state, record);
    turn->root = root;
    turn->agent = agent;
    turn->session = arena_keep(&turn->arena, record->session);
    agent->turn = turn;
    root->spawned += json_get_true(json_parse(state->scratch, record->fields), "spawned");
}

static void apply_to_steers(struct turn *turn, const struct record *record, yyjson_val *fields)
{
    struct slice id = json_get_string(fields, "id");
    struct steer **link = &turn->steers;
    while (*link != NULL && !slice_equals((*link)->id, id)) link = &(*link)->next;

    if (record->kind == RECORD_STEER_QUEUED && *link == NULL) {
        *link = ARENA_NEW(&turn->arena, struct steer);
        (*link)->id = arena_keep(&turn->arena, id);
        (*link)->prompt = arena_keep(&turn->arena, record->payload);
    } else if (record->kind != RECORD_STEER_QUEUED && *link != NULL) {
        *link = (*link)->next;
        turn->inputs += record->kind == RECORD_STEER_TAKEN;
    }
}

static void apply_running(struct turn *turn, const struct record *record, yyjson_val *notes)
{
    if (turn->running_at == 0) {
        turn->session = arena_keep(&turn->arena, record->session);
        turn->inputs = 1;
    }
    turn->running_at = record->position;
    turn->worker = arena_keep(&turn->arena, json_get_string(notes, "worker"));
    turn->recoveries += json_get_true(notes, "recovered");
    turn->parked = (struct turn_wait){0};
}

static void apply_parked(struct turn *turn, yyjson_val *notes)
{
    for (size_t i = 0; i < COUNT_OF(wait_reasons); i++) {
        if (slice_is(json_get_string(notes, "reason"), wait_reasons[i])) {
            turn->parked = (struct turn_wait){(enum wait_reason)i, json_get_number(notes, "until")};
        }
    }
    turn->woken = false;
    turn->worker = NO_SLICE;
}

/* A new driver takes over whatever turn the one before it had. */
static void apply_open(struct state *state, const struct record *record)
{
    state->opened_at = record->position;
    struct turn *turn = state_running_turn(state);
    if (turn == NULL || turn->worker.len == 0) return;
    turn->worker = arena_keep(&turn->arena,
                              json_get_string(json_parse(state->scratch, record->notes), "worker"));
}

static void apply_usage(struct turn *turn, yyjson_val *fields, yyjson_val *notes)
{
    struct usage usage = usage_read(json_get(fields, "usage"));
    usage_add(&turn->usage, &usage);
    if (turn->root != turn) usage_add(&turn->root->usage, &usage);

    /* What the request ended in. Nothing, if it failed. */
    struct slice ending = json_get_string(notes, "ending");
    if (ending.len == 0) return;
    turn->attempt = json_get_number(fields, "attempt");
    turn->streaming = false;
    turn->steps++;
    turn->failures = turn->excused = turn->outage_began = turn->retry_at = 0;
    turn->root->recoveries = 0;
    turn->retry = NO_SLICE;
    if (slice_is(ending, "summary")) return;
    turn->answered = true;
    turn->inputs = 0;
    turn->concluded = slice_is(ending, "final");
    turn->was_cut = slice_is(ending, "cut");
    turn->cut_replies = turn->was_cut ? turn->cut_replies + 1 : 0;
    turn->pauses = slice_is(ending, "paused") ? turn->pauses + 1 : 0;
}

static void apply_to_turn(struct state *state, struct turn *turn, const struct record *record)
{
    yyjson_val *fields = json_parse(state->scratch, record->fields);
    yyjson_val *notes = json_parse(state->scratch, record->notes);

    switch (record->kind) {
    case RECORD_RUNNING:
    case RECORD_AGENT_RUNNING:
        apply_running(turn, record, notes);
        break;
    case RECORD_CLAIMED:
        turn->claimed = true;
        turn->owner = arena_keep(&turn->arena, json_get_string(notes, "owner"));
        break;
    case RECORD_PARKED:
        apply_parked(turn, notes);
        break;
    case RECORD_FAILING:
        if (turn->failure_kind.len > 0) break; /* The first cause stands. */
        turn->failure_kind = arena_keep(&turn->arena, json_get_string(notes, "kind"));
        turn->failure = arena_keep(&turn->arena, json_get_string(notes, "error"));
        break;
    case RECORD_CANCEL_REQUESTED:
        turn->cancel_requested = turn->root->woken = true;
        break;
    case RECORD_TEXT_DELTA:
    case RECORD_REASONING_DELTA:
    case RECORD_RETRACTED:
        turn->attempt = json_get_number(fields, "attempt");
        turn->streaming = record->kind != RECORD_RETRACTED;
        break;
    case RECORD_RETRYING:
        turn->attempt = json_get_number(notes, "attempt");
        turn->failures = json_get_number(fields, "attempts");
        turn->retry_at = json_get_number(fields, "retry_at");
        turn->retry_from = record->time;
        turn->retry = arena_keep(&turn->arena, record->fields);
        turn->excused = MIN_OF(json_get_number(notes, "excused"), turn->failures);
        turn->outage_began = json_get_number(notes, "began");
        turn->root->recoveries = 0; /* A long wait may see any number of restarts. */
        break;
    case RECORD_USAGE:
        apply_usage(turn, fields, notes);
        break;
    case RECORD_CALL:
    case RECORD_CALL_STARTED:
    case RECORD_CALL_HELD:
    case RECORD_APPROVAL_REQUESTED:
    case RECORD_APPROVAL_RESOLVED:
    case RECORD_CALL_RESULT:
        open_calls_apply(turn, record, fields, notes);
        break;
    case RECORD_CELL_STARTED:
    case RECORD_CELL_WOKE:
    case RECORD_CELL_YIELDED:
    case RECORD_CELL_PINNED:
    case RECORD_CELL_ENDED:
        cells_apply(turn, record, notes);
        break;
    case RECORD_STEER_QUEUED:
    case RECORD_STEER_TAKEN:
    case RECORD_STEER_WITHDRAWN:
        apply_to_steers(turn, record, fields);
        break;
    default:
        break;
    }
}

void state_apply(struct state *state, const struct record *record)
{
    struct turn *turn = state_find_turn(state, record->request_id, record->session);

    switch (record->kind) {
    case RECORD_OPEN:
        apply_open(state, record);
        break;
    case RECORD_QUEUED:
        if (turn == NULL) add_turn(state, record);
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
        agents_note_result(state, turn, record);
        end_turn(state, turn);
        break;
    case RECORD_USER_MESSAGE:
        if (turn != NULL) turn->concluded = turn->was_cut = turn->repeats.is_news = false;
        break;
    case RECORD_REPLY_MESSAGE:
    case RECORD_RESULT_MESSAGE:
    case RECORD_TEXT:
        break; /* The common records that change nothing here are not parsed. */
    default:
        if (turn != NULL) apply_to_turn(state, turn, record); /* F2 */
        break;
    }
}
