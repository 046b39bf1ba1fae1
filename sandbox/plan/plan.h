/* plan.h: one code plan and its generated UI, as the host sees it. js/sandbox is that host.
 *
 *   plan_prepare -> plan_configure -> [ plan_inbox -> plan_step -> plan_outbox ]*
 *
 * P1. An instance holds one plan. Nothing ends it: the host puts back the state that it saved after
 *     plan_prepare (see sandbox_state_start).
 * P2. The guest never calls the host. What it wants is listed in the outbox when a step returns.
 * P3. An entry is the plan's body (id 0) or one call of a function that it gave out. Each ends
 *     with one RETURNED or THREW, unless a step returns a stop, which ends them all. The body
 *     returns only once no tool call is open, and throws if a rejection was never handled.
 * P4. Each entry renews the time budget. It is charged only inside plan_step: by the imported
 *     clock, or by counted steps where that stands still. */
#ifndef SANDBOX_PLAN_H
#define SANDBOX_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "../engine/engine.h"

/* What `id` is; the value in the inbox. */
enum plan_command {
    PLAN_START,   /* 0; [source, input, tool names joined by line feeds, whether there is a UI] */
    PLAN_RESOLVE, /* a tool call; its result */
    PLAN_REJECT,  /* a tool call; its error */
    PLAN_RENDER,  /* a new entry; [function id, ...arguments] */
    PLAN_HANDLE,  /* the same, but the entry's value is undefined unless it is plain data */
    PLAN_RELEASE, /* 0; [...function ids] */
};

/* A message is its kind, an id in LEB128, then the values listed (value.h). */
enum plan_message {
    PLAN_TOOL,     /* a new tool call; name, input */
    PLAN_LOG,      /* debug, log, info, warn, error from 0; arguments */
    PLAN_NOTIFY,   /* a host function that was called, and gave undefined; nothing */
    PLAN_DEFERRED, /* an entry whose function returned a promise; nothing */
    PLAN_RETURNED, /* an entry; its value */
    PLAN_THREW,    /* an entry; a description */
};

SANDBOX_EXPORT(plan_prepare) bool plan_prepare(void);

SANDBOX_EXPORT(plan_configure)
void plan_configure(uint32_t memory_bytes, uint32_t stack_bytes, double timeout_ms,
                    uint32_t seed_high, uint32_t seed_low);

/* Takes 128 random bits. */
SANDBOX_EXPORT(plan_seed_crypto)
void plan_seed_crypto(uint32_t a, uint32_t b, uint32_t c, uint32_t d);

/* After a stop: what the plan asked for that the sandbox lacks, as UTF-8, or NULL. */
SANDBOX_EXPORT(plan_refusal) const char *plan_refusal(void);

/* Room for the next step's value, or NULL past the memory limit. */
SANDBOX_EXPORT(plan_inbox) uint8_t *plan_inbox(uint32_t size);

/* Carries out one command and runs the guest until it waits. */
SANDBOX_EXPORT(plan_step)
enum engine_stop plan_step(enum plan_command command, uint32_t id, double epoch_ms);

/* The last step's messages, whole even after a stop or a trap. */
SANDBOX_EXPORT(plan_outbox) const uint8_t *plan_outbox(void);
SANDBOX_EXPORT(plan_outbox_size) uint32_t plan_outbox_size(void);

/* After a trap: the limit that led to it, if one did. */
SANDBOX_EXPORT(plan_stopped) enum engine_stop plan_stopped(void);

#endif
