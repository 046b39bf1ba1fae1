/* models.h: finding the model of a server when the user has named none. */
#ifndef CAIRN_CLI_MODELS_H
#define CAIRN_CLI_MODELS_H

#include "cli/program.h"

/* The only model of a server that has no default, or nothing if the provider's default will do.
 * Exits if the user has to choose. */
struct slice models_choose(struct program *program);

#endif
