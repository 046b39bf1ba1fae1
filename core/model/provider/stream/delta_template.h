/* delta_template.h: reading a delta without parsing it.
 *
 * Nearly every event of a stream is the one before it with other text. A delta template is an event
 * that was parsed, with holes where its text and its counters stood:
 *
 *   {"type":"response.output_text.delta","delta":"_____","output_index":0,"sequence_number":__}
 *
 * An event that fits is valid JSON and means the same, apart from that text. One that does not fit,
 * or whose text is not already escaped as the core escapes it, is left to the parser. */
#ifndef CAIRN_MODEL_PROVIDER_STREAM_DELTA_TEMPLATE_H
#define CAIRN_MODEL_PROVIDER_STREAM_DELTA_TEMPLATE_H

#include "base/slice.h"

struct delta_template {
    char fixed[512]; /* The event less its holes. */
    size_t fixed_len;
    struct hole {
        uint16_t at; /* In `fixed`. */
        enum { HOLE_TEXT, HOLE_STRING, HOLE_NUMBER } kind;
    } holes[6];
    size_t hole_count;
};

/* `event` is valid JSON whose text is under `key`. False if no exact template can be made of
 * it. */
bool delta_template_make(struct delta_template *template, struct slice event, const char *key);

/* The escaped text of `event`, or nothing if it does not fit. */
struct slice delta_template_fit(const struct delta_template *template, struct slice event);

#endif
