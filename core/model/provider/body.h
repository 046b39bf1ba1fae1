/* body.h: the members of a request's body that all three APIs treat alike. */
#ifndef CAIRN_MODEL_PROVIDER_BODY_H
#define CAIRN_MODEL_PROVIDER_BODY_H

#include "model/provider/provider.h"

/* Begins a member, unless `extra_body` sets it. Returns whether its value must follow. */
bool body_key(struct buffer *out, const struct request *request, const char *key);

#define BODY_PUT(out, request, key, ...)                        \
    do {                                                        \
        if (body_key(out, request, key)) PUT(out, __VA_ARGS__); \
    } while (0)

/* Appends the model, the temperature and `extra_body`. */
void body_put_common(struct buffer *out, const struct request *request);

/* Begins the list of tools with those that the provider runs. False if there are none of either
 * kind, and then no `tool_choice` may be sent. */
bool body_open_tools(struct buffer *out, const struct request *request);

/* "auto", "none" or "required" as a JSON string, which is OpenAI's spelling. */
const char *body_choice_word(enum tool_choice choice);

/* The output limit that `extra_body` sets, or 0. */
uint64_t body_extra_output_limit(const struct request *request);

/* The output limit that the server is given, by that or by cairn. UINT64_MAX if there is none. */
uint64_t body_output_limit(const struct request *request);

#endif
