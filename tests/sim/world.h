/* world.h: the clock, the dice and the agenda of one simulated run.
 *
 *   host/      processes, each with a real core, on one real SQLite database
 *   outside/   what they talk to: users, a model provider, tools and a hand
 *   checks/    what must hold, after every write, event, effect and reply
 *
 * A run is a function of its plan. Nothing reads a real clock, and no two rolls of the dice share
 * an argument list, since compilers differ in which goes first. */
#ifndef CAIRN_SIM_WORLD_H
#define CAIRN_SIM_WORLD_H

#include "base/json.h"

#define EPOCH_MS UINT64_C(1798761600000)
#define DAY_MS (UINT64_C(24) * 60 * 60 * 1000)

struct node;

struct world {
    struct heap heap;
    struct arena arena; /* Holds all that the simulator makes, until the run ends. */
    uint64_t now;       /* Milliseconds since EPOCH_MS. */
    uint64_t set_back;  /* How far the wall clock has fallen behind that. */
    uint64_t covered;   /* A bit for each point of checks/coverage.h. */
    uint64_t steps;
    uint64_t dice;
    uint64_t trace_from; /* A step. */
    struct task *agenda;
};

extern struct world world;

static inline uint64_t wall_clock(void)
{
    return EPOCH_MS + world.now - world.set_back;
}

void world_begin(uint64_t seed, uint64_t trace_from);
void world_end(void);

/* Does the next thing on the agenda. False if there is none. */
bool world_step(void);

/* A task that belongs to a node waits while that is suspended, and dies with it. */
void later(uint64_t delay_ms, struct node *node, void (*run)(void *subject), void *subject);

uint64_t roll(uint64_t sides); /* From 0. */
uint64_t between(uint64_t least, uint64_t most);
bool one_in(uint64_t odds);

#define NEW(type) ARENA_NEW(&world.arena, type)
#define TEXT(...) JOIN(&world.arena, __VA_ARGS__)

static inline yyjson_val *parse(struct slice json)
{
    return json_parse(&world.arena, json);
}

static inline const char *terminated(struct slice text)
{
    return TEXT(text, ((struct slice){"", 1})).ptr;
}

void trace_line(const struct node *node, struct slice text);
_Noreturn void violation(struct slice text);

#define TRACE(node, ...) \
    (world.steps >= world.trace_from ? trace_line((node), TEXT(__VA_ARGS__)) : (void)0)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(TEXT(__VA_ARGS__)))

#endif
