/* config.h: the user's settings file, config.json.
 *
 * Only this file grants anything, so no part of its path comes from the workspace. */
#ifndef CAIRN_CLI_SETTINGS_CONFIG_H
#define CAIRN_CLI_SETTINGS_CONFIG_H

#include "cli/settings/json_file.h"

/* The members that only the file can have. */
#define CONFIG_GRANTS "allow allow_write mcpServers"

struct program;

/* What the file lacks is NULL. All of it lasts as long as the process. */
struct config_file {
    const char *folder; /* Absolute, and it may not exist. NULL if the user has no home. */
    const char *path;   /* Likewise. It may be a link. */
    struct json_file json;
    yyjson_val *allow;        /* An array of rules. */
    const char **allow_write; /* Absolute, with `~` expanded. They may not exist. */
    size_t allow_write_count;
    yyjson_val *servers; /* The object `mcpServers`, whose members are not checked here. */
};

/* Fills `program->config`. Exits if the file has a mistake. */
void config_load(struct program *program);

/* Exits with "<path>:<line>: <complaint>". `value` is a key or a value of the file. */
_Noreturn void config_refuse(struct program *program, yyjson_val *value, struct slice complaint);

#define CONFIG_REFUSE(program, value, ...) \
    config_refuse(program, value, JOIN(&(program)->scratch, __VA_ARGS__))

#endif
