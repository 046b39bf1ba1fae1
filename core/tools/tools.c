#include "tools/tools.h"

#include "turn/subagents.h"

struct slice tools_configure(struct config *config, struct bridge *bridge, yyjson_val *json)
{
    arena_free(&config->arena);
    *config = (struct config){.arena = config->arena};
    struct fields fields = config_read(config, &bridge->scratch, json);
    struct slice error = provider_configure(config, &fields);
    if (error.len == 0 && config->subagents) error = subagents_add_tools(config);
    if (error.len > 0) return error;
    struct driver *driver = tools_new_driver(bridge, config);
    error = driver_check_settings(driver, &config->settings);
    tools_free_driver(driver);
    return error;
}

struct driver *tools_new_driver(struct bridge *bridge, const struct config *config)
{
    return driver_new(bridge, config);
}

void tools_free_driver(struct driver *driver)
{
    driver_free(driver);
}

void tools_flush(struct driver *driver)
{
    code_flush(&driver->code);
}

void tools_attach(struct driver *driver, uint32_t command, struct slice hand,
                  struct slice connection)
{
    code_attach(&driver->code, command, hand, connection);
}

void tools_detach(struct driver *driver, struct slice connection)
{
    code_detach(&driver->code, connection);
}

bool tools_have_hands(const struct driver *driver)
{
    const struct peer *peer = driver->code.peers;
    while (peer != NULL && peer->hand.len == 0) peer = peer->next;
    return peer != NULL;
}

void tools_drop_executor(struct driver *driver)
{
    code_drop_executor(&driver->code);
}

void tools_drop_links(struct driver *driver)
{
    code_drop_links(&driver->code);
}
