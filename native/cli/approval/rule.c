#include "cli/approval/rule.h"

#include "host/system.h"
#include "model/config/config.h"

enum { TOOL_NAME_BYTES = 64 };

/* The arguments by which a program that people often allow does something else. */
struct loophole {
    const char *programs;
    const char *subcommands; /* NULL for all. */
    const char *options;     /* Long ones, without their dashes. */
    const char *letters;
    const char *words;
};

static const struct loophole loopholes[] = {
    {"git", NULL, "output ext-diff exec upload-pack receive-pack", "", ""},
    {"git", "grep", "open-files-in-pager", "O", ""},
    {"git", "rebase difftool", "extcmd", "x", ""},
    {"git", "clone init", "config template", "cu", ""},
    {"git", "archive format-patch", "output-directory", "o", ""},
    {"git", "bisect submodule", "", "", "run foreach"},
    {"find", NULL, "", "", "-exec -execdir -ok -okdir -delete -fls -fprint -fprint0 -fprintf"},
    {"rg", NULL, "pre hostname-bin", "", ""},
    {"fd fdfind", NULL, "exec exec-batch", "xX", ""},
    {"sort", NULL, "output compress-program", "o", ""},
    {"tree", NULL, "", "oR", ""},
    {"make gmake", NULL, "eval file makefile directory", "ECf", ""},
    {"npm pnpm", NULL, "script-shell node-options", "", ""},
    {"cargo", NULL, "config", "", ""},
    {"go", NULL, "exec toolexec vettool ldflags o", "", ""},
};

/* What "always" offers. A * stands for the name of a script or a target. A list of what not to
 * offer would have to know every program that can run another. */
static const char offers[] =
    "ls,find,grep,rg,wc,pwd,"
    "git status,git diff,git log,git show,git blame,git grep,git ls-files,git add,git commit,"
    "make *,just *,npm test,npm run *,pnpm test,pnpm run *,yarn test,yarn run *,bun test,"
    "node --test,tsc,npx tsc,npx vitest,npx jest,npx eslint,"
    "pytest,python -m pytest,python3 -m pytest,python -m unittest,python3 -m unittest,"
    "uv run pytest,ruff check,ruff format,mypy,"
    "cargo build,cargo check,cargo test,cargo clippy,cargo fmt,go build,go test,go vet,"
    "cmake --build,ctest,dotnet build,dotnet test,mvn test,./gradlew test,swift build,swift test";

static bool is_program(struct words command, const char *programs)
{
    struct slice name = command.of[0];
    while (slice_contains(name, "/")) slice_split(&name, '/');
    return slice_is_among(name, programs);
}

/* Most programs take the start of a long option's name for the whole, and Go's take one dash. */
static bool opens(const struct loophole *loophole, struct slice word, bool takes_one_dash)
{
    if (word.len > 0 && slice_is_among(word, loophole->words)) return true;
    if (!slice_starts_with(word, "-")) return false;
    bool has_two = slice_starts_with(word, "--");
    for (const char *letter = loophole->letters; !has_two && *letter != '\0'; letter++) {
        if (slice_find(word, 0, *letter) < word.len) return true;
    }
    struct slice value = slice_from(word, has_two ? 2 : 1);
    struct slice name = slice_split(&value, '=');
    if (name.len == 0 || !(has_two || takes_one_dash)) return false;
    for (struct slice rest = slice_of(loophole->options); rest.len > 0;) {
        struct slice option = slice_split(&rest, ' ');
        if (!takes_one_dash) option.len = MIN_OF(option.len, name.len);
        if (slice_equals(option, name)) return true;
    }
    return false;
}

static bool has_subcommand(struct words command, const char *subcommands)
{
    for (size_t i = 1; i < command.count; i++) {
        if (slice_is_among(command.of[i], subcommands)) return true;
    }
    return false;
}

/* Looks at the words from `start` on. Those of the rule are the user's own choice. */
static bool has_loophole(struct words command, size_t start)
{
    /* Before its subcommand, git takes -c alias.x=!command and the like. */
    if (start == 1 && command.count > 1 && is_program(command, "git") &&
        slice_starts_with(command.of[1], "-"))
        return true;
    for (size_t i = start; i < command.count && is_program(command, "make gmake just"); i++) {
        if (slice_contains(command.of[i], "=") && command.of[i].ptr[0] != '-') return true;
    }
    for (const struct loophole *each = loopholes; each < loopholes + COUNT_OF(loopholes); each++) {
        if (!is_program(command, each->programs) ||
            (each->subcommands != NULL && !has_subcommand(command, each->subcommands)))
            continue;
        for (size_t i = start; i < command.count; i++) {
            if (opens(each, command.of[i], is_program(command, "go"))) return true;
        }
    }
    return false;
}

const char *rule_fault(struct arena *arena, struct slice rule)
{
    if (slice_starts_with(rule, MCP_PREFIX)) {
        bool is_tool = config_is_word(rule) && rule.len <= TOOL_NAME_BYTES &&
                       slice_contains(slice_from(rule, strlen(MCP_PREFIX)), "__") &&
                       !slice_ends_with(rule, "__");
        return is_tool ? NULL : "name one tool, as in mcp__server__tool";
    }
    static const char *const tools[] = {"bash", "read", "write", "edit"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (equals_in_any_case(rule, tools[i]))
            return "it names a tool, and a rule is the start of a command";
    }
    /* It comes with text from a web page, and bash takes it for a letter. */
    if (slice_contains(rule, "\u00A0")) return "it holds a no-break space";
    return simple_command_read(arena, rule).count > 0
               ? NULL
               : "give a program and its first arguments, with no wildcard, variable, operator or "
                 "shell builtin";
}

bool rule_matches(struct arena *arena, struct slice rule, struct words command)
{
    struct words start = simple_command_read(arena, rule);
    if (start.count == 0 || start.count > command.count || slice_starts_with(rule, MCP_PREFIX))
        return false;
    for (size_t i = 0; i < start.count; i++) {
        if (!slice_equals(start.of[i], command.of[i])) return false;
    }
    return !has_loophole(command, start.count);
}

static bool is_target(struct slice word)
{
    if (word.len == 0 || word.len > TOOL_NAME_BYTES || word.ptr[0] == '-') return false;
    while (word.len > 0 && config_is_word(slice_split(&word, ':'))) {
        if (word.len == 0) return true;
    }
    return false;
}

struct slice rule_suggest(struct arena *arena, struct words command)
{
    for (struct slice rest = slice_of(offers); rest.len > 0;) {
        struct slice rule = slice_split(&rest, ',');
        if (slice_ends_with(rule, "*")) {
            rule.len--;
            size_t place = simple_command_read(arena, rule).count;
            if (place >= command.count || !is_target(command.of[place])) continue;
            rule = JOIN(arena, rule, command.of[place]);
        }
        if (rule_matches(arena, rule, command)) return rule;
    }
    return NO_SLICE;
}
