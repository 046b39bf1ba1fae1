/* Exercises cairn_native.h as an installed library. The model's script is in install.slow.test.mjs.
 */
#include <cairn_native.h>
#include <stdio.h>
#include <string.h>

struct seen {
    int runs;
    char waiting[64];
};

static void count(cairn_call *call, void *context)
{
    ((struct seen *)context)->runs++;
    printf("input %s %s\n", cairn_call_input(call), cairn_call_argument(call, "by"));
    if (cairn_call_argument(call, "absent") == NULL) cairn_call_reply(call, cairn_call_id(call));
}

static void watch(const char *json, void *context)
{
    if (strstr(json, "\"approval.requested\"") == NULL) return;
    sscanf(strstr(json, "\"call_id\""), "\"call_id\":\"%63[^\"]",
           ((struct seen *)context)->waiting);
}

static void show(const char *label, cairn_agent *agent, const char *result)
{
    printf("%s %s\n", label, result != NULL ? result : cairn_agent_error_kind(agent));
}

static void show_refusal(cairn_options options)
{
    cairn_agent *agent = cairn_agent_open(&options);
    show("open", agent, cairn_agent_ask(agent, NULL, "Never sent."));
    cairn_agent_close(agent);
}

/* The argument is an `approve` command for CALL_ID. */
int main(int argc, char **argv)
{
    if (argc != 2) return 2;
    struct seen seen = {0};
    const cairn_tool tool = {.name = "count", .run = count, .approval = true};
    cairn_options options = {.database = "library.db",
                             .tools = &tool,
                             .tool_count = 1,
                             .workspace = ".",
                             .approve_all = true,
                             .on_event = watch,
                             .context = &seen};
    show_refusal((cairn_options){.database = "never.db", .config = "{\"modle\":1}"});
    show_refusal((cairn_options){.database = "never.db", .config = "{\"remote\":true}"});
    show_refusal((cairn_options){.database = "never.db", .api_key = "whose-is-this"});
    cairn_agent *agent = cairn_agent_open(
        &(cairn_options){.database = "never.db", .api_key = "whose-is-this", .base_url = ""});
    show("open", agent, cairn_agent_error(agent) == NULL ? "done" : NULL);
    cairn_agent_close(agent);
    agent = cairn_agent_open(&options);
    show_refusal(options);
    show("ask", agent, cairn_agent_ask(agent, "one", "Go."));
    cairn_agent_close(agent);

    char approve[200];
    const char *id = strstr(argv[1], "CALL_ID");
    snprintf(approve, sizeof approve, "%.*s%s%s", (int)(id - argv[1]), argv[1], seen.waiting,
             id + strlen("CALL_ID"));
    agent = cairn_agent_open(&options);
    show("command", agent, cairn_agent_command(agent, "{\"approve\":"));
    show("command", agent, cairn_agent_command(agent, approve));
    show("ask", agent, cairn_agent_ask(agent, "one", "Go."));
    show("ask", agent, cairn_agent_ask(agent, "one", "Another prompt."));
    show("ask", agent, cairn_agent_ask(agent, NULL, cairn_agent_ask(agent, "one", "Go.")));
    cairn_agent_close(agent);
    printf("runs %d\n", seen.runs);
    return 0;
}
