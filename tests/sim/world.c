#include "sim/world.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "sim/faults.h"
#include "sim/host/node.h"

enum { TRACE_BYTES = 220 };

struct task {
    struct task *next;
    uint64_t due;
    struct node *node;
    void (*run)(void *subject);
    void *subject;
};

struct world world;

static void out_of_memory(struct heap *heap, const char *message)
{
    (void)heap;
    violation(slice_of(message));
}

void world_begin(uint64_t seed, uint64_t trace_from)
{
    world = (struct world){.heap.escape = out_of_memory,
                           .arena.heap = &world.heap,
                           .dice = seed,
                           .trace_from = trace_from};
}

void world_end(void)
{
    heap_free_all(&world.heap);
}

static void schedule(struct task *task)
{
    struct task **link = &world.agenda;
    while (*link != NULL && (*link)->due <= task->due) link = &(*link)->next;
    task->next = *link;
    *link = task;
}

void later(uint64_t delay_ms, struct node *node, void (*run)(void *subject), void *subject)
{
    struct task *task = NEW(struct task);
    *task = (struct task){NULL, world.now + delay_ms, node, run, subject};
    schedule(task);
}

bool world_step(void)
{
    struct task *task = world.agenda;
    if (task == NULL) return false;
    world.agenda = task->next;
    struct node *node = task->node;
    if (node != NULL && node->dead) return true;

    world.now = task->due;
    world.steps++;
    if (node != NULL && node->wakes_at <= world.now) faults_disturb(node);
    if (node != NULL && node->wakes_at > world.now) {
        task->due = node->wakes_at;
        schedule(task);
    } else if (node == NULL || !node->dead) {
        task->run(task->subject);
    }
    return true;
}

/* splitmix64 */
uint64_t roll(uint64_t sides)
{
    uint64_t mixed = world.dice += UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
    return (mixed ^ mixed >> 31) % sides;
}

uint64_t between(uint64_t least, uint64_t most)
{
    return least + roll(most - least + 1);
}

bool one_in(uint64_t odds)
{
    return roll(odds) == 0;
}

void trace_line(const struct node *node, struct slice text)
{
    struct slice who = node != NULL ? node->name : slice_of("");
    struct slice head = text_head(text, TRACE_BYTES);
    printf("%9.3f %-4.*s %.*s%s\n", (double)world.now / 1000, (int)who.len, who.ptr, (int)head.len,
           head.ptr, head.len < text.len ? "..." : "");
}

_Noreturn void violation(struct slice text)
{
    if (world.trace_from != UINT64_MAX) printf("VIOLATION: %.*s\n", (int)text.len, text.ptr);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}
