/* `import`: a new scope from the lines of an export, all at once or in parts.
 *
 * The cursor between parts holds all that is known of the import, so the instance keeps nothing. */
#include "commands/copy.h"
#include "commands/submit.h"
#include "journal/portable.h"

enum { BEFORE_HEADER, IN_COMMITS, AFTER_END, CURSOR_NUMBERS = 5 };

struct importing {
    struct copying copying;
    struct slice rest;
    struct slice context;
    uint64_t line_number; /* Of the last that was read. */
    uint64_t stage;
    bool has_more;
    bool has_written; /* All of this part. */
};

/* Returns what is wrong with the line, or nothing. */
static struct slice import_line(struct importing *importing, struct slice text)
{
    struct arena *arena = &importing->copying.arena;
    if (importing->line_number == 1 && slice_starts_with(text, "\xEF\xBB\xBF"))
        text = slice_from(text, 3);
    while (text.len > 0 && (uint8_t)text.ptr[text.len - 1] <= ' ') text.len--;
    if (text.len == 0) return NO_SLICE;

    yyjson_val *line = json_parse(arena, text);
    if (importing->stage == BEFORE_HEADER) {
        importing->stage = IN_COMMITS;
        if (line == NULL && slice_contains(text, "}{"))
            return slice_of("the lines have no line feeds between them");
        return portable_check_header(arena, line);
    }
    if (line == NULL) return slice_of("it is not JSON");
    if (importing->stage != IN_COMMITS) return slice_of("it follows the end of the session");
    if (portable_is_end(line)) {
        importing->stage = AFTER_END;
        return NO_SLICE;
    }
    struct commit commit;
    struct slice fault = portable_read_commit(&commit, arena, line, importing->context);
    if (fault.len == 0) copy_commit(&importing->copying, &commit);
    return fault;
}

static void refuse(struct copying *copying, struct slice why)
{
    copy_fail(copying, &(struct fault){"invalid", why});
}

static void import_lines(struct copying *copying)
{
    struct importing *importing = (struct importing *)copying;
    struct command *command = &copying->command;
    if (importing->has_written) {
        command_reply(command, JOIN(command->scratch, "{\"next_cursor\":\"", copying->scope_id, ":",
                                    copying->position, ":", copying->last_context, ":",
                                    importing->line_number, ":", importing->stage, "\"}"));
        return;
    }
    while (importing->rest.len > 0 && copy_has_room(copying)) {
        importing->line_number++;
        struct slice fault = import_line(importing, slice_split(&importing->rest, '\n'));
        if (fault.len == 0) continue;
        refuse(copying, JOIN(command->scratch, "line ", importing->line_number, ": ", fault));
        return;
    }
    if (importing->rest.len > 0 || importing->has_more) {
        /* A cursor may outlive this process, so it must not name what a power cut could undo. */
        importing->has_written = importing->rest.len == 0;
        copy_flush(copying, importing->has_written);
    } else if (importing->stage == AFTER_END) {
        copy_finish(copying);
    } else {
        refuse(copying, slice_of(importing->stage == BEFORE_HEADER
                                     ? "there is nothing to import"
                                     : "the export is cut short: its last line is missing"));
    }
}

static void check_import(struct command *command)
{
    struct importing *importing = (struct importing *)command;
    struct copying *copying = &importing->copying;
    struct fields *fields = &command->fields;
    command_read_scope(command);
    fields_require(fields, "lines");
    importing->rest = fields_text(fields, "lines");
    importing->has_more = fields_flag(fields, "more", false);
    importing->context = submit_read_context(command);
    copying->fill = import_lines;
    if (fields_value(fields, "after") == NULL) return;

    uint64_t *numbers[CURSOR_NUMBERS] = {&copying->scope_id, &copying->position,
                                         &copying->last_context, &importing->line_number,
                                         &importing->stage};
    struct slice cursor = fields_text(fields, "after");
    bool is_cursor = true;
    for (size_t i = 0; i < CURSOR_NUMBERS; i++)
        is_cursor &= slice_to_number(slice_split(&cursor, ':'), numbers[i]);
    if (!is_cursor || copying->scope_id == 0 || copying->position - 1 >= POSITION_END / 2)
        fields_refuse(fields, "after", slice_of("is not the cursor of an import"));
}

static void decide_import(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    copy_begin((struct copying *)command);
}

const struct command_kind import_command = {
    "import",           "scope lines after more context", sizeof(struct importing), check_import,
    .runs_alone = true, .decide = decide_import};
