/* An agent of libcairn that obeys lines on its input, like writer.mjs, and answers each with one.
 */
#include <cairn_native.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    if (file == NULL) return NULL;
    fgetc(file);
    fclose(file);
    return "";
}

/* Gives the id of a child that outlives this process. */
static const char *fork_sleeper(void)
{
    static char id[20];
    pid_t child = fork();
    if (child == 0) {
        for (int fd = 0; fd < 3; fd++) close(fd);
        _exit((int)sleep(60));
    }
    snprintf(id, sizeof id, "%d", child);
    return id;
}

/* The arguments are the database and the session. WORKSPACE may name a folder for tools. */
int main(int argc, char **argv)
{
    if (argc != 3) return 2;
    setlinebuf(stdout);
    cairn_agent *agent = cairn_agent_open(&(cairn_options){
        .database = argv[1], .session = argv[2], .workspace = getenv("WORKSPACE")});
    cairn_agent *second = NULL;
    puts(cairn_agent_error(agent) == NULL ? "ready" : cairn_agent_error(agent));
    for (char line[1000]; fgets(line, sizeof line, stdin) != NULL;) {
        const char *command = strtok(line, " \n");
        const char *argument = strtok(NULL, "\n");
        const char *result = "";
        if (strcmp(command, "ask") == 0) result = cairn_agent_ask(agent, argument, argument);
        if (strcmp(command, "send") == 0) result = cairn_agent_command(agent, argument);
        if (strcmp(command, "read") == 0) result = read_file(argument);
        if (strcmp(command, "fork") == 0) result = fork_sleeper();
        if (strcmp(command, "close") == 0) cairn_agent_close(agent);
        if (strcmp(command, "close-second") == 0) cairn_agent_close(second);
        if (strcmp(command, "open-second") == 0)
            second = cairn_agent_open(&(cairn_options){.database = argv[1], .session = "second"});
        if (result != NULL) printf("ok %s\n", result);
        if (result == NULL) printf("error %s\n", cairn_agent_error(agent));
    }
    return 0;
}
