/* An agent of many sessions in a poll loop. It takes orders on stdin and says on stdout what
 * happens, a line for each, with tabs between the fields and "-" for NULL. The arguments are a
 * database and a configuration. At the end of the input it closes the agent, and then answers the
 * calls that it holds.
 */
#include <cairn_native.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CALLS = 1024, MOST_FIELDS = 5, LINE_BYTES = 65536 };

static cairn_agent *agent;
static cairn_call *held[MOST_CALLS];
static pthread_t threads[MOST_CALLS];
static size_t thread_count;

static const char *shown(const char *text)
{
    return text != NULL ? text : "-";
}

static void print_result(const cairn_result *result, void *label)
{
    printf("%s\t%s\t%s\t%s\t%s\t%s\t%s\n", (const char *)label, shown(result->session),
           shown(result->request_id), shown(result->kind),
           shown(result->error != NULL ? result->error : result->text), shown(result->output),
           shown(result->json));
}

static void print_event(const cairn_event *event, void *context)
{
    (void)context;
    printf("event\t%s\t%s\t%s\t%s\t%s\t%s\n", event->session, event->type, shown(event->call_id),
           shown(event->text), shown(event->subagent), event->json);
}

static void print_refusal(void)
{
    printf("refused\t%s\t%s\n", cairn_agent_error_kind(agent), cairn_agent_error(agent));
}

static void hold(cairn_call *call, void *context)
{
    (void)context;
    size_t place = 0;
    while (held[place] != NULL) place++;
    held[place] = call;
    printf("held\t%s\t%s\n", cairn_call_session(call), cairn_call_id(call));
}

static void print_cancel(cairn_call *call, void *label)
{
    printf("%s\t%s\t%d\n", (const char *)label, cairn_call_session(call),
           cairn_call_cancelled(call));
}

static void answer_held(const char *session, const char *text)
{
    for (size_t i = 0; i < MOST_CALLS; i++) {
        if (held[i] == NULL ||
            (session != NULL && strcmp(cairn_call_session(held[i]), session) != 0))
            continue;
        cairn_call_reply(held[i], text);
        held[i] = NULL;
    }
}

static void *work(void *call)
{
    do {
        cairn_call_progress(call, "Working.");
        usleep(1000);
    } while (cairn_call_argument(call, "for_ever") != NULL && !cairn_call_cancelled(call));
    cairn_call_reply(call, cairn_call_session(call));
    return NULL;
}

static void start_thread(cairn_call *call, void *context)
{
    (void)context;
    if (pthread_create(&threads[thread_count++], NULL, work, call) != 0) abort();
}

static void describe(cairn_call *call, void *label)
{
    char text[200];
    snprintf(text, sizeof text, "%s %s %s %s", (const char *)label, cairn_call_session(call),
             cairn_call_request_id(call), shown(cairn_call_context(call)));
    cairn_call_reply(call, text);
}

static void give_json(cairn_call *call, void *context)
{
    (void)context;
    cairn_call_reply_json(call, cairn_call_argument(call, "json"));
}

static void give_files(cairn_call *call, void *context)
{
    (void)context;
    static char bytes[LINE_BYTES];
    FILE *file = fopen("picture.png", "rb");
    if (file == NULL) abort();
    cairn_call_attach(call, "image/png", NULL, bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    cairn_call_attach(call, "text/plain", "notes.txt", "Blåbær", strlen("Blåbær"));
    cairn_call_reply(call, "Two files.");
}

static void suspend(cairn_call *call, void *context)
{
    (void)context;
    cairn_call_suspend(call, cairn_call_argument(call, "briefly") != NULL ? 1 : 0);
}

static void call_agent(cairn_call *call, void *context)
{
    (void)context;
    if (!cairn_agent_step(agent, 0)) print_refusal();
    if (cairn_agent_command(agent, "{\"scopes\":{}}") == NULL) print_refusal();
    cairn_agent_send(agent, &(cairn_turn){"inner", "1", "Inner.", NULL, print_result, "done"});
    cairn_call_reply(call, "Sent.");
}

static void use_in_child(void)
{
    if (fork() == 0) {
        if (cairn_agent_send(agent, &(cairn_turn){.prompt = "Child."}) == NULL) print_refusal();
        if (!cairn_agent_step(agent, -1)) print_refusal();
        cairn_agent_close(agent);
        _exit(0);
    }
    wait(NULL);
}

static void obey(char *line)
{
    const char *field[MOST_FIELDS] = {0};
    for (size_t i = 0; i < MOST_FIELDS && line != NULL; i++) {
        field[i] = strsep(&line, "\t");
        if (i > 0 && strcmp(field[i], "-") == 0) field[i] = NULL;
    }
    cairn_turn turn = {field[1], field[2], field[3], field[4], print_result, "done"};
    bool ok = true;
    if (strcmp(field[0], "forget") == 0) turn.done = NULL;
    if (strcmp(field[0], "send") == 0 || turn.done == NULL)
        ok = cairn_agent_send(agent, &turn) != NULL;
    if (strcmp(field[0], "ask") == 0) ok = cairn_agent_ask(agent, NULL, field[1]) != NULL;
    if (strcmp(field[0], "post") == 0)
        ok = cairn_agent_post(agent, field[1], print_result, "reply");
    if (strcmp(field[0], "cancel") == 0) ok = cairn_agent_cancel(agent, field[1], field[2]);
    if (strcmp(field[0], "drain") == 0) ok = cairn_agent_drain(agent, 60000);
    if (strcmp(field[0], "answer") == 0) answer_held(field[1], field[2]);
    if (strcmp(field[0], "fork") == 0) use_in_child();
    if (!ok) print_refusal();
}

/* False at the end of the input. */
static bool read_orders(void)
{
    static char input[LINE_BYTES];
    static size_t length;
    ssize_t count = read(STDIN_FILENO, input + length, sizeof input - length);
    if (count <= 0) return false;
    length += (size_t)count;
    for (char *end; (end = memchr(input, '\n', length)) != NULL;) {
        *end++ = '\0';
        if (strcmp(input, "quit") == 0) return false;
        obey(input);
        length -= (size_t)(end - input);
        memmove(input, end, length);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3) return 2;
    const cairn_tool tools[] = {
        {"hold", .run = hold, .context = "cancelled", .deferred = true, .cancel = print_cancel},
        {"safe_hold", .run = hold, .replay_safe = true, .deferred = true},
        {"thread", .run = start_thread, .deferred = true},
        {"describe", .run = describe, .context = "own"},
        {"pay", .run = describe, .approval = true},
        {"json", .run = give_json, .deferred = true},
        {"files", .run = give_files},
        {"suspend", .run = suspend},
        {"form"},
        {"call_agent", .run = call_agent},
    };
    setlinebuf(stdout);
    agent = cairn_agent_start(&(cairn_options){.database = argv[1],
                                               .config = argv[2],
                                               .tools = tools,
                                               .tool_count = sizeof tools / sizeof tools[0],
                                               .context = "error",
                                               .on_session_event = print_event,
                                               .on_error = print_result});
    struct pollfd ready[] = {{STDIN_FILENO, POLLIN}, {cairn_agent_fd(agent), POLLIN}};
    for (;;) {
        /* Orders are obeyed after the timeout is known, so the descriptor has to tell of them. */
        int timeout = cairn_agent_timeout(agent);
        if (ready[0].revents != 0 && !read_orders()) break;
        poll(ready, 2, timeout);
        if (cairn_agent_step(agent, 0)) continue;
        printf("stopped\t%s\t%s\n", cairn_agent_error_kind(agent), cairn_agent_error(agent));
        break;
    }
    cairn_agent_close(agent);
    answer_held(NULL, "Too late.");
    for (size_t i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
    return 0;
}
