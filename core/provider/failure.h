/* failure.h: sorting what a server says went wrong into the kinds of reply.h. */
#ifndef CAIRN_PROVIDER_FAILURE_H
#define CAIRN_PROVIDER_FAILURE_H

#include "base/json.h"
#include "provider/reply.h"

struct complaint {
    uint64_t status;     /* 0 inside a stream, where the body may name one. */
    yyjson_val *headers; /* Pairs or an object, with lower-case names. */
    yyjson_val *body;    /* In any server's shape; NULL if it was not JSON. */
    struct slice text;   /* A body that was not JSON. May be invalid text. */
    uint64_t wall_clock; /* For a Retry-After that is a date. */
};

/* The message lives in `arena`. */
struct failure failure_read(struct arena *arena, struct complaint complaint);

/* From the error with which a host ended a request. `kind` is for one that names none. */
struct failure failure_from_host(struct arena *arena, enum failure_kind kind, yyjson_val *error,
                                 struct slice detail);

/* The object in `body` that has the error's code and message. */
yyjson_val *failure_details(yyjson_val *body);

#endif
