#include "mailbox.h"

#include <stdlib.h>

/* A larger outbox is given back between calls. */
enum { KEPT_BYTES = 64 * 1024 };

static char *inbox;
static size_t inbox_size;
static DynBuf outbox;
static size_t posted; /* Of the outbox. What follows is a message being written. */
static struct hand_message head;

char *mailbox_inbox(size_t size)
{
    if (outbox.buf == NULL || outbox.allocated_size > KEPT_BYTES) {
        dbuf_free(&outbox);
        dbuf_init(&outbox);
    }
    posted = 0;
    free(inbox);
    inbox = size < SIZE_MAX ? malloc(size + 1) : NULL;
    inbox_size = inbox != NULL ? size : 0;
    return inbox;
}

uint8_t *mailbox_outbox(void)
{
    return outbox.buf;
}

size_t mailbox_outbox_size(void)
{
    return posted;
}

struct span mailbox_received(void)
{
    return (struct span){inbox, inbox_size};
}

DynBuf *mailbox_begin(enum hand_message_kind kind, uint32_t target)
{
    head = (struct hand_message){.kind = kind, .target = target};
    outbox.size = posted;
    outbox.error = false;
    dbuf_put(&outbox, (const uint8_t *)&head, sizeof head);
    return &outbox;
}

bool mailbox_end(size_t limit)
{
    head.length = outbox.size - posted - sizeof head;
    if (dbuf_error(&outbox) || head.length > limit) return false;
    memcpy(outbox.buf + posted, &head, sizeof head);
    posted = outbox.size;
    return true;
}

void mailbox_post(enum hand_message_kind kind, uint32_t target, struct span bytes)
{
    put_span(mailbox_begin(kind, target), bytes);
    mailbox_end(SIZE_MAX);
}

void mailbox_reject(uint32_t link, const char *reason)
{
    mailbox_post(HAND_REJECT, link, span_of(reason));
}

void put_span(DynBuf *out, struct span bytes)
{
    dbuf_put(out, (const uint8_t *)bytes.ptr, bytes.len);
}

void put_number(DynBuf *out, const char *before, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + (number % 10));
        number /= 10;
    } while (number > 0);
    dbuf_putstr(out, before);
    put_span(out, (struct span){digits + start, sizeof digits - start});
}

void put_quoted(DynBuf *out, const char *before, struct span text)
{
    const uint8_t *bytes = (const uint8_t *)text.ptr;
    size_t copied = 0;
    dbuf_putstr(out, before);
    dbuf_putc(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = bytes[i];
        bool is_surrogate = byte == 0xED && i + 2 < text.len && bytes[i + 1] >= 0xA0;
        if (byte >= ' ' && byte != '"' && byte != '\\' && !is_surrogate) continue;
        dbuf_put(out, bytes + copied, i - copied);
        if (is_surrogate) {
            dbuf_putstr(out, "\\ufffd");
            i += 2;
        } else if (byte == '\n' || byte >= ' ') {
            dbuf_putc(out, '\\');
            dbuf_putc(out, byte == '\n' ? 'n' : byte);
        } else {
            dbuf_printf(out, "\\u%04x", byte);
        }
        copied = i + 1;
    }
    dbuf_put(out, bytes + copied, text.len - copied);
    dbuf_putc(out, '"');
}
