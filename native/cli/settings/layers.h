/* layers.h: a session's configuration, from its four sources. Each wins over those below it:
 *
 *   flags
 *   --config
 *   what the session remembers of those two
 *   the settings file
 *
 * Nothing of the file is remembered, so an edit of it reaches every session. */
#ifndef CAIRN_CLI_SETTINGS_LAYERS_H
#define CAIRN_CLI_SETTINGS_LAYERS_H

#include "cli/program.h"

/* JSON objects in `scratch`. */
struct layers {
    yyjson_val *whole;      /* What the session runs with. */
    yyjson_val *remembered; /* For a turn's metadata, which events and exports show. */
    yyjson_val *for_turn;   /* What may hold tokens, and is kept with the turn alone. */
};

/* `stored` may be NULL. It and the file each say whether they are meant for the provider in use,
 * and if not, lose the settings that only one provider can take. Exits if a flag is wrong. */
struct layers layers_merge(struct program *program, yyjson_val *stored, bool stored_fits,
                           bool file_fits);

/* Exits with the core's `error` about `whole`, at a line of the file if the value is from there. */
_Noreturn void layers_refuse(struct program *program, yyjson_val *whole, struct slice error);

#endif
