#include "tools/confinement.h"

#include <stdio.h>
#include <unistd.h>

#include "host/os/confine.h"
#include "tools/repository.h"
#include "tools/writable.h"

struct plan {
    struct walker walker;
    const struct path *writable;
    struct buffer places; /* Of struct os_place. */
};

struct slice confinement_fault(struct workspace *workspace)
{
    struct confinement *confinement = workspace->confinement;
    if (confinement == NULL) return NO_SLICE;
    if (confinement->is_checked) return confinement->fault;
    confinement->is_checked = true;
    struct slice cause = os_check_confinement(&workspace->arena);
    if (cause.len > 0)
        confinement->fault =
            JOIN(&workspace->arena, "this system cannot confine commands: ", cause);
    return confinement->fault;
}

bool call_is_confined(const struct tool_call *call)
{
    return call->workspace->confinement != NULL && !call->is_approved_by_person;
}

static struct path *guarded_paths(const struct workspace *workspace, struct arena *arena)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal", "-history", "-locks/"};
    struct path *list = workspace->confinement->own_files;
    for (size_t i = 0; workspace->database != NULL && i < COUNT_OF(suffixes); i++)
        paths_add(&list, arena, JOIN(arena, workspace->database, suffixes[i]));
    /* A command could make a repository below the user's, to stand in for it. */
    for (struct repository each = repository_find(arena, slice_of(workspace->root));
         each.top != NULL; each = repository_find(arena, path_parent(slice_of(each.top))))
        repository_add_hooks(&each, arena, &list);
    return list;
}

/* A file system may ignore case. */
bool confinement_guards(const struct tool_call *call, const char *path)
{
    if (!call_is_confined(call)) return false;
    for (struct path *each = guarded_paths(call->workspace, call->scratch); each != NULL;
         each = each->next) {
        const char *guarded = path_resolve(call->scratch, slice_of(each->text));
        size_t length = guarded != NULL ? strlen(guarded) : 0;
        if (length > 0 && strlen(path) >= length &&
            equals_in_any_case((struct slice){path, length}, guarded) &&
            (path[length] == '\0' || path[length] == '/'))
            return true;
    }
    return false;
}

/* What is not writable, or is a mount already, needs nothing more. */
static void add_place(struct plan *plan, const char *path, enum os_access access)
{
    bool is_needed = access == OS_WRITABLE || path_is_inside_any(path, plan->writable);
    const struct os_place *places = (const struct os_place *)(void *)plan->places.ptr;
    for (size_t i = 0; is_needed && i < plan->places.len / sizeof *places; i++) {
        is_needed = places[i].access == OS_READ_ONLY
                        ? !path_is_inside(path, places[i].path)
                        : access == OS_READ_ONLY || strcmp(path, places[i].path) != 0;
    }
    struct os_place place = {path, access};
    if (is_needed) buffer_put_bytes(&plan->places, (const char *)&place, sizeof place);
}

/* CF2. A missing folder is made, so that a command cannot make it. */
static void guard(struct plan *plan, struct slice path)
{
    struct trail trail = trail_walk(&plan->walker, path);
    if (!trail.exists && slice_ends_with(path, "/") && strstr(trail.end, "/..") == NULL &&
        path_is_inside_any(trail.end, plan->writable) &&
        make_parents(plan->walker.arena,
                     c_string(plan->walker.arena, JOIN(plan->walker.arena, trail.end, "/")),
                     0700)) {
        plan->walker.known = NULL;
        trail = trail_walk(&plan->walker, path);
    }
    for (const struct step *step = trail.steps; step != NULL; step = step->next) {
        bool is_target = trail.exists && strcmp(step->path, trail.end) == 0;
        add_place(plan, step->path, is_target ? OS_READ_ONLY : OS_PINNED);
    }
}

struct slice confinement_apply(const struct tool_call *call, struct os_command *command)
{
    struct workspace *workspace = call->workspace;
    struct arena *scratch = call->scratch;
    if (slice_is(call->name, UNCONFINED_TOOL))
        return slice_of("bash did not run: only a person can approve " UNCONFINED_TOOL);
    struct slice fault = confinement_fault(workspace);
    if (fault.len > 0) {
        return JOIN(scratch, "bash did not run: ", fault,
                    ". A command needs a person's approval here, or cairn's option --unconfined");
    }
    struct slice text = json_get_string(call->input, "command");
    writable_make_caches(scratch, workspace->root, text);
    struct plan plan = {{scratch}, .places = buffer_in(scratch)};
    plan.writable =
        writable_folders(&plan.walker, workspace->root, workspace->confinement->granted);
    for (const struct path *each = plan.writable; each != NULL; each = each->next)
        add_place(&plan, each->text, OS_WRITABLE);
    if (plan.places.len > MOST_WRITABLE_PLACES * sizeof(struct os_place)) {
        return JOIN(scratch, "bash did not run: more than ", MOST_WRITABLE_PLACES,
                    " folders are writable, so allow_write needs fewer");
    }
    for (struct path *each = guarded_paths(workspace, scratch); each != NULL; each = each->next)
        guard(&plan, slice_of(each->text));
    os_confine(command, scratch, (const struct os_place *)(void *)plan.places.ptr,
               plan.places.len / sizeof(struct os_place));
    return NO_SLICE;
}

/* Git would take its hooks and config from wherever a new `commondir` points, and a mount cannot
 * guard a file that is not there. Git never makes one in a `.git` folder. */
struct slice confinement_repair(const struct workspace *workspace, struct arena *scratch)
{
    const char *top = repository_find(scratch, slice_of(workspace->root)).top;
    if (top == NULL) return NO_SLICE;
    const char *path = c_string(scratch, JOIN(scratch, top, "/.git/commondir"));
    struct slice aside = JOIN(scratch, path, ".", random_name(scratch, 8));
    if (rename(path, c_string(scratch, aside)) != 0) return NO_SLICE;
    return JOIN(scratch, "[A confined command may not make ", path, ", so it is now ", aside,
                ".]\n");
}
