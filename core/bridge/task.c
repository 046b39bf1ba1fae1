#include "bridge/task.h"

#include "bridge/bridge.h"

static void put_at(struct tasks *tasks, size_t place, struct task *task)
{
    tasks->by_time[place] = task;
    task->place_by_time = place;
}

/* Puts `task` into the heap, starting from the gap at `place`. */
static void settle(struct tasks *tasks, size_t place, struct task *task)
{
    struct task **heap = tasks->by_time;
    for (; place > 1 && heap[place / 2]->deadline > task->deadline; place /= 2) {
        put_at(tasks, place, heap[place / 2]);
    }
    for (size_t child; (child = place * 2) <= tasks->timed; place = child) {
        child += child < tasks->timed && heap[child + 1]->deadline < heap[child]->deadline;
        if (heap[child]->deadline >= task->deadline) break;
        put_at(tasks, place, heap[child]);
    }
    put_at(tasks, place, task);
}

void task_forget_deadlines(struct bridge *bridge, struct task *task)
{
    struct tasks *tasks = &bridge->tasks;
    if (task->place_by_time == 0) return;
    struct task *last = tasks->by_time[tasks->timed--];
    if (last != task) settle(tasks, task->place_by_time, last);
    tasks->keeping_alive -= task->keeps_alive;
    task->keeps_alive = false;
    task->deadline = task->place_by_time = 0;
}

bool bridge_due_if_alive(struct bridge *bridge, uint64_t deadline)
{
    struct tasks *tasks = &bridge->tasks;
    struct task *task = tasks->current;
    if (deadline <= bridge->now) return true;
    if (task->deadline != 0 && task->deadline <= deadline) return false;

    if (tasks->timed + 2 > tasks->capacity) {
        tasks->capacity = MAX_OF(tasks->capacity * 2, 8);
        tasks->by_time = (struct task **)heap_resize(&bridge->heap, (void *)tasks->by_time,
                                                     tasks->capacity * sizeof *tasks->by_time);
    }
    task->deadline = deadline;
    settle(tasks, task->place_by_time != 0 ? task->place_by_time : ++tasks->timed, task);
    return false;
}

bool bridge_due(struct bridge *bridge, uint64_t deadline)
{
    if (bridge_due_if_alive(bridge, deadline)) return true;
    struct task *task = bridge->tasks.current;
    bridge->tasks.keeping_alive += !task->keeps_alive;
    task->keeps_alive = true;
    return false;
}

void task_wake(struct bridge *bridge, struct task *task)
{
    if (task->ready.list == NULL) list_append(&bridge->tasks.ready, &task->ready);
}

void task_stop(struct bridge *bridge, struct task *task)
{
    task_forget_deadlines(bridge, task);
    list_remove(&task->ready);
}

uint64_t tasks_earliest(const struct tasks *tasks)
{
    return tasks->timed > 0 ? tasks->by_time[1]->deadline : 0;
}

void tasks_wake_due(struct bridge *bridge)
{
    struct tasks *tasks = &bridge->tasks;
    while (tasks->timed > 0 && tasks_earliest(tasks) <= bridge->now) {
        struct task *task = tasks->by_time[1];
        task_forget_deadlines(bridge, task);
        task_wake(bridge, task);
    }
}

void tasks_run_next(struct bridge *bridge)
{
    struct task *task = CONTAINER_OF(bridge->tasks.ready.first, struct task, ready);
    task_stop(bridge, task);
    bridge->tasks.current = task;
    task->run(task);
    bridge->tasks.current = NULL;
    arena_reset(&bridge->scratch);
}
