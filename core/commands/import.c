/* `import`: a new scope from the lines of an export. */
#include "commands/copy.h"
#include "journal/portable.h"

static void check_import(struct command *command)
{
    command_read_scope(command);
    fields_require(&command->fields, "lines");
    fields_text(&command->fields, "lines");
}

/* Returns what is wrong with a line that follows the header, or nothing. */
static struct slice import_line(struct copying *copying, yyjson_val *line)
{
    struct commit commit;
    struct slice fault = portable_read_commit(&commit, &copying->arena, line);
    if (fault.len == 0) copy_commit(copying, &commit);
    return fault;
}

static void decide_import(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    struct copying *copying = (struct copying *)command;
    if (!copy_begin(copying)) return;
    struct slice rest = fields_text(&command->fields, "lines");
    if (slice_starts_with(rest, "\xEF\xBB\xBF")) rest = slice_from(rest, 3);

    enum { BEFORE_HEADER, IN_COMMITS, AFTER_END } part = BEFORE_HEADER;
    for (size_t number = 1; rest.len > 0 && copy_has_room(copying); number++) {
        struct slice text = slice_split(&rest, '\n');
        while (text.len > 0 && (uint8_t)text.ptr[text.len - 1] <= ' ') text.len--;
        if (text.len == 0) continue;

        yyjson_val *line = json_parse(&copying->arena, text);
        struct slice fault = NO_SLICE;
        if (part == BEFORE_HEADER) {
            fault = portable_check_header(&copying->arena, line);
            part = IN_COMMITS;
        } else if (line == NULL || part == AFTER_END) {
            fault = slice_of(line == NULL ? "it is not JSON" : "it follows the end of the session");
        } else if (portable_is_end(line)) {
            part = AFTER_END;
        } else {
            fault = import_line(copying, line);
        }
        if (fault.len == 0) continue;
        command_refuse(command, "invalid", JOIN(command->scratch, "line ", number, ": ", fault));
        return;
    }
    if (part == AFTER_END || !copy_has_room(copying)) {
        copy_finish(copying);
    } else {
        command_refuse(command, "invalid",
                       slice_of(part == BEFORE_HEADER
                                    ? "there is nothing to import"
                                    : "the export is cut short: its last line is missing"));
    }
}

const struct command_kind import_command = {
    "import",           "scope lines",         sizeof(struct copying), check_import,
    .runs_alone = true, .creates_scope = true, .decide = decide_import};
