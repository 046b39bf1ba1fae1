/* content.h: from what users and tools send to the parts of a message.
 *
 * Both may be a string or a list of `{type: "text", text}`, `{type: "image", data, mimeType}` and
 * `{type: "file", data, mimeType, name?}`.
 * A prompt that is wrong is refused, since its sender can put it right. A tool's output has already
 * happened, so whatever in it a provider would refuse is cut down or swapped for a note. */
#ifndef CAIRN_MODEL_CONTEXT_CONTENT_H
#define CAIRN_MODEL_CONTEXT_CONTENT_H

#include "model/config/config.h"
#include "model/provider/message.h"

/* Keeps M2. It may point into the JSON it came from. */
struct content {
    struct part *parts;
    size_t count;
};

/* Why `prompt` cannot be one, or nothing. */
struct slice content_check_prompt(struct arena *arena, yyjson_val *prompt);

/* These two take minified JSON. */
struct content content_of_prompt(struct arena *arena, struct slice prompt, uint64_t image_bytes);
struct content content_of_output(struct arena *arena, struct slice output,
                                 const struct limits *limits);

/* `text` is escaped. */
struct content content_of_text(struct arena *arena, struct slice text);

/* `content` with an escaped `note` before it, unless that is empty. */
struct content content_after_note(struct arena *arena, struct slice note, struct content content);

/* `name` as a string that lasts for ever, or nothing if it is no type that providers take. */
struct slice content_image_type(struct slice name);

/* The size of the largest image, as base64. */
size_t content_largest_image(struct content content);

/* Whether a tool's value is `{content: [parts], isError: true}`. */
bool content_reports_error(yyjson_val *output);

#endif
