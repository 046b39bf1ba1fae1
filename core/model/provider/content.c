#include "model/provider/content.h"

bool content_has_images(const struct message *message)
{
    for (size_t i = 0; i < message->part_count; i++) {
        if (part_is_image(&message->parts[i])) return true;
    }
    return false;
}

const char *content_failure_label(const struct message *message)
{
    bool says_so = message->part_count > 0 && slice_starts_with(message->parts[0].data, "Error");
    return message->failed && !says_so ? "Error: " : "";
}

void content_put_texts(struct buffer *out, const struct message *message)
{
    const char *separator = content_failure_label(message);
    for (size_t i = 0; i < message->part_count; i++) {
        if (part_is_image(&message->parts[i])) continue;
        PUT(out, separator, lent(message->parts[i].data));
        separator = "\\n";
    }
}

void content_put_image_url(struct buffer *out, const struct part *image)
{
    PUT(out, "\"data:", image->media_type, ";base64,", lent(image->data), "\"");
}
