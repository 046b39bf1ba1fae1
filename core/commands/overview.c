/* `overview` and `daily_usage`: the scopes with their states, and what they have used. Each is one
 * query, and reads no log. */
#include "journal/overview.h"

#include "base/text.h"
#include "commands/command.h"
#include "journal/records/usage.h"
#include "store/due.h"

enum { DEFAULT_LISTED = 50, MOST_LISTED = 1000, SEARCH_BYTES = 512 };
enum { DEFAULT_DAYS = 30, MOST_DAYS = 366 };

/* The statements number them in this order, from 1. */
#define STATES "idle failed waiting queued running"
enum { STATE_IDLE = 1 };

struct surveying {
    struct command command;
    struct buffer query;
};

static void check_overview(struct command *command)
{
    struct fields *fields = &command->fields;
    uint64_t limit = fields_number(fields, "limit", 1, DEFAULT_LISTED);
    unsigned state = fields_choice(fields, "state", STATES);
    struct slice search = fields_name(fields, "search", SEARCH_BYTES);
    if (text_has_control(search)) fields_refuse(fields, "search", slice_of("must be one line"));
    struct fields after = command_read_after(command, "used_at");
    struct slice scope = after.object != NULL ? config_read_scope(&after, "session") : NO_SLICE;
    uint64_t used_at = fields_number(&after, "used_at", 0, LATEST_TIME);
    fields_merge(fields, &after);

    struct buffer *query = &((struct surveying *)command)->query;
    *query = buffer_in(&command->arena);
    PUT_SQL(query, state > STATE_IDLE ? SQL_SURVEY_ACTIVE : SQL_SURVEY_ALL,
            bridge_wall_clock(&command->instance->bridge), used_at, scope, search, escaped(search),
            state, MIN_OF(limit, MOST_LISTED));
}

static void surveyed(struct command *command, const struct tables *tables)
{
    struct buffer *out = &command->out;
    struct table table = sql_table(tables, 0);
    PUT(out, "[");
    for (const struct row *row = table.rows; table.count > 0; table.count--, row++) {
        struct slice states = slice_of(STATES);
        for (uint64_t n = sql_number(row, 3); n > 1 && states.len > 0; n--)
            slice_split(&states, ' ');
        buffer_comma(out);
        PUT(out, "{\"session\":", quoted(row->cells[0]), ",\"title\":\"", row->cells[1],
            "\",\"state\":\"", slice_split(&states, ' '), "\",\"used_at\":", sql_number(row, 2),
            "}");
    }
    PUT(out, "]");
    command_reply(command, buffer_slice(out));
}

static void start_overview(struct command *command)
{
    if (command_needs_overview(command))
        command_query(command, false, buffer_slice(&((struct surveying *)command)->query),
                      surveyed);
}

const struct command_kind overview_command = {"overview", "search state limit after",
                                              sizeof(struct surveying), check_overview,
                                              .start = start_overview};

static uint64_t read_days(struct command *command)
{
    return fields_number(&command->fields, "days", 1, DEFAULT_DAYS);
}

static void check_daily_usage(struct command *command)
{
    if (read_days(command) > MOST_DAYS)
        fields_refuse(&command->fields, "days", JOIN(command->scratch, "is over ", MOST_DAYS));
}

static void summed(struct command *command, const struct tables *tables)
{
    struct buffer *out = &command->out;
    struct table table = sql_table(tables, 0);
    PUT(out, "[");
    for (const struct row *row = table.rows; table.count > 0; table.count--, row++) {
        struct usage usage = {.is_unpriced = sql_number(row, 4) > 0};
        uint64_t *const sums[] = {&usage.input,  &usage.cache_read, &usage.cache_write,
                                  &usage.output, &usage.reasoning,  &usage.cost};
        struct slice rest = row->cells[3];
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            slice_to_number(slice_split(&rest, ' '), sums[i]);
        struct buffer member = buffer_in(command->scratch);
        usage_put(&member, &usage);
        buffer_comma(out);
        PUT(out, "{\"day\":", quoted(row->cells[0]), ",\"model\":\"", row->cells[1],
            "\",\"requests\":", sql_number(row, 2), ",",
            slice_from(buffer_slice(&member), strlen("\"usage\":{")));
    }
    PUT(out, "]");
    command_reply(command, buffer_slice(out));
}

static void start_daily_usage(struct command *command)
{
    if (!command_needs_overview(command)) return;
    uint64_t tomorrow = bridge_wall_clock(&command->instance->bridge) / DAY_MS + 1;
    struct buffer query = buffer_in(command->scratch);
    PUT_SQL(&query, SQL_SUM_USAGE, tomorrow - MIN_OF(tomorrow, read_days(command)));
    command_query(command, false, buffer_slice(&query), summed);
}

const struct command_kind daily_usage_command = {"daily_usage", "days", .check = check_daily_usage,
                                                 .start = start_daily_usage};
