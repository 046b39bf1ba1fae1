#include "model/provider/content.h"

bool content_has_media(const struct message *message)
{
    for (size_t i = 0; i < message->part_count; i++) {
        if (part_is_media(&message->parts[i])) return true;
    }
    return false;
}

bool content_has_pdf(const struct message *message)
{
    for (size_t i = 0; i < message->part_count; i++) {
        if (part_is_pdf(&message->parts[i])) return true;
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
        if (part_is_media(&message->parts[i])) continue;
        PUT(out, separator, lent(message->parts[i].data));
        separator = "\\n";
    }
}

void content_put_data_url(struct buffer *out, const struct part *media)
{
    PUT(out, "\"data:", media->media_type, ";base64,", lent(media->data), "\"");
}

/* A server may go by the extension. */
void content_put_file(struct buffer *out, const struct part *pdf)
{
    PUT(out, "\"filename\":\"", slice_without(pdf->name, ".pdf"), ".pdf\",\"file_data\":");
    content_put_data_url(out, pdf);
}
