/* Uses libcairn in a process that is short of something, or particular about its own state. The
 * argument names the scene. Each prints one line for each try. */
#define _GNU_SOURCE
#include <cairn_native.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);

/* Allocations by libcairn fail once this many have been made, or from this size on. */
static long allowed = -1;
static size_t too_large = SIZE_MAX;
static bool fails_once;
static bool has_failed;

/* FOREIGN lists the functions in the library that are not cairn's, each by offset and size. */
static bool is_in_cairn(void *address)
{
    Dl_info library;
    if (!dladdr(address, &library) || strstr(library.dli_fname, "libcairn") == NULL) return false;
    size_t offset = (size_t)((char *)address - (char *)library.dli_fbase);
    for (char *rest = getenv("FOREIGN"); rest != NULL && *rest != '\0';) {
        size_t start = strtoul(rest, &rest, 16);
        if (offset - start <= strtoul(rest, &rest, 16)) return false;
    }
    return true;
}

static bool fails(size_t size, void *caller)
{
    if (allowed < 0 && size < too_large) return false;
    if (size < too_large) {
        if (!is_in_cairn(caller)) return false;
        if (allowed > 0) return allowed-- == 0;
        if (fails_once) allowed = -1;
    }
    return has_failed = true;
}

void *malloc(size_t size)
{
    return fails(size, __builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails(nmemb * size, __builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails(size, __builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}

enum { LARGE_BYTES = 6 << 20, LINE_BYTES = 300 };
static char large[LARGE_BYTES + 1];
static const char *tool_result = "Counted.";
static int runs;
static int returns;

static void count(cairn_call *call, void *context)
{
    runs++;
    cairn_call_reply(call, tool_result);
    returns++;
}

static const cairn_tool tool = {.name = "count", .run = count};
static cairn_options options = {
    .database = "agent.db", .tools = &tool, .tool_count = 1, .workspace = ".", .approve_all = true};

static void note_result(const cairn_result *result, void *line)
{
    if (*(char *)line != '\0') puts("done twice");
    if (result->text != NULL) snprintf(line, LINE_BYTES, "%s", result->text);
    if (result->text == NULL) snprintf(line, LINE_BYTES, "%s: %s", result->kind, result->error);
}

static void send(FILE *out, const char *id, const char *prompt)
{
    char line[LINE_BYTES] = "";
    cairn_agent *agent = cairn_agent_start(&options);
    cairn_turn turn = {NULL, id, prompt, .done = note_result, .context = line};
    if (cairn_agent_send(agent, &turn) == NULL) {
        snprintf(line, sizeof line, "%s: %s", cairn_agent_error_kind(agent),
                 cairn_agent_error(agent));
    }
    while (line[0] == '\0' && cairn_agent_step(agent, -1)) {
    }
    fprintf(out, "%s\n", line);
    cairn_agent_close(agent);
}

static void ask(FILE *out, const char *id, const char *prompt)
{
    if (getenv("SEND") != NULL) {
        send(out, id, prompt);
        return;
    }
    cairn_agent *agent = cairn_agent_open(&options);
    const char *answer = cairn_agent_ask(agent, id, prompt);
    if (answer != NULL) fprintf(out, "%s\n", answer);
    if (answer == NULL)
        fprintf(out, "%s: %s\n", cairn_agent_error_kind(agent), cairn_agent_error(agent));
    cairn_agent_close(agent);
}

static int count_descriptors(void)
{
    int found = 0;
    for (int fd = 0; fd < 100; fd++) found += fcntl(fd, F_GETFD) >= 0;
    return found;
}

/* Each try has a process of its own, so that libuv and libcurl start afresh. */
static void run_out_of_descriptors(void)
{
    for (int spare = 0; spare < 30; spare++) {
        if (fork() == 0) {
            char name[20];
            snprintf(name, sizeof name, "%d", spare);
            options.session = name;
            rlim_t limit = count_descriptors() + spare;
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit});
            ask(stdout, "one", "Go.");
            exit(0);
        }
        int status = 0;
        if (wait(&status) < 0 || status != 0) printf("ended with status %d\n", status);
    }
}

/* The first allocation fails, then the second, and so on. After each, the turn is carried on. */
static void run_out_of_memory(void)
{
    ask(stdout, "first", "Go.");
    int descriptors = count_descriptors();
    for (long n = 0; n == 0 || has_failed; n++) {
        char name[20];
        snprintf(name, sizeof name, "%ld", n);
        options.session = name;
        has_failed = false;
        runs = returns = 0;
        allowed = n;
        ask(stdout, "one", "Go.");
        allowed = -1;
        ask(stdout, "one", "Go.");
        if (runs > 1 || returns != runs || count_descriptors() != descriptors)
            printf("%ld: %d runs, %d returns, %d descriptors\n", n, runs, returns,
                   count_descriptors());
    }
}

static void run_out_of_room(void)
{
    memset(large, 'x', LARGE_BYTES);
    too_large = LARGE_BYTES;
    ask(stdout, "prompt", large);
    tool_result = large;
    ask(stdout, "result", "Go.");
    too_large = SIZE_MAX;
    ask(stdout, "result", "Go.");
    printf("%d runs, %d returns\n", runs, returns);
}

static void close_streams(void)
{
    int copy = dup(STDOUT_FILENO);
    FILE *out = copy < 0 ? NULL : fdopen(copy, "w");
    if (out == NULL) exit(1);
    for (int fd = 0; fd < 3; fd++) close(fd);
    ask(out, "one", "Go.");
    fclose(out);
}

static void open_and_daemonize(void)
{
    cairn_agent *agent = cairn_agent_open(&options);
    pid_t parent = getpid();
    if (fork() != 0) _exit(0);
    while (getppid() == parent) usleep(1000);
    const char *answer = cairn_agent_ask(agent, "one", "Go.");
    puts(answer != NULL ? answer : cairn_agent_error(agent));
    cairn_agent_close(agent);
    ask(stdout, "one", "Go.");
}

static bool watches_signals;

int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    static __typeof__(sigaction) *real;
    if (real == NULL) real = dlsym(RTLD_NEXT, "sigaction");
    if (watches_signals && act != NULL) printf("changed signal %d\n", sig);
    return real(sig, act, oact);
}

static void watch_signals(void)
{
    watches_signals = true;
    ask(stdout, "one", "Go.");
}

static void use_locale(void)
{
    puts(setlocale(LC_ALL, "") != NULL ? "set" : "no such locale");
    options.config = "{\"headers\":{\"X-ID\":\"7\"}}";
    ask(stdout, "one", "Go.");
}

static sqlite3 *first_connection;

static int note_connection(sqlite3 *connection)
{
    if (first_connection == NULL) first_connection = connection;
    return SQLITE_OK;
}

static int print_cell(void *context, int count, char **cells, char **names)
{
    return printf("%s %s\n", names[0], cells[0]) < 0;
}

static void read_pragma(void)
{
    sqlite3_auto_extension((void (*)(void))note_connection);
    cairn_agent *agent = cairn_agent_open(&options);
    sqlite3_exec(first_connection, "PRAGMA fullfsync", print_cell, NULL, NULL);
    cairn_agent_close(agent);
}

/* With a copy of SQLite that is not libcairn's. */
static void run_sql(const char *sql)
{
    sqlite3 *connection = NULL;
    sqlite3_open(options.database, &connection);
    if (sqlite3_exec(connection, sql, print_cell, NULL, NULL) != SQLITE_OK)
        puts(sqlite3_errmsg(connection));
    sqlite3_close(connection);
}

static void add_row(cairn_call *call, void *context)
{
    run_sql("CREATE TABLE IF NOT EXISTS own (n); INSERT INTO own VALUES (1)");
    cairn_call_reply(call, "Added.");
}

static void share_database(void)
{
    static const cairn_tool adder = {.name = "count", .run = add_row};
    options.tools = &adder;
    ask(stdout, "one", "Go.");
    run_sql("SELECT count(*) AS rows FROM own; PRAGMA integrity_check");
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    fails_once = argc > 2;
    if (strcmp(argv[1], "ask") == 0) ask(stdout, "one", "Go.");
    if (strcmp(argv[1], "descriptors") == 0) run_out_of_descriptors();
    if (strcmp(argv[1], "memory") == 0) run_out_of_memory();
    if (strcmp(argv[1], "room") == 0) run_out_of_room();
    if (strcmp(argv[1], "streams") == 0) close_streams();
    if (strcmp(argv[1], "daemon") == 0) open_and_daemonize();
    if (strcmp(argv[1], "signals") == 0) watch_signals();
    if (strcmp(argv[1], "locale") == 0) use_locale();
    if (strcmp(argv[1], "sqlite") == 0) share_database();
    if (strcmp(argv[1], "pragma") == 0) read_pragma();
    return 0;
}
