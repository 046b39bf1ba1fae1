/* Asks once, with the base URL, the model and the configuration that are its arguments. */
#include <cairn_native.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 4) return 2;
    cairn_agent *agent = cairn_agent_open(&(cairn_options){
        .database = ":memory:", .base_url = argv[1], .model = argv[2], .config = argv[3]});
    const char *answer = cairn_agent_ask(agent, NULL, "Hi.");
    if (answer == NULL) fprintf(stderr, "%s\n", cairn_agent_error(agent));
    cairn_agent_close(agent);
    return answer == NULL;
}
