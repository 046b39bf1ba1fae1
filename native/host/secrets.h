/* secrets.h: keeping credentials out of the journal and away from commands.
 *
 * The secrets are the lines of `own`, which are those in use, and the values of the variables
 * that cairn knows to hold credentials. */
#ifndef CAIRN_HOST_SECRETS_H
#define CAIRN_HOST_SECRETS_H

#include "host/system.h"

#define REDACTED "[redacted]"

/* A shorter key is a placeholder, such as "ollama", that ordinary text may hold too. */
enum { SHORTEST_SECRET = 8 };

/* For the name of a header, a parameter or a variable, in lower case. */
bool secrets_name_suggests_key(struct slice name);

/* Whether so many can be kept secret beside those of a model's service. */
bool secrets_have_room(struct slice lines);

struct slice secrets_redact(struct slice own, struct arena *arena, struct slice text);

/* The same for text that was cut at its end, or at its start. Each also drops whatever may be part
 * of a secret that the cut went through, and stores how many bytes that is in `*dropped`. */
struct slice secrets_redact_head(struct slice own, struct arena *arena, struct slice head,
                                 size_t *dropped);
struct slice secrets_redact_tail(struct slice own, struct arena *arena, struct slice tail,
                                 size_t *dropped);

/* The environment for a child process: without the variables that hold a secret. */
char **secrets_clean_environment(struct slice own, struct arena *arena);

/* Moves those variables out of the memory that `ps` and /proc show to child processes. */
void secrets_hide_environment(void);

#endif
