/* failure.h: sorting what a server says went wrong into the kinds of reply.h. */
#ifndef CAIRN_MODEL_PROVIDER_FAILURE_H
#define CAIRN_MODEL_PROVIDER_FAILURE_H

#include "base/json.h"
#include "model/provider/reply.h"

struct complaint {
    uint64_t status;     /* 0 inside a stream, where the body may name one. */
    yyjson_val *head;    /* The host's first answer, with its `headers` and `secrets`. */
    yyjson_val *body;    /* In any server's shape; NULL if it was not JSON. */
    struct slice text;   /* A body that was not JSON. May be invalid text. */
    bool is_cut;         /* The body broke off, or only its start was read. */
    uint64_t wall_clock; /* For a Retry-After that is a date. */
};

/* Only so much of an error is read. */
enum { COMPLAINT_BYTES = 65536 };

/* The message lives in `arena`. */
struct failure failure_read(struct arena *arena, struct complaint complaint);

/* From the error with which a host ended a request. `kind` is for one that names none. */
struct failure failure_from_host(struct arena *arena, enum failure_kind kind, yyjson_val *error,
                                 struct slice detail);

/* Whether the error has one of these phrases, which `|` separates. They are in lower case, with `'`
 * for any quotation mark. The parameter that the error names counts as quoted in it. */
bool failure_says(const struct failure *failure, const char *phrases);

/* What follows the first of `phrases` that it has, or nothing. */
struct slice failure_after(const struct failure *failure, const char *phrases);

/* The object in `body` that has the error's code and message. */
yyjson_val *failure_details(yyjson_val *body);

#endif
