#include "cli/settings/confine.h"

#include <errno.h>
#include <unistd.h>

#include "tools/confinement.h"
#include "tools/repository.h"
#include "tools/writable.h"

void confine_workspace(struct program *program)
{
    struct arena *arena = &program->arena;
    const struct config_file *config = &program->config;
    if (program->options.unconfined != NULL) return;
    struct confinement *confinement = ARENA_NEW(arena, struct confinement);
    for (size_t i = config->allow_write_count; i-- > 0;) {
        const char *path = config->allow_write[i];
        paths_add(&confinement->granted, arena, slice_of(path));
        if (access(path, F_OK) != 0) SAY(program, "allow_write: ", path, ": ", strerror(errno));
    }
    struct slice state = program_state_folder(program);
    if (slice_starts_with(state, "/")) paths_add(&confinement->own_files, arena, state);
    if (config->folder != NULL) {
        /* Either file may be a link, as into a repository of settings. */
        paths_add(&confinement->own_files, arena, JOIN(arena, config->folder, "/AGENTS.md"));
        paths_add(&confinement->own_files, arena, slice_of(config->path));
        paths_add(&confinement->own_files, arena, JOIN(arena, config->folder, "/"));
    }
    program->workspace.confinement = confinement;
}

/* Better now than in the morning. */
static void warn_of_place(struct program *program)
{
    struct arena *scratch = &program->scratch;
    const char *root = program->workspace.root;
    const char *home = environment_variable("HOME");
    const char *top = repository_find(scratch, slice_of(root)).top;
    if (home != NULL && path_is_inside(home, root))
        SAY(program, "the workspace holds your home folder, so commands can change all of that");
    if (top != NULL && strcmp(top, root) != 0 &&
        !path_is_inside_any(top, writable_folders(&(struct walker){scratch}, root,
                                                  program->workspace.confinement->granted)))
        SAY(program,
            "commands cannot commit, since the repository begins above the workspace. For that, "
            "work in ",
            top);
}

void confine_session(struct program *program)
{
    const struct options *options = &program->options;
    if (options->executor != NULL && options->unconfined != NULL)
        FAIL(program, EXIT_USAGE,
             "an executor confines its own commands: give --unconfined to `cairn hand`");
    if (options->executor != NULL || program->workspace.confinement != NULL) return;
    confine_workspace(program);
    if (options->yes == NULL || options->unconfined != NULL) return;
    struct slice fault = confinement_fault(&program->workspace);
    if (fault.len > 0) {
        FAIL(program, EXIT_USAGE, fault,
             ". Add --unconfined to let --yes run them with all your rights, or see CONFINEMENT in "
             "`man cairn`");
    }
    warn_of_place(program);
}

bool confine_needs_person(struct program *program, struct slice tool)
{
    if (slice_is(tool, UNCONFINED_TOOL)) return true;
    struct slice fault = slice_is(tool, "bash") ? confinement_fault(&program->workspace) : NO_SLICE;
    if (fault.len > 0) SAY(program, fault, ". Without --unconfined, each one asks");
    return fault.len > 0;
}
