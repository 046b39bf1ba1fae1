#include "scheduler/opening.h"

#include "journal/index.h"
#include "journal/services.h"
#include "state/agents.h"

enum { NONCE_LETTERS = 12 };

/* A digest, since an endpoint's query may be private. */
static uint64_t service_of(const struct config *config, struct arena *scratch)
{
    return slice_hash(
        JOIN(scratch, config->provider->name, " ", config->endpoint, " ", config->model));
}

void opening_put_lookups(struct buffer *out, const struct config *config, const struct scope *scope)
{
    index_put_find_root(out, scope->id, config->session_id);
    if (config->subagents) index_put_list_agents(out, scope->id, REMEMBERED_AGENTS);
    for (size_t i = 0; i <= config->fallback_count; i++) {
        services_put_list(out,
                          service_of(config_of_model(config, i), &scope->store->bridge->scratch));
    }
}

static void load_profile(struct driver *driver, size_t fallback, struct table facts)
{
    uint64_t now = bridge_wall_clock(driver->bridge);
    struct profile *profile = &driver->profiles[fallback];
    *profile = (struct profile){
        .key = service_of(config_of_model(driver->config, fallback), &driver->bridge->scratch)};
    for (size_t i = 0; i < facts.count; i++) {
        const struct row *row = &facts.rows[i];
        profile_load(profile, row->cells[0], sql_number(row, 1),
                     now - MIN_OF(now, sql_number(row, 2)));
    }
}

bool opening_stage(struct opening *opening, struct driver *driver, struct scope *scope,
                   const struct tables *lookups, struct slice worker)
{
    struct bridge *bridge = driver->bridge;
    const struct config *config = driver->config;
    const struct row *root = sql_first_row(lookups, 0);
    if (root == NULL) return false;
    for (size_t i = 0; i <= config->fallback_count; i++) {
        load_profile(driver, i, sql_table(lookups, 1 + config->subagents + i));
    }
    struct table agents = config->subagents ? sql_table(lookups, 1) : (struct table){0};
    for (size_t i = 0; i < agents.count; i++) {
        struct record begun = {.notes = agents.rows[i].cells[1]};
        agents_add(&scope->state, agents.rows[i].cells[0],
                   record_read_session(&bridge->scratch, &begun).origin);
    }

    /* An instance knows a write of its own by its text, so no two opens may read alike (A2). */
    struct open_record open = {.by = bridge_random_name(bridge, NONCE_LETTERS), .worker = worker};
    struct record opened = record_write_open(&bridge->scratch, &open);
    scope_stage(scope, &opened);
    opening->position = scope->position;
    opening->key = arena_keep(&opening->arena, root->cells[0]);
    opening->new_id = NO_SLICE;
    if (opening->key.len > 0) return true;

    opening->key = JOIN(&opening->arena, "s", sql_number(root, 1));
    opening->new_id = arena_keep(&opening->arena, config->session_id.len > 0 ? config->session_id
                                                                             : bridge_uuid(bridge));
    struct record session = record_write_session(
        &bridge->scratch, &(struct session_record){.session_id = opening->new_id});
    session.session = opening->key;
    scope_stage(scope, &session);
    return true;
}

void opening_end(struct opening *opening, struct driver *driver, struct scope *scope,
                 bool committed)
{
    if (opening->position != 0 && committed) {
        driver_open(driver, scope, opening->position, opening->key);
        if (opening->new_id.len > 0) conversation_begin(driver->conversations, opening->new_id);
    }
    opening->position = 0;
    arena_free(&opening->arena);
}
