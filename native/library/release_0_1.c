/* The symbol that programs built against release 0.1.0 call, with the structs of that release. It
 * does not include cairn_native.h, where an inline function now has the name. */
#include <stdbool.h>

#include "cairn.h"

struct old_tool {
    const char *name, *description, *parameters;
    void (*run)(void);
    bool replay_safe, approval;
};

struct old_options {
    const char *database, *session, *provider, *model, *base_url, *api_key, *instructions, *config;
    const struct old_tool *tools;
    size_t tool_count;
    const char *workspace;
    bool approve_all;
    void (*on_event)(void);
    void *context;
};

struct cairn_options;
CAIRN_API struct cairn_agent *cairn_agent_open_sized(const struct cairn_options *options,
                                                     size_t options_size, size_t tool_size);
CAIRN_API struct cairn_agent *cairn_agent_open(const struct cairn_options *options);

struct cairn_agent *cairn_agent_open(const struct cairn_options *options)
{
    return cairn_agent_open_sized(options, sizeof(struct old_options), sizeof(struct old_tool));
}
