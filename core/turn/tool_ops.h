/* tool_ops.h: everything that a turn asks of tools. tools/tools.c fills the table.
 *
 * The turn decides when a call may start, and journals it. What a name means, where the call runs,
 * and what goes on in the background between calls are the tools' business. An operation that takes
 * a run may stage records and tell the driver what it waits for, as any step does (D1, D2). */
#ifndef CAIRN_TURN_TOOL_OPS_H
#define CAIRN_TURN_TOOL_OPS_H

#include "model/config/config.h"
#include "state/state.h"

struct driver;
struct turn_run;

/* What a tool's own check says of an input. */
struct check_result {
    struct slice refusal; /* Valid text. Empty if the call may go on. */
    struct slice input;   /* What will be shown and run. */
    bool needs_approval;
};

/* A tool that the core carries out itself. Its effects are records, committed with its result, so
 * its call stays READY until then and a crash leaves nothing in doubt. */
struct builtin {
    /* Stages the call's result or a step towards it, or does nothing while it waits. */
    void (*step)(struct turn_run *run, const struct call *call, yyjson_val *input);
};

struct tool_ops {
    /* For the driver. */

    void (*begin_drive)(struct driver *driver);
    /* Takes a committed record, just before the state does. */
    void (*observe)(struct driver *driver, const struct record *record);
    /* The driver has stopped or closed, and its runs are gone. */
    void (*drop_work)(struct driver *driver);

    /* For a turn. */

    /* Why this instance can do nothing about the turn, or WAIT_NONE. */
    enum wait_reason (*blocker)(const struct driver *driver, const struct turn *turn);
    /* Whether what a parked turn waits for may have come, though no record says so. */
    bool (*may_resume)(struct driver *driver, const struct turn *turn);
    /* Work that outlasts the call that began it. It is stepped once the conversation is read. */
    bool (*has_background)(const struct turn *turn);
    void (*step_background)(struct turn_run *run);
    /* Sets the driver's prefix for the next request. If false, the run waits or has failed. */
    bool (*prepare_request)(struct turn_run *run);
    /* Whether there is a message for the model, or will be. The turn cannot complete before it. */
    bool (*owes_input)(const struct turn_run *run);
    void (*stage_inputs)(struct turn_run *run);
    /* Stops what must not outlast the turn, and returns whether any of it is still going. */
    bool (*wind_down)(struct turn_run *run);

    /* For a READY call. It may be one that is only being staged, except in `check`. */

    /* NULL if the call names no tool that it may use. `explain_unknown` then tells the model. */
    const struct tool *(*find)(struct turn_run *run, const struct call *call);
    struct slice (*explain_unknown)(struct turn_run *run, const struct call *call);
    /* Whether the call has to wait for the background work that made it. */
    bool (*holds_back)(struct turn_run *run, const struct call *call);
    /* How the input fails the tool's schema, or nothing. */
    struct slice (*validate)(struct turn_run *run, const struct call *call,
                             const struct tool *tool);
    /* Moves the tool's own check on. NULL until that is done. */
    const struct check_result *(*check)(struct turn_run *run, const struct call *call,
                                        const struct tool *tool);
    /* Adds to the call's `tool.started` what a later instance needs in order to follow it up. */
    void (*describe_start)(struct turn_run *run, const struct call *call,
                           struct call_started_record *started);

    /* For a STARTED call. */

    /* Begins it (K1, K2), waits for it, or stages what became of it. True while it runs. */
    bool (*step)(struct turn_run *run, const struct call *call);
    bool (*has_outcome)(struct turn_run *run, const struct call *call);

    /* For a SUSPENDED call: waits, or stages its answer or its timeout. True while it waits. */
    bool (*step_suspended)(struct turn_run *run, const struct call *call);

    /* For either. Stops it and stages its result. False, with nothing staged, if it is not under
     * way. */
    bool (*abort)(struct turn_run *run, const struct call *call);

    /* For any open call: its result has been committed, or its run is being freed. */

    void (*release)(struct turn_run *run, const struct call *call, bool has_result);
};

#endif
