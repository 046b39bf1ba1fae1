#include "tools/image.h"

#include "host/digest.h"

const char *image_type(struct slice bytes)
{
    if (slice_starts_with(bytes, "\x89PNG\r\n\x1A\n")) return "image/png";
    if (slice_starts_with(bytes, "\xFF\xD8\xFF")) return "image/jpeg";
    if (slice_starts_with(bytes, "GIF87a") || slice_starts_with(bytes, "GIF89a"))
        return "image/gif";
    bool is_webp =
        slice_starts_with(bytes, "RIFF") && slice_starts_with(slice_from(bytes, 8), "WEBP");
    return is_webp ? "image/webp" : NULL;
}

void put_image_part(struct buffer *out, struct slice bytes)
{
    PUT(out, "{\"type\":\"image\",\"mimeType\":\"", image_type(bytes), "\",\"data\":\"");
    put_base64(out, bytes);
    PUT(out, "\"}");
}
