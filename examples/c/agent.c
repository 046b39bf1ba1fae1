/* A durable agent with a C function as its tool.
 *
 *   cc agent.c $(pkg-config --cflags --libs cairn) -o agent
 *   ./agent first "How full is /tmp?"
 *
 * Kill it and run the same line again: the turn carries on, or gives the answer it had. */
#include <cairn_native.h>
#include <stdio.h>
#include <sys/statvfs.h>

static void free_space(cairn_call *call, void *context)
{
    (void)context;
    const char *path = cairn_call_argument(call, "path");
    struct statvfs disk;
    if (path == NULL || statvfs(path, &disk) != 0) {
        cairn_call_fail(call, "there is no such path");
        return;
    }
    char text[64];
    snprintf(text, sizeof text, "%.1f GB", (double)disk.f_bavail * (double)disk.f_frsize / 1e9);
    cairn_call_reply(call, text);
}

int main(int argc, char **argv)
{
    if (argc != 3) return fputs("usage: agent REQUEST_ID PROMPT\n", stderr), 2;
    const cairn_tool tools[] = {{
        .name = "free_space",
        .description = "The free space on the disk that holds a path.",
        .parameters = "{\"type\":\"object\",\"properties\":{\"path\":{\"type\":\"string\"}}}",
        .run = free_space,
        .replay_safe = true,
    }};
    cairn_agent *agent =
        cairn_agent_open(&(cairn_options){.database = "agent.db", .tools = tools, .tool_count = 1});

    const char *answer = cairn_agent_ask(agent, argv[1], argv[2]);
    if (answer != NULL) puts(answer);
    if (answer == NULL) fprintf(stderr, "%s\n", cairn_agent_error(agent));
    cairn_agent_close(agent);
    return answer == NULL;
}
