#include "commands/order.h"

/* Commands for further scopes wait, which bounds the transactions that are open. An agent has more
 * room, so that writes which wait for a lock do not hold up its readers. */
enum { MOST_SCOPES = 64, MOST_SERVED_SCOPES = 1024 };

static struct command *first_of(const struct list *list)
{
    return list->first != NULL ? CONTAINER_OF(list->first, struct command, node) : NULL;
}

static void start(struct scope_job *job)
{
    struct command *command = CONTAINER_OF(job, struct command, job);
    (command->kind->start != NULL ? command->kind->start : command_refresh)(command);
}

static void fail(struct scope_job *job, const struct fault *fault)
{
    command_fail(CONTAINER_OF(job, struct command, job), fault);
}

/* CO1 */
static bool may_join(const cairn *instance, const struct command *next)
{
    const struct command *first = first_of(&instance->under_way);
    const struct scheduler *scheduler = &instance->scheduler;
    if (scheduler->commanded_count >= (scheduler->is_serving ? MOST_SERVED_SCOPES : MOST_SCOPES))
        return false;
    return first == NULL || !(first->kind->runs_alone || next->kind->runs_alone);
}

static void admit(cairn *instance)
{
    for (struct command *next;
         (next = first_of(&instance->backlog)) != NULL && may_join(instance, next);) {
        list_append(&instance->under_way, &next->node);
        next->queue = scope_queue_get(&instance->scheduler, next->scope_name);
        next->scope = next->queue->scope;
        next->job = (struct scope_job){
            .start = start, .fail = fail, .reads_log_only = next->kind->reads_log_only};
        scope_queue_add_job(next->queue, &next->job);
    }
}

void order_add(struct command *command)
{
    list_append(&command->instance->backlog, &command->node);
    admit(command->instance);
}

static void refresh(struct scope_job *job)
{
    command_refresh(CONTAINER_OF(job, struct command, job));
}

void order_rejoin(struct command *command)
{
    command->job.start = refresh;
    scope_queue_finish_job(command->queue);
    scope_queue_add_job(command->queue, &command->job);
}

void order_detach(struct command *command)
{
    list_append(&command->instance->detached, &command->node);
    list_remove(&command->job.node);
    scope_queue_finish_job(command->queue);
    command->queue = NULL;
    command->scope = NULL;
}

void order_retire(struct command *command)
{
    command->replied = true;
    if (command->node.list == NULL) return;
    list_append(&command->instance->retired, &command->node);
    if (command->queue != NULL) scope_queue_finish_job(command->queue);
}

static void free_all(struct list *list)
{
    for (struct command *command; (command = first_of(list)) != NULL;) {
        list_remove(&command->node);
        command_free(command);
    }
}

static void finish_closing(cairn *instance)
{
    struct scheduler *scheduler = &instance->scheduler;
    if (instance->closer == 0 || !scheduler_has_drained(scheduler)) return;
    instance->is_closed = true;
    if (instance->backlog.count + instance->detached.count + scheduler->busy_count > 0)
        return; /* CO2 */
    scheduler_drop_links(scheduler);
    bridge_reply(&instance->bridge, instance->closer, slice_of("null"));
    instance->closer = 0;
}

bool order_poll(cairn *instance)
{
    size_t waiting = instance->backlog.count;
    free_all(&instance->retired);
    admit(instance);
    finish_closing(instance);
    return instance->backlog.count < waiting;
}

void order_free(cairn *instance)
{
    free_all(&instance->backlog);
    free_all(&instance->under_way);
    free_all(&instance->detached);
    free_all(&instance->retired);
}
