/* task.h: what a poll runs. Its cost follows the tasks that are ready, not those that exist.
 *
 * TK1. A wait belongs to the task that was running when it began, and its answer wakes that task.
 * TK2. Deadlines are not registered. A task passes each one to bridge_due every time it runs, and
 *      is woken at the earliest. One host timer serves all tasks. */
#ifndef CAIRN_BRIDGE_TASK_H
#define CAIRN_BRIDGE_TASK_H

#include "base/list.h"

struct bridge;

/* Start one with only `run` set. It may free its own task, after task_stop. */
struct task {
    void (*run)(struct task *task);
    struct slice label; /* JSON members that each of its requests ends with, after a comma. */

    struct list_node ready;
    uint64_t deadline;    /* Monotonic, or 0. */
    bool keeps_alive;     /* The process should stay for one of its deadlines. */
    size_t place_by_time; /* From 1, or 0 if it has no deadline. */
};

struct tasks {
    struct task *current; /* The one that is running or being answered, if any. */
    struct list ready;
    struct task **by_time; /* A binary heap, from index 1. */
    size_t timed;
    size_t capacity;
    size_t keeping_alive;
};

/* Has it run in this poll or the next. */
void task_wake(struct bridge *bridge, struct task *task);

void task_forget_deadlines(struct bridge *bridge, struct task *task);

/* Call before freeing it, once its waits have ended. */
void task_stop(struct bridge *bridge, struct task *task);

/* Whether monotonic `deadline` has passed. If not, the current task runs when it has (TK2). */
bool bridge_due(struct bridge *bridge, uint64_t deadline);

/* The same for a deadline that is no reason for a process to stay. */
bool bridge_due_if_alive(struct bridge *bridge, uint64_t deadline);

/* Wakes the tasks whose deadline has passed. */
void tasks_wake_due(struct bridge *bridge);

/* Runs the task that has been ready longest. */
void tasks_run_next(struct bridge *bridge);

/* The earliest deadline, or 0. */
uint64_t tasks_earliest(const struct tasks *tasks);

#endif
