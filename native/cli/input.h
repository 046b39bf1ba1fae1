/* input.h: what the user gives the model. Each function exits if that cannot be read, and leaves
 * its result in `scratch`. */
#ifndef CAIRN_CLI_INPUT_H
#define CAIRN_CLI_INPUT_H

#include "cli/program.h"

/* A file, or standard input if `path` is "-", with LF line ends and no byte order mark. */
struct slice input_text(struct program *program, const char *path, size_t limit);

/* The same in parts of whole lines, each of at most `limit` bytes. What `take` leaves in `scratch`
 * is freed after each. */
void input_lines(struct program *program, const char *path, size_t limit,
                 void (*take)(struct program *program, struct slice lines, bool is_last,
                              void *context),
                 void *context);

/* The arguments, standard input and attachments, as a prompt in JSON. */
struct slice input_prompt(struct program *program);

/* The JSON Schema in a file, which the core can check an answer against. */
yyjson_val *input_schema(struct program *program, const char *path);

#endif
