/* answer.h: from the text of a model's final reply to a value that fits the turn's schema. */
#ifndef CAIRN_MODEL_OUTPUT_ANSWER_H
#define CAIRN_MODEL_OUTPUT_ANSWER_H

#include "base/json.h"

/* One of the two is empty. */
struct typed_answer {
    struct slice json; /* Minified. JavaScript reads it as it was checked. */
    struct slice error;
};

/* `text` is not escaped. */
struct typed_answer answer_read(struct arena *scratch, yyjson_val *schema, struct slice text,
                                size_t nesting);

#endif
