#include "state/agents.h"

struct agent *agents_find(const struct state *state, struct slice key)
{
    struct agent *agent = session_is_agent(key) ? state->agents : NULL;
    while (agent != NULL && !slice_equals(agent->key, key)) agent = agent->next;
    return agent;
}

/* A key is a letter and the seq at which its conversation began. */
static bool is_older(struct slice a, struct slice b)
{
    return a.len != b.len ? a.len < b.len : memcmp(a.ptr, b.ptr, a.len) < 0;
}

struct agent *agents_add(struct state *state, struct slice key, struct agent_origin origin)
{
    struct agent *agent = agents_find(state, key);
    if (agent != NULL) return agent;

    struct arena arena = {.heap = state->scratch->heap};
    agent = ARENA_NEW(&arena, struct agent);
    agent->arena = arena;
    agent->key = arena_keep(&agent->arena, key);

    /* Only a forged import breaks this, and walks up the tree rely on it to end. */
    if (!session_is_agent(origin.parent) || is_older(origin.parent, key)) {
        agent->origin.parent = arena_keep(&agent->arena, origin.parent);
    }
    agent->origin.task = arena_keep(&agent->arena, origin.task);
    agent->origin.depth = origin.depth;
    agent->report = buffer_on_heap(arena.heap);

    struct agent **link = &state->agents;
    while (*link != NULL && is_older((*link)->key, key)) link = &(*link)->next;
    agent->next = *link;
    *link = agent;
    return agent;
}

static void remove_agent(struct state *state, struct agent *agent)
{
    struct agent **link = &state->agents;
    while (*link != agent) link = &(*link)->next;
    *link = agent->next;
    buffer_free(&agent->report);
    struct arena arena = agent->arena;
    arena_free(&arena);
}

void agents_apply(struct state *state, const struct record *record)
{
    struct agent *agent = agents_find(state, record->session);
    if (agent == NULL) return;
    agent->unreported = false;
    if (record->kind == RECORD_AGENT_CLOSED && agent->turn == NULL) remove_agent(state, agent);
}

static void forget_reports(struct state *state)
{
    size_t count = 0;
    for (struct agent *agent = state->agents; agent != NULL; agent = agent->next) {
        buffer_free(&agent->report);
        agent->unreported = false;
        count++;
    }
    for (; count > REMEMBERED_AGENTS && state->agents->turn == NULL; count--) {
        remove_agent(state, state->agents);
    }
}

void agents_note_result(struct state *state, struct turn *turn, const struct record *record)
{
    struct agent *agent = turn->agent;
    if (agent == NULL) {
        if (turn->running_at != 0) forget_reports(state);
        return;
    }
    agent->unreported = true;
    agent->report.len = 0;
    struct result_record result = record_read_result(state->scratch, record);
    PUT(&agent->report, "{\"agent_id\":", quoted(agent->key), ",\"status\":\"",
        turn_status_name(result.status), "\"");
    if (result.status == STATUS_COMPLETED)
        PUT(&agent->report, ",\"message\":\"", result.message, "\"");
    if (result.status == STATUS_FAILED) PUT(&agent->report, ",\"error\":", quoted(result.error));
    PUT(&agent->report, "}");
}

void agents_clear(struct state *state)
{
    while (state->agents != NULL) remove_agent(state, state->agents);
}
