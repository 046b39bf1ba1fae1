#include "cli/conversation/slash.h"

#include <unistd.h>

#include "cli/retry.h"
#include "cli/screen/notice.h"
#include "cli/turn.h"

enum { SUMMARY_COLUMN = 15 };

struct slash_command {
    const char *name;
    const char *argument; /* What the help calls it. Empty if it takes none. */
    void (*run)(struct conversation *conversation, struct slice argument); /* NULL for a key. */
    const char *summary; /* NULL for another name of a command. */
};

static void compact(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    conversation->status = turn_run(conversation->program, slice_of("\"compact\":true"));
    retry_suggest(conversation->program, conversation->status, slice_of("/retry"));
}

static void retry(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    struct slice obstacle = retry_run(conversation->program, &conversation->status);
    if (obstacle.len > 0) {
        NOTICE(conversation->program, DIM, "Nothing to retry: ", obstacle, ".");
    } else {
        retry_suggest(conversation->program, conversation->status, slice_of("/retry"));
    }
}

static void leave(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    conversation->has_ended = true;
}

static void help(struct conversation *conversation, struct slice argument);

/* clang-format off */
static const struct slash_command table[] = {
    {"!",        "COMMAND", slash_own_command, "Run it; the model sees its output"},
    {"/undo",    "",        slash_undo,        "Take back the last turn and its edits"},
    {"/retry",   "",        retry,             "Carry on a failed or cancelled turn"},
    {"/model",   " [ID]",   slash_model,       "Show or switch the model"},
    {"/usage",   "",        slash_usage,       "Show tokens and cost"},
    {"/compact", "",        compact,           "Summarise to free context"},
    {"/new",     "",        slash_new,         "Start a new session"},
    {"/help",    "",        help,              "Show this"},
    {"/exit",    "",        leave,             "Leave, as Ctrl-D does"},
    {"/quit",    "",        leave,             NULL},
    {"Enter",    "",        NULL,              "Send, or steer the turn"},
    {"Alt-Enter", "",       NULL,              "Begin another line"},
    {"Esc, Ctrl-C", "",     NULL,              "Stop the turn"},
    {"Up, Ctrl-R", "",      NULL,              "Recall or search"},
};
/* clang-format on */

static void help(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    struct program *program = conversation->program;
    for (const struct slash_command *row = table; row < table + COUNT_OF(table); row++) {
        if (row->summary == NULL) continue;
        struct buffer label = buffer_in(&program->scratch);
        PUT(&label, "  ", row->name, row->argument);
        pad_to(&label, SUMMARY_COLUMN);
        notice_show(program, DIM, buffer_slice(&label), slice_of(row->summary));
    }
}

/* "!", or a slash and a word, or else nothing. A path has more to it. */
static struct slice name_in(struct slice line)
{
    if (slice_starts_with(line, "!")) return slice_of("!");
    if (!slice_starts_with(line, "/")) return NO_SLICE;
    size_t end = 1;
    while (end < line.len && is_ascii_letter(line.ptr[end])) end++;
    bool ends_word = end == line.len || trim_space((struct slice){line.ptr + end, 1}).len == 0;
    return ends_word ? (struct slice){line.ptr, end} : NO_SLICE;
}

static const struct slash_command *command_named(struct slice name)
{
    for (const struct slash_command *row = table; row < table + COUNT_OF(table); row++) {
        if (equals_in_any_case(name, row->name)) return row;
    }
    return NULL;
}

bool slash_is_command(struct arena *scratch, struct slice line)
{
    line = trim_space(line);
    struct slice name = name_in(line);
    if (name.len == 0) return false;
    /* "/tmp is full" is a message, and "/modle x" a mistake. */
    return command_named(name) != NULL || name.len == line.len ||
           access(c_string(scratch, name), F_OK) != 0;
}

bool slash_run(struct conversation *conversation, struct slice line)
{
    struct program *program = conversation->program;
    if (slice_is_among(trim_space(line), "exit quit")) line = slice_of("/exit");
    if (!slash_is_command(&program->scratch, line)) return false;
    line = trim_space(line);
    struct slice name = name_in(line);
    struct slice argument = trim_space(slice_from(line, name.len));
    const struct slash_command *command = command_named(name);
    if (command == NULL) {
        SAY(program, "there is no command ", name);
        help(conversation, NO_SLICE);
    } else if (argument.len > 0 && command->argument[0] == '\0') {
        SAY(program, name, " takes no argument");
    } else {
        command->run(conversation, argument);
    }
    return true;
}
