#include "tools/capture.h"

#include "base/text.h"
#include "tools/notes.h"

enum { LONGEST_CHARACTER = 4, LIVE_TAIL_BYTES = 8192 };

void capture_add(struct capture *output, struct slice bytes)
{
    size_t fits = MIN_OF(bytes.len, sizeof output->bytes - output->kept);
    memcpy(output->bytes + output->kept, bytes.ptr, fits);
    output->kept += fits;
    output->total += bytes.len;
    if (output->keeps_whole && output->total <= SCRIPT_VALUE_BYTES) PUT(&output->whole, bytes);

    char *tail = output->bytes + OUTPUT_HEAD_BYTES;
    size_t added = MIN_OF(bytes.len - fits, (size_t)OUTPUT_TAIL_BYTES);
    if (added == 0) return;
    memmove(tail, tail + added, OUTPUT_TAIL_BYTES - added);
    memcpy(tail + OUTPUT_TAIL_BYTES - added, bytes.ptr + bytes.len - added, added);
}

/* Control characters mean nothing to a model, and in JSON each takes six bytes. */
static void put_legible(struct buffer *out, struct slice bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char byte = bytes.ptr[i];
        bool is_noise =
            byte < ' ' && byte != '\n' && byte != '\t' && byte != '\r' && byte != '\x1B';
        if (is_noise) PUT(out, "\uFFFD");
        if (!is_noise) buffer_put_bytes(out, &bytes.ptr[i], 1);
    }
}

void capture_put(struct buffer *out, const struct capture *output, struct slice secrets,
                 struct arena *scratch)
{
    struct slice kept = {output->bytes, output->kept};
    if (output->total == kept.len) {
        put_legible(out, secrets_redact(secrets, scratch, kept));
        return;
    }
    struct slice head = {kept.ptr, OUTPUT_HEAD_BYTES - 1};
    struct slice tail = {kept.ptr + OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES};
    for (int i = 1; i < LONGEST_CHARACTER; i++) {
        if (continues_character(kept.ptr[head.len])) head.len--;
        if (continues_character(tail.ptr[0])) tail = (struct slice){tail.ptr + 1, tail.len - 1};
    }
    uint64_t between = output->total - head.len - tail.len;
    size_t off_head = 0;
    size_t off_tail = 0;
    head = secrets_redact_head(secrets, scratch, head, &off_head);
    tail = secrets_redact_tail(secrets, scratch, tail, &off_tail);
    put_legible(out, head);
    PUT(out, "\n[", off_head + between + off_tail, OMITTED_NOTE "\n");
    put_legible(out, tail);
}

struct slice capture_tail(const struct capture *output, struct slice secrets, struct arena *arena)
{
    struct slice tail = {output->bytes, output->kept};
    size_t dropped = 0;
    if (tail.len > LIVE_TAIL_BYTES) {
        tail = slice_from(tail, tail.len - LIVE_TAIL_BYTES);
        tail = secrets_redact_tail(secrets, arena, tail, &dropped);
    }
    return secrets_redact_head(secrets, arena, tail, &dropped);
}
