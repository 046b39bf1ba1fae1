/* config_save.h: adding a rule to the settings file. */
#ifndef CAIRN_CLI_SETTINGS_CONFIG_SAVE_H
#define CAIRN_CLI_SETTINGS_CONFIG_SAVE_H

#include "base/buffer.h"

/* Makes the file if need be, and changes no other byte of it. Returns why it fails, or nothing. */
struct slice config_save_rule(struct arena *arena, const char *path, struct slice rule);

#endif
