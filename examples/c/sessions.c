/* Three sessions at once on one thread, in the program's own poll loop. The tool is slow and holds
 * up nobody. One order is cancelled while it brews.
 *
 *   cc sessions.c $(pkg-config --cflags --libs cairn) -o sessions && ./sessions */
#include <cairn_native.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MOST_POTS = 16, BREW_MS = 1000, TICK_MS = 50 };

static const char *const guests[] = {"ada", "bob", "cy"};
static struct {
    cairn_call *call;
    long long ready_at;
} pots[MOST_POTS];

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000LL) + (now.tv_nsec / 1000000);
}

/* It only starts the work. tend_pots answers. */
static void brew(cairn_call *call, void *agent)
{
    int pot = 0;
    while (pot < MOST_POTS && pots[pot].call != NULL) pot++;
    if (pot == MOST_POTS) {
        cairn_call_fail(call, "Every pot is in use.");
        return;
    }
    pots[pot].call = call;
    pots[pot].ready_at = now_ms() + BREW_MS;
    if (strcmp(cairn_call_session(call), "cy") == 0) /* Cy has to leave. */
        cairn_agent_cancel(*(cairn_agent **)agent, "cy", cairn_call_request_id(call));
}

static void tend_pots(void)
{
    for (int pot = 0; pot < MOST_POTS; pot++) {
        cairn_call *call = pots[pot].call;
        if (call == NULL || (now_ms() < pots[pot].ready_at && !cairn_call_cancelled(call)))
            continue;
        if (cairn_call_cancelled(call))
            printf("%s's tea is poured away\n", cairn_call_session(call));
        cairn_call_reply(call, "The tea is ready."); /* A cancelled call is answered too. */
        pots[pot].call = NULL;
    }
}

static void done(const cairn_result *result, void *waiting)
{
    printf("%s: %s\n", result->session, result->text != NULL ? result->text : result->error);
    --*(int *)waiting;
}

int main(void)
{
    cairn_agent *agent = NULL;
    const cairn_tool tool = {.name = "brew",
                             .description = "Brew a pot of tea.",
                             .run = brew,
                             .context = (void *)&agent,
                             .deferred = true};
    agent =
        cairn_agent_start(&(cairn_options){.database = "tea.db", .tools = &tool, .tool_count = 1});

    int waiting = 0;
    for (int i = 0; i < 3; i++) {
        cairn_turn turn = {guests[i], .prompt = "Tea, please.", .done = done, .context = &waiting};
        if (cairn_agent_send(agent, &turn) != NULL) waiting++;
    }
    while (cairn_agent_step(agent, 0) && waiting > 0) {
        int timeout = cairn_agent_timeout(agent);
        struct pollfd ready = {.fd = cairn_agent_fd(agent), .events = POLLIN};
        poll(&ready, 1, timeout < TICK_MS ? timeout : TICK_MS);
        tend_pots();
    }

    bool has_failed = cairn_agent_error(agent) != NULL;
    if (has_failed) fprintf(stderr, "%s\n", cairn_agent_error(agent));
    cairn_agent_close(agent);
    tend_pots();
    return has_failed;
}
