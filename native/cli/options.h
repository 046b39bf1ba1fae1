/* options.h: the command line. */
#ifndef CAIRN_CLI_OPTIONS_H
#define CAIRN_CLI_OPTIONS_H

#include "base/buffer.h"

enum { MOST_ATTACHMENTS = 100 };

/* A flag that takes no value is "" when it is given. Any is NULL when it is not. */
struct options {
    const char *db, *session, *latest, *workspace;
    const char *provider, *model, *thinking, *socket, *subagents, *config;
    const char *yes, *json, *all, *reason, *follow, *limit, *turn;
    const char *code_mode, *executor, *listen, *connect, *name, *tools;
    const char *unconfined, *verbose, *max_cost, *output_schema;
    const char *help, *version;
    const char *attachments[MOST_ATTACHMENTS];
    size_t attachment_count;
    uint64_t given; /* A bit for each flag, by its place in the table. */
    char **arguments;
    size_t argument_count;
};

/* Each returns what is wrong, or nothing. `flags` is long names, separated by spaces. */
struct slice options_read(struct options *options, struct arena *arena, int argc, char **argv);
struct slice options_allow(const struct options *options, struct arena *arena, const char *flags);

/* Appends a line for each of `flags`. */
void options_put_help(struct buffer *out, const char *flags);

/* Appends spaces until the last line is `column` bytes long, and at least two. */
void pad_to(struct buffer *out, size_t column);

#endif
