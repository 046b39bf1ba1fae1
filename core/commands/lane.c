#include "commands/lane.h"

enum { MOST_LANES = 64 };

static void append(struct command_list *list, struct command *command)
{
    command->previous = list->last;
    command->next = NULL;
    *(list->last != NULL ? &list->last->next : &list->first) = command;
    list->last = command;
}

static struct command *take(struct command_list *list, struct command *command)
{
    *(command->previous != NULL ? &command->previous->next : &list->first) = command->next;
    *(command->next != NULL ? &command->next->previous : &list->last) = command->previous;
    return command;
}

static void free_all(struct command_list *list)
{
    while (list->first != NULL) command_free(take(list, list->first));
}

struct lane *lane_for(cairn *instance, struct slice name)
{
    struct lane **link = &instance->lanes;
    while (*link != NULL && !slice_equals(buffer_slice(&(*link)->scope->name), name)) {
        link = &(*link)->next;
    }
    struct lane *lane = *link;
    if (lane != NULL) {
        *link = lane->next;
    } else {
        lane = HEAP_NEW(&instance->bridge.heap, struct lane);
        lane->scope = scope_new(&instance->store, name);
        instance->lane_count++;
    }
    lane->next = instance->lanes;
    return instance->lanes = lane;
}

static void free_lane(cairn *instance, struct lane **link)
{
    struct lane *lane = *link;
    *link = lane->next;
    instance->lane_count--;
    free_all(&lane->waiting);
    free_all(&lane->started);
    free_all(&lane->retired);
    scope_free(lane->scope);
    heap_free(&instance->bridge.heap, lane);
}

void lanes_free(cairn *instance)
{
    while (instance->lanes != NULL) free_lane(instance, &instance->lanes);
    free_all(&instance->backlog);
    if (instance->closer != NULL) command_free(instance->closer);
}

/* Whether `next` may join the commands that are in the lanes (V5). */
static bool may_join(const cairn *instance, const struct command *next)
{
    if (instance->is_taken) return false;
    for (const struct lane *lane = next->kind->runs_alone ? instance->lanes : NULL; lane != NULL;
         lane = lane->next) {
        if (lane->waiting.first != NULL || lane->started.first != NULL) return false;
    }
    return instance->lane_count < MOST_LANES;
}

/* Returns whether any command moved from the backlog to its lane. */
static bool admit(cairn *instance)
{
    bool any = false;
    for (; instance->backlog.first != NULL && may_join(instance, instance->backlog.first);
         any = true) {
        struct command *command = take(&instance->backlog, instance->backlog.first);
        instance->is_taken = command->kind->runs_alone;
        command->lane = lane_for(instance, command->scope_name);
        command->scope = command->lane->scope;
        append(&command->lane->waiting, command);
    }
    return any;
}

void lane_enqueue(struct command *command)
{
    if (command == command->instance->closer) return;
    append(&command->instance->backlog, command);
    admit(command->instance);
}

void lane_retire(struct command *command)
{
    command->replied = true;
    struct lane *lane = command->lane;
    if (lane == NULL) return;
    append(&lane->retired, take(&lane->started, command));
    if (command->kind->runs_alone) command->instance->is_taken = false;
}

static struct command *start_next(struct lane *lane)
{
    struct command *command = take(&lane->waiting, lane->waiting.first);
    append(&lane->started, command);
    return command;
}

void lanes_fail_waiting(cairn *instance, const struct fault *fault)
{
    for (struct lane *lane = instance->lanes; lane != NULL; lane = lane->next) {
        while (lane->waiting.first != NULL) command_fail(start_next(lane), fault);
    }
}

/* A driver that starts a transaction is stepped again after it, and names its deadlines then. A
 * timer for these would only be replaced, at every commit of a streamed reply. */
static void step_driver(cairn *instance, const struct scope *scope)
{
    uint64_t earliest = instance->bridge.earliest;
    driver_step(&instance->driver);
    if (!scope_is_idle(scope)) instance->bridge.earliest = earliest;
}

static void poll_lane(cairn *instance, struct lane *lane)
{
    struct scope *scope = lane->scope;
    bool driven = lane == instance->driver_lane;
    scope_poll(scope);
    while (scope_is_idle(scope)) {
        bool has_command = lane->waiting.first != NULL && store_prepare(&instance->store);
        if (driven && (lane->drivers_turn || !has_command)) { /* V2 */
            lane->drivers_turn = false;
            step_driver(instance, scope);
        }
        if (!has_command || !scope_is_idle(scope)) break;

        struct command *command = start_next(lane);
        lane->drivers_turn = true;
        (command->kind->start != NULL ? command->kind->start : command_refresh)(command);
    }
    free_all(&lane->retired);
}

/* `close` is answered after every command that came before it. */
static void finish_closing(cairn *instance)
{
    struct command *closer = instance->closer;
    instance->closer = NULL;
    driver_stop(&instance->driver, &driver_closed);
    command_reply(closer, slice_of("null"));
    command_free(closer);
}

/* Returns whether no lane has a command or a transaction. */
static bool poll_each(cairn *instance)
{
    bool all_done = true;
    bool has_spare = false;
    for (struct lane **link = &instance->lanes; *link != NULL;) {
        struct lane *lane = *link;
        poll_lane(instance, lane);
        bool done = lane->waiting.first == NULL && lane->started.first == NULL &&
                    scope_is_idle(lane->scope);
        bool spare = done && lane != instance->driver_lane;
        if (spare && has_spare) { /* V3 */
            free_lane(instance, link);
        } else {
            link = &lane->next;
        }
        has_spare |= spare;
        all_done &= done;
    }
    return all_done;
}

void lanes_poll(cairn *instance)
{
    bool all_done = poll_each(instance);
    while (admit(instance)) all_done = poll_each(instance);
    if (instance->closer != NULL && all_done) finish_closing(instance);
}
