/* Opens agents as a program does that was built against release 0.1.0, or against a later header.
 */
#define cairn_agent_open inline_open /* NOLINT(readability-identifier-naming) */
#include <cairn_native.h>
#undef cairn_agent_open

#include <stdio.h>
#include <string.h>

cairn_agent *cairn_agent_open(const void *options);

static void run(cairn_call *call, void *context)
{
    puts(context);
    cairn_call_reply(call, "Ran.");
}

static void ask(cairn_agent *agent)
{
    const char *answer = cairn_agent_ask(agent, NULL, "Go.");
    puts(answer != NULL ? answer : cairn_agent_error(agent));
    cairn_agent_close(agent);
}

int main(void)
{
    enum {
        OLD_TOOL = offsetof(cairn_tool, context),
        OLD = offsetof(cairn_options, on_session_event)
    };
    puts(cairn_version());
    const cairn_tool tools[] = {{"first", .run = run}, {"second", .run = run}};
    cairn_tool packed[2];
    memset(packed, 0xFF, sizeof packed);
    for (size_t i = 0; i < 2; i++) memcpy((char *)packed + (i * OLD_TOOL), &tools[i], OLD_TOOL);
    cairn_options old = {":memory:", .tools = packed, .tool_count = 2, .context = "shared"};
    memset((char *)&old + OLD, 0xFF, sizeof old - OLD);
    ask(cairn_agent_open(&old));

    struct {
        cairn_options known;
        const char *later;
    } larger = {{":memory:", .tools = tools, .tool_count = 2, .context = "shared"}};
    ask(cairn_agent_open_sized(&larger.known, sizeof larger, sizeof(cairn_tool)));
    larger.later = "set";
    ask(cairn_agent_open_sized(&larger.known, sizeof larger, sizeof(cairn_tool)));
    return 0;
}
