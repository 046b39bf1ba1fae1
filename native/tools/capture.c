#include "tools/capture.h"

enum { LONGEST_CHARACTER = 4 };

void capture_add(struct capture *output, struct slice bytes)
{
    size_t fits = MIN(bytes.len, sizeof output->bytes - output->kept);
    memcpy(output->bytes + output->kept, bytes.ptr, fits);
    output->kept += fits;
    output->total += bytes.len;

    char *tail = output->bytes + OUTPUT_HEAD_BYTES;
    size_t added = MIN(bytes.len - fits, (size_t)OUTPUT_TAIL_BYTES);
    if (added == 0) return;
    memmove(tail, tail + added, OUTPUT_TAIL_BYTES - added);
    memcpy(tail + OUTPUT_TAIL_BYTES - added, bytes.ptr + bytes.len - added, added);
}

/* Control characters mean nothing to a model, and in JSON each takes six bytes. */
static void put_legible(struct buffer *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = bytes[i];
        bool is_noise =
            byte < ' ' && byte != '\n' && byte != '\t' && byte != '\r' && byte != '\x1B';
        if (is_noise) PUT(out, "\uFFFD");
        if (!is_noise) buffer_put_bytes(out, &bytes[i], 1);
    }
}

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

void capture_put(struct buffer *out, const struct capture *output)
{
    const char *bytes = output->bytes;
    if (output->total == output->kept) {
        put_legible(out, bytes, output->kept);
        return;
    }
    size_t head = OUTPUT_HEAD_BYTES - 1;
    size_t tail = OUTPUT_HEAD_BYTES;
    for (int i = 1; i < LONGEST_CHARACTER; i++) {
        if (continues_character(bytes[head])) head--;
        if (continues_character(bytes[tail])) tail++;
    }
    put_legible(out, bytes, head);
    PUT(out, "\n[", output->total - output->kept + (tail - head), " bytes omitted]\n");
    put_legible(out, bytes + tail, output->kept - tail);
}
