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
