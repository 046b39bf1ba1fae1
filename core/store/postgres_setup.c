/* The tables on Postgres, and the functions that are made of the dialect's statements. */
#include "base/checksum.h"
#include "base/text.h"
#include "store/postgres.h"
#include "store/store.h"

enum { LONGEST_IDENTIFIER = 63 };

/* clang-format off */
/* Keys compare as bytes, as in SQLite, and no update of the system's locales can reorder them. */
#define KEY " text COLLATE \"C\" NOT NULL"
#define NUMBER " int8 NOT NULL"

/* Numbers come first, which saves padding. A scope's id takes the top 27 bits of a row's key. */
static const char tables[] =
    "CREATE TABLE cairn_format (version int4 PRIMARY KEY); INSERT INTO cairn_format VALUES (2); "
    "CREATE TABLE cairn_scopes (id int8 GENERATED ALWAYS AS IDENTITY (MAXVALUE 134217726) PRIMARY KEY, "
        "used_at int8, name" KEY " UNIQUE, title text); "
    "CREATE INDEX cairn_scopes_by_use ON cairn_scopes (used_at NULLS FIRST, id) WHERE used_at IS NOT NULL; "
    "CREATE TABLE cairn_journal (key int8 PRIMARY KEY, previous" NUMBER ", checksum" NUMBER
        ", tag int2 NOT NULL, body text NOT NULL); "
    "CREATE TABLE cairn_blobs (digest" KEY ", start" NUMBER ", checksum" NUMBER
        ", body text NOT NULL, PRIMARY KEY (digest, start)); "
    "CREATE TABLE cairn_blob_uses (scope int8, digest" KEY ", PRIMARY KEY (scope, digest)); "
    "CREATE INDEX cairn_blob_users ON cairn_blob_uses (digest); "
    /* Each turn leaves dead rows at the head of the index of work, however large the table is. */
    "CREATE TABLE cairn_turns (scope int8, first_at" NUMBER ", last_at int8, due_at int8, place int8, "
        "reserved_until timestamptz, request_id" KEY ", owner" KEY ", worker" KEY
        ", PRIMARY KEY (scope, request_id)) WITH (autovacuum_vacuum_scale_factor = 0.01, "
        "autovacuum_vacuum_threshold = 10000, vacuum_index_cleanup = on); "
    "CREATE INDEX cairn_turns_unfinished ON cairn_turns (scope, first_at) WHERE last_at IS NULL; "
    "CREATE INDEX cairn_turns_finished ON cairn_turns (scope, last_at) WHERE last_at > 0; "
    "CREATE INDEX cairn_turns_placed ON cairn_turns (scope, place) WHERE place IS NOT NULL; "
    "CREATE INDEX cairn_turns_due ON cairn_turns (owner, worker, due_at, scope) WHERE due_at IS NOT NULL; "
    "CREATE TABLE cairn_sessions (scope int8, first_at" NUMBER ", context_at" NUMBER ", session" KEY
        ", session_id text NOT NULL, notes text NOT NULL, closed bool NOT NULL DEFAULT false, "
        "PRIMARY KEY (scope, session)); "
    "CREATE TABLE cairn_approvals (id int8 GENERATED ALWAYS AS IDENTITY, scope int8, position" NUMBER
        ", created_at" NUMBER ", call_id" KEY ", PRIMARY KEY (scope, call_id)); "
    "CREATE INDEX cairn_approvals_by_age ON cairn_approvals (created_at, id); "
    "CREATE TABLE cairn_failures (scope int8 PRIMARY KEY); "
    "CREATE TABLE cairn_usage (day int8, scope int8, model" KEY ", requests int8, input int8, "
        "cache_read int8, cache_write int8, output int8, reasoning int8, cost numeric, "
        "PRIMARY KEY (day, scope, model)); "
    "CREATE TABLE cairn_removals (scope int8 PRIMARY KEY, due_at" NUMBER "); "
    "CREATE INDEX cairn_removals_due ON cairn_removals (due_at); "
    "CREATE TABLE cairn_workers (id" KEY " PRIMARY KEY, renewed_at timestamptz NOT NULL, lasts interval NOT NULL); "
    "CREATE TABLE cairn_hands (name" KEY ", worker" KEY ", owner" KEY ", stamp" NUMBER
        ", attached_at timestamptz NOT NULL, PRIMARY KEY (name, worker)); "
    "CREATE TABLE cairn_services (service" KEY ", fact" KEY ", value numeric NOT NULL, learned_at" NUMBER
        ", PRIMARY KEY (service, fact)); "
    /* The default is several times slower. Not every server has this one. */
    "IF EXISTS (SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)) "
        "THEN EXECUTE 'ALTER TABLE cairn_journal ALTER body SET COMPRESSION lz4'; "
        "EXECUTE 'ALTER TABLE cairn_blobs ALTER body SET COMPRESSION lz4'; END IF; ";

/* Every statement is meant to go by an index, whatever the statistics say. */
static const char settings[] =
    "\", pg_temp SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off "
    "SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_sort = off "
    "AS $body$ DECLARE a text[]; s text; n int4; r text; answers text[]; "
    "news text := ''; reserve timestamptz; gone int8; blob text; BEGIN ";
/* clang-format on */

static void put_text(struct buffer *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if ((*text == '?' || *text == '#') && is_digit(text[1])) {
            PUT(out, "a[", (unsigned)(text[1] - '0' + 1), *text == '#' ? "]::int8" : "]");
            text++;
        } else {
            buffer_put_bytes(out, text, 1);
        }
    }
}

static void put_statement(struct buffer *out, const char *text)
{
    unsigned cells = (unsigned)(text[1] - '0');
    for (unsigned i = 0; i < cells; i++)
        PUT(out, i == 0 ? "WITH q (c" : ", c", i, i + 1 == cells ? ") AS (" : "");
    put_text(out, text + 2);
    for (unsigned i = 0; i < cells; i++)
        PUT(out, i == 0 ? ") SELECT string_agg(concat(c" : ", c", i, ", chr(", CELL_END, ")");
    if (cells > 0) PUT(out, "), chr(", BETWEEN_ROWS, ")) INTO r FROM q");
    PUT(out, ";\n");
}

/* PL/pgSQL would try the branches of a CASE one by one. */
static void put_branches(struct buffer *out, const unsigned *numbers, size_t count)
{
    if (count == 1) {
        put_statement(out, postgres_dialect.texts[numbers[0]]);
        return;
    }
    PUT(out, "IF n < ", numbers[count / 2], " THEN ");
    put_branches(out, numbers, count / 2);
    PUT(out, "ELSE ");
    put_branches(out, numbers + count / 2, count - count / 2);
    PUT(out, "END IF; ");
}

static void put_loop(struct buffer *out, enum access highest)
{
    unsigned numbers[STATEMENT_COUNT];
    size_t count = 0;
    for (unsigned i = 0; i < STATEMENT_COUNT; i++) {
        const char *text = postgres_dialect.texts[i];
        if (text != NULL && (enum access)text[0] <= highest) numbers[count++] = i;
    }
    PUT(out, "FOREACH s IN ARRAY string_to_array(statements, chr(30)) LOOP "
             "a := string_to_array(s, chr(31)); n := substr(a[1], 2)::int4; r := NULL;\n");
    put_branches(out, numbers, count);
    PUT(out, "answers := array_append(answers, r); END LOOP; ");
}

static void put_return(struct buffer *out)
{
    PUT(out, "RETURN array_to_string(answers, chr(", BETWEEN_TABLES, "), ''); END $body$;\n");
}

static void put_functions(struct buffer *out, const struct postgres *postgres,
                          struct arena *scratch)
{
    /* Being STABLE gives it one snapshot (PQ1). */
    PUT(out, "CREATE FUNCTION cairn_read_", postgres->version,
        "(statements text) RETURNS text LANGUAGE plpgsql STABLE SET search_path = \"",
        postgres->schema, settings);
    put_loop(out, ACCESS_READ);
    put_return(out);

    PUT(out, "CREATE FUNCTION cairn_write_", postgres->version,
        "(statements text, sender text, access int4) RETURNS text LANGUAGE plpgsql "
        "SET search_path = \"",
        postgres->schema, settings);
    PUT(out, "IF access = ", ACCESS_EXCLUSIVE, " THEN PERFORM pg_advisory_xact_lock(",
        postgres->lock, "); ELSIF access > ", ACCESS_LOOSE,
        " THEN PERFORM pg_advisory_xact_lock_shared(", postgres->lock, "); END IF; ");
    PUT(out, "IF access < ", ACCESS_WRITE,
        " THEN s := set_config('synchronous_commit', 'off', true); "
        "ELSIF current_setting('synchronous_commit') = 'off' "
        "THEN s := set_config('synchronous_commit', 'on', true); END IF; "); /* PQ3 */
    put_loop(out, ACCESS_EXCLUSIVE);
    /* A notice holds up to 8,000 bytes. */
    PUT(out, "IF news != '' THEN PERFORM pg_notify('", postgres_channel(postgres, scratch),
        "', sender || CASE WHEN octet_length(news) < 7900 THEN news ELSE ' " NOTICE_ANY_SCOPE
        " " NOTICE_DUE "' END); END IF; ");
    put_return(out);
}

const char *postgres_init(struct postgres *postgres, struct slice schema, struct slice sender)
{
    bool is_plain = schema.len > 0 && schema.len <= LONGEST_IDENTIFIER && !text_has_control(schema);
    for (const char *quote = "\"'\\$"; *quote != '\0'; quote++)
        is_plain &= slice_find(schema, 0, *quote) == schema.len;
    if (!is_plain) return "must be 1 to 63 bytes, with no quote, backslash, $ or control character";

    postgres->schema = arena_keep(&postgres->arena, schema);
    postgres->sender = arena_keep(&postgres->arena, sender);
    postgres->lock = checksum_of(slice_of("cairn"), schema);
    struct arena scratch = {.heap = postgres->arena.heap};
    struct buffer functions = buffer_in(&scratch);
    put_functions(&functions, postgres, &scratch);
    postgres->version = checksum_of(schema, buffer_slice(&functions));
    arena_free(&scratch);
    return NULL;
}

struct slice postgres_channel(const struct postgres *postgres, struct arena *scratch)
{
    return JOIN(scratch, "cairn_", postgres->lock);
}

/* It asks the catalog, since `IF NOT EXISTS` needs the right to create even what is there. */
struct slice postgres_setup(const struct postgres *postgres, struct arena *scratch)
{
    struct slice schema = postgres->schema;
    struct slice in_schema =
        JOIN(scratch, "(SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = '", schema, "')");
    struct slice lacks_functions =
        JOIN(scratch, "NOT EXISTS (SELECT FROM pg_catalog.pg_proc WHERE proname = 'cairn_write_",
             postgres->version, "' AND pronamespace = ", in_schema, ")");
    struct buffer out = buffer_in(scratch);
    PUT(&out,
        "DO $setup$ DECLARE format int4; BEGIN "
        "IF current_setting('server_encoding') != 'UTF8' THEN RAISE 'its encoding is %, and cairn "
        "needs UTF8', current_setting('server_encoding') USING ERRCODE = 'CA003'; END IF; "
        "IF current_setting('transaction_isolation') != 'read committed' THEN RAISE "
        "'default_transaction_isolation must be read committed for the role that cairn uses' "
        "USING ERRCODE = 'CA003'; END IF; IF ",
        lacks_functions, " THEN PERFORM pg_advisory_xact_lock(", postgres->lock, "); END IF; ");
    PUT(&out, "IF ", in_schema, " IS NULL THEN CREATE SCHEMA \"", schema,
        "\"; END IF; PERFORM set_config('search_path', '\"", schema, "\", pg_temp', true); ");
    PUT(&out,
        "IF NOT EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = 'cairn_format' AND "
        "relnamespace = ",
        in_schema, ") THEN IF NOT has_schema_privilege(", in_schema,
        ", 'USAGE') THEN RAISE 'permission denied for schema %', '", schema,
        "' USING ERRCODE = '42501'; END IF; ", tables, "END IF; ");
    PUT(&out, "SELECT max(version) INTO format FROM \"", schema, "\".cairn_format; IF format > ",
        FORMAT_VERSION, " THEN RAISE 'it has format %, and this release of cairn reads format ",
        FORMAT_VERSION, ": upgrade cairn to open it', format USING ERRCODE = 'CA002'; END IF; IF ",
        lacks_functions, " THEN ");
    put_functions(&out, postgres, scratch);
    PUT(&out, "END IF; END $setup$");
    return buffer_slice(&out);
}

enum access postgres_access(struct slice statements)
{
    enum access access = ACCESS_READ;
    for (size_t at = 0; at < statements.len; at = slice_find(statements, at + 1, SQL[0]))
        access = MAX_OF(access, (enum access)statements.ptr[at + 1]);
    return access;
}

struct slice postgres_query(const struct postgres *postgres, struct arena *scratch,
                            enum access access)
{
    if (access == ACCESS_READ)
        return JOIN(scratch, "SELECT \"", postgres->schema, "\".cairn_read_", postgres->version,
                    "($1)");
    return JOIN(scratch, "SELECT \"", postgres->schema, "\".cairn_write_", postgres->version,
                "($1, '", postgres->sender, "', ", (unsigned)access, ")");
}
