/* span.h: what the host is told of one span. Attributes follow version 1.41.0 of OpenTelemetry's
 * semantic conventions, and docs/tracing.md lists them. */
#ifndef CAIRN_TURN_SPAN_H
#define CAIRN_TURN_SPAN_H

#include "turn/driver.h"

#define NO_ERROR ((struct failing_record){0})

enum span_kind {
    SPAN_LOCAL,   /* It ends in the drive that begins it. */
    SPAN_CLIENT,  /* Likewise, and it is a request to a service. */
    SPAN_LASTING, /* A later drive may end it, so its id in the trace must be the core's. */
};

struct span {
    struct slice id;
    struct slice parent;
    enum span_kind kind;
    const char *operation; /* The first word of its name, */
    struct slice subject;  /* and the rest, if any. */
    uint64_t time;
    struct slice attributes; /* JSON members that each follow a comma. */
};

/* 16 hexadecimal digits that every driver of the turn works out alike. Only the turn's own span has
 * an id from the tracer, and the host knows that one as `turn`. */
struct slice span_id(const struct driver *driver, const char *family, struct slice key);

/* Its members of a request, each after a comma. */
struct slice span_describe(const struct driver *driver, const struct span *span);

void span_start(const struct driver *driver, const struct span *span);

/* It has failed if `error` has a `kind`. */
void span_end(const struct driver *driver, struct slice id, uint64_t time, struct slice attributes,
              struct failing_record error);

/* The functions below append attributes. */
void span_put_model(struct buffer *out, const struct config *model);
void span_put_server(struct buffer *out, struct slice url);
void span_put_usage(struct buffer *out, const struct usage *usage);

/* These three append nothing unless the host has asked for content. */
void span_put_json(const struct driver *driver, struct buffer *out, const char *name,
                   struct slice json);
void span_put_prompt(const struct driver *driver, struct buffer *out, struct slice prompt);

/* `text` is escaped. */
void span_put_answer(const struct driver *driver, struct buffer *out, struct slice text,
                     const char *finish_reason);

#endif
