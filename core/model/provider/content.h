/* content.h: the parts of a message, for APIs that take some content only as one string. */
#ifndef CAIRN_MODEL_PROVIDER_CONTENT_H
#define CAIRN_MODEL_PROVIDER_CONTENT_H

#include "base/buffer.h"
#include "model/provider/message.h"

static inline bool content_is_one_text(const struct message *message)
{
    return message->part_count == 1 && !part_is_media(message->parts);
}

bool content_has_media(const struct message *message);
bool content_has_pdf(const struct message *message);

/* What goes ahead of a result's text where the API has no flag for failure. */
const char *content_failure_label(const struct message *message);

/* Appends that label and the text parts, escaped, each on a line of its own. */
void content_put_texts(struct buffer *out, const struct message *message);

/* Appends media as a JSON string that holds a data URL. */
void content_put_data_url(struct buffer *out, const struct part *media);

/* Appends the members `filename` and `file_data`, which is OpenAI's form of a PDF. */
void content_put_file(struct buffer *out, const struct part *pdf);

#endif
