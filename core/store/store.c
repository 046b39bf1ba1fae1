#include "store/store.h"

static void send(struct store *store, enum store_state state, bool synced, const char *operation,
                 const struct buffer *statements)
{
    store->state = state;
    sql_dispatch(store->bridge, &store->wait, synced, operation, buffer_slice(statements));
}

static void look(struct store *store)
{
    migration_reset(&store->migration, &store->bridge->heap);
    struct buffer statements = buffer_in(&store->bridge->scratch);
    sql_put(&statements, SQL_LIST_TABLES);
    send(store, STORE_LOOKING, false, "format", &statements);
}

static void install(struct store *store)
{
    store->state = STORE_INSTALLING;
    sql_run(store->bridge, &store->wait, "create",
            postgres_setup(&store->postgres, &store->bridge->scratch));
}

static void finish(struct store *store, const struct fault *fault)
{
    migration_reset(&store->migration, &store->bridge->heap);
    store->state = fault == NULL ? STORE_READY : STORE_UNCHECKED;
    store->prepared(store, fault);
}

static void make_tables(struct store *store)
{
    struct buffer statements = buffer_in(&store->bridge->scratch);
    sql_put(&statements, store->is_old ? SQL_OLD_FENCE : SQL_CREATE_FIRST);
    sql_put(&statements, SQL_CREATE_SECOND);
    if (store->has_overview && !store->is_old) sql_put(&statements, SQL_CREATE_OVERVIEW);
    send(store, STORE_CREATING, store->is_old, store->is_old ? "migrate" : "create", &statements);
}

static void add_overview(struct store *store)
{
    struct buffer statements = buffer_in(&store->bridge->scratch);
    sql_put(&statements, SQL_CREATE_OVERVIEW);
    sql_put(&statements, SQL_OLD_FIND_FAILURES);
    send(store, STORE_ADDING_OVERVIEW, false, "create", &statements);
}

static void list_old_rows(struct store *store)
{
    struct buffer statements = buffer_in(&store->bridge->scratch);
    migration_put_read(&store->migration, &statements);
    send(store, STORE_LISTING_OLD, false, "migrate", &statements);
}

static void take_old_rows(struct store *store, const struct tables *tables)
{
    struct migration *migration = &store->migration;
    enum migration_next next = migration_take(migration, &store->bridge->scratch, tables);
    if (next == MIGRATION_READS_ON) {
        list_old_rows(store);
        return;
    }
    send(store, next == MIGRATION_ENDS ? STORE_DROPPING_OLD : STORE_MOVING_OLD,
         next == MIGRATION_ENDS, "migrate", &migration->step);
}

/* The old log is looked for in the transaction that reads the version, since another instance may
 * begin the migration at any moment. */
static void read_version(struct store *store, bool has_removals)
{
    struct buffer statements = buffer_in(&store->bridge->scratch);
    sql_put(&statements, SQL_READ_FORMAT);
    sql_put(&statements, SQL_LIST_TABLES);
    if (has_removals) purge_put_look(&statements, store->bridge);
    send(store, STORE_READING, false, "format", &statements);
}

static void take_version(struct store *store, const struct tables *tables)
{
    const struct row *row = sql_first_row(tables, 0);
    uint64_t version = row != NULL ? sql_number(row, 0) : 0;
    store->is_old = version == 1 || sql_table(tables, 1).count > 2;
    if (version == 0) {
        finish(store, &damaged_journal);
    } else if (version > FORMAT_VERSION) {
        finish(store,
               &(struct fault){"format", JOIN(&store->bridge->scratch, "the database has format ",
                                              version, ", and this release of cairn reads format ",
                                              FORMAT_VERSION, ": upgrade cairn to open it")});
    } else if (version == 1) {
        make_tables(store);
    } else if (store->is_old) {
        list_old_rows(store);
    } else if (store->has_overview && row->cells[1].len == 0) {
        add_overview(store);
    } else {
        if (sql_first_row(tables, 2) != NULL) purge_start(&store->purge, NULL); /* PG2 */
        finish(store, NULL);
    }
}

static void take_failure(struct store *store, struct fault fault)
{
    uint64_t place = store->migration.first_key * STORE_READY + store->state;
    /* It can still be read. */
    if (store->state == STORE_ADDING_OVERVIEW && fault.failure == FAILURE_READ_ONLY)
        store->has_overview = false;
    if (store->state > STORE_READING && place != store->failed_at) { /* S2 */
        store->failed_at = place;
        look(store);
        return;
    }
    if (fault.failure == FAILURE_DENIED) fault.kind = "configuration";
    if (store->is_old) {
        if (fault.failure == FAILURE_READ_ONLY) fault.kind = "format";
        fault.message = JOIN(&store->bridge->scratch,
                             "the database has format 1, which must be written to once to migrate "
                             "it, but ",
                             fault.message);
    }
    finish(store, &fault);
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct store *store = CONTAINER_OF(wait, struct store, wait);
    struct tables tables;
    const struct fault *fault = sql_read(store->bridge, answer, &tables);
    if (fault != NULL) {
        take_failure(store, *fault);
    } else if (store->state == STORE_LOOKING && sql_first_row(&tables, 0) == NULL) {
        make_tables(store);
    } else if (store->state == STORE_INSTALLING) {
        read_version(store, true);
    } else if (store->state == STORE_READING) {
        take_version(store, &tables);
    } else if (store->state == STORE_ADDING_OVERVIEW) {
        look(store);
    } else if (store->state == STORE_LISTING_OLD) {
        take_old_rows(store, &tables);
    } else if (store->state == STORE_MOVING_OLD) {
        migration_reset(&store->migration, &store->bridge->heap);
        list_old_rows(store);
    } else if (store->state == STORE_CREATING && !store->is_old) {
        finish(store, NULL);
    } else {
        migration_reset(&store->migration, &store->bridge->heap);
        read_version(store, store->state == STORE_LOOKING && sql_table(&tables, 0).count > 1);
    }
}

bool store_prepare(struct store *store)
{
    if (store->state == STORE_UNCHECKED) {
        store->wait = (struct host_wait){.answered = answered, .has_no_task = true};
        store->is_old = false;
        store->failed_at = 0;
        (store_is_postgres(store) ? install : look)(store);
    }
    return store->state == STORE_READY;
}

void store_free(struct store *store)
{
    migration_reset(&store->migration, &store->bridge->heap);
    task_stop(store->bridge, &store->purge.task);
    batches_free(&store->batches);
    arena_free(&store->postgres.arena);
}
