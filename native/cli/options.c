#include "cli/options.h"

#include <getopt.h>

#include "base/text.h"

enum { HELP_COLUMN = 26, FIRST_LONG_CODE = 256 };

struct flag {
    const char *name;
    char letter;
    const char *value; /* What help calls it, or NULL if it takes none. */
    size_t offset;
    const char *help;
};

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct flag table[] = {
    {"session",   's', "NAME",  AT(session),   "Use this session"},
    {"continue",  'c', NULL,    AT(latest),    "Use the latest session"},
    {"yes",       'y', NULL,    AT(yes),       "Run commands and change files without asking"},
    {"unconfined", 0,  NULL,    AT(unconfined), "Let commands that nobody approved write anywhere"},
    {"provider",  'p', "NAME",  AT(provider),  "claude, codex or chat (default: by the key that is set)"},
    {"model",     'm', "ID",    AT(model),     "Any model (default: the provider's, or a server's only one)"},
    {"thinking",  0,   "LEVEL", AT(thinking),  "none, low, medium, high, xhigh or max"},
    {"attach",    'i', "FILE",  AT(attachments), "Add a PDF, or a PNG, JPEG, GIF or WebP image; may be repeated"},
    {"image",     0,   "FILE",  AT(attachments), "The same as --attach"},
    {"socket",    0,   NULL,    AT(socket),    "Reach codex over its WebSocket"},
    {"subagents", 0,   NULL,    AT(subagents), "Let the model start subagents"},
    {"code-mode", 0,   NULL,    AT(code_mode), "Let the model call tools from JavaScript"},
    {"executor",  0,   "URL",   AT(executor),  "Run that JavaScript and its tools on `cairn hand --listen`"},
    {"config",    0,   "JSON",  AT(config),    "Further settings, such as '{\"limits\":{\"steps\":50}}'"},
    {"max-cost",  0,   "DOLLARS", AT(max_cost), "Stop a turn once it has cost this much"},
    {"output-schema", 0, "FILE", AT(output_schema), "Answer with JSON that fits this JSON Schema"},
    {"workspace", 'C', "DIR",   AT(workspace), "Work in this folder (default: the current one)"},
    {"db",        0,   "FILE",  AT(db),        "The database (default: one for each workspace)"},
    {"json",      0,   NULL,    AT(json),      "Print JSON lines"},
    {"verbose",   'v', NULL,    AT(verbose),   "Show all that each call was given and returned"},
    {"all",       0,   NULL,    AT(all),       "Answer every waiting call of the session"},
    {"reason",    0,   "TEXT",  AT(reason),    "Tell the model why"},
    {"follow",    'f', NULL,    AT(follow),    "Keep printing events as they are committed"},
    {"limit",     'n', "COUNT", AT(limit),     "How many to list (default: 20)"},
    {"turn",      0,   "ID",    AT(turn),      "Copy through this turn (default: the last finished)"},
    {"listen",    0,   "PORT",  AT(listen),    "Be an executor, on loopback or on ADDRESS:PORT"},
    {"connect",   0,   "URL",   AT(connect),   "Be a hand, and dial this ws or wss URL"},
    {"name",      0,   "NAME",  AT(name),      "What turns call this hand (default: the host name)"},
    {"tools",     0,   "LIST",  AT(tools),     "Offer bash,read,write,edit,mcp__NAME (default: none)"},
    {"help",      'h', NULL,    AT(help),      "Show this help"},
    {"version",   'V', NULL,    AT(version),   "Show the version"},
};
/* clang-format on */

static bool is_among(const struct flag *flag, const char *flags)
{
    for (struct slice rest = slice_of(flags); rest.len > 0;) {
        if (slice_is(slice_split(&rest, ' '), flag->name)) return true;
    }
    return false;
}

static struct slice take(struct options *options, struct arena *arena, int code)
{
    size_t i = 0;
    while (code != table[i].letter && code != FIRST_LONG_CODE + (int)i) i++;
    const char **field = (const char **)((char *)options + table[i].offset);
    if (field == options->attachments) {
        if (options->attachment_count == MOST_ATTACHMENTS)
            return JOIN(arena, "at most ", MOST_ATTACHMENTS, " attachments");
        field += options->attachment_count++;
    }
    if (table[i].value != NULL && optarg[0] == '\0')
        return JOIN(arena, "--", table[i].name, " is empty");
    *field = table[i].value != NULL ? optarg : "";
    options->given |= UINT64_C(1) << i;
    return NO_SLICE;
}

struct slice options_read(struct options *options, struct arena *arena, int argc, char **argv)
{
    struct option longs[COUNT_OF(table) + 1] = {0};
    char letters[2 * COUNT_OF(table) + 2] = ":";
    for (size_t i = 0, at = 1; i < COUNT_OF(table); i++) {
        longs[i] =
            (struct option){table[i].name, table[i].value != NULL, NULL, FIRST_LONG_CODE + (int)i};
        if (table[i].letter != 0) letters[at++] = table[i].letter;
        if (table[i].letter != 0 && table[i].value != NULL) letters[at++] = ':';
    }
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        char letter[] = {'-', (char)optopt, '\0'};
        const char *word = optopt != 0 && optopt < FIRST_LONG_CODE ? letter : argv[optind - 1];
        if (code == ':') return JOIN(arena, word, " needs a value");
        if (code == '?' && (optopt == ' ' || optopt < 0 || strchr(word, ' ') != NULL))
            return slice_of("put -- before a prompt that begins with a dash");
        if (code == '?') return JOIN(arena, "unknown option ", word);
        struct slice error = take(options, arena, code);
        if (error.len > 0) return error;
    }
    options->arguments = argv + optind;
    options->argument_count = (size_t)(argc - optind);
    if (options->session != NULL && text_has_control(slice_of(options->session)))
        return slice_of("--session holds a control character");
    bool names_two = options->session != NULL && options->latest != NULL;
    return names_two ? slice_of("give --session or --continue, not both") : NO_SLICE;
}

struct slice options_allow(const struct options *options, struct arena *arena, const char *flags)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if ((options->given >> i & 1) == 0 || is_among(&table[i], flags)) continue;
        return JOIN(arena, "this command does not take --", table[i].name);
    }
    return NO_SLICE;
}

void pad_to(struct buffer *out, size_t column)
{
    size_t length = 0;
    while (length < out->len && out->ptr[out->len - 1 - length] != '\n') length++;
    for (size_t i = 0; i < 2 || length + i < column; i++) PUT(out, " ");
}

void options_put_help(struct buffer *out, const char *flags)
{
    for (const struct flag *flag = table; flag < table + COUNT_OF(table); flag++) {
        if (!is_among(flag, flags)) continue;
        char letter[] = {'-', flag->letter, ',', '\0'};
        PUT(out, "  ", flag->letter != 0 ? letter : "   ", " --", flag->name);
        if (flag->value != NULL) PUT(out, " ", flag->value);
        pad_to(out, HELP_COLUMN);
        PUT(out, flag->help, "\n");
    }
}
