#include "cli/settings/confine.h"

#include "tools/confinement.h"

void confine_workspace(struct program *program)
{
    struct arena *arena = &program->arena;
    const struct config_file *config = &program->config;
    if (program->options.unconfined != NULL || program->workspace.confinement != NULL) return;
    struct confinement *confinement = ARENA_NEW(arena, struct confinement);
    for (size_t i = config->allow_write_count; i-- > 0;)
        paths_add(&confinement->granted, arena, slice_of(config->allow_write[i]));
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

void confine_session(struct program *program)
{
    const struct options *options = &program->options;
    if (options->executor != NULL && options->unconfined != NULL)
        FAIL(program, EXIT_USAGE,
             "an executor confines its own commands: give --unconfined to `cairn hand`");
    if (options->executor != NULL) return;
    confine_workspace(program);
    struct slice fault = options->yes != NULL ? confinement_fault(&program->workspace) : NO_SLICE;
    if (fault.len > 0) {
        FAIL(program, EXIT_USAGE, fault,
             ". Add --unconfined to let --yes run them with all your rights, or see CONFINEMENT in "
             "`man cairn`");
    }
}

bool confine_needs_person(struct program *program, struct slice tool)
{
    if (slice_is(tool, UNCONFINED_TOOL)) return true;
    struct slice fault = slice_is(tool, "bash") ? confinement_fault(&program->workspace) : NO_SLICE;
    if (fault.len > 0) SAY(program, fault, ". Without --unconfined, each one asks");
    return fault.len > 0;
}
