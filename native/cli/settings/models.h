/* models.h: the models that a service lists. */
#ifndef CAIRN_CLI_SETTINGS_MODELS_H
#define CAIRN_CLI_SETTINGS_MODELS_H

#include "cli/program.h"

/* The only model of a server that has no default, or nothing if the provider's default will do.
 * Exits if the user has to choose. */
struct slice models_choose(struct program *program);

/* Why `model` seems to be a mistake, by the service's list, or nothing. A service may have no list,
 * or serve more than it lists. */
struct slice models_doubt(struct program *program, struct slice model);

#endif
