/* mailbox.h: the bytes that the host passes in, and the messages that it takes out. */
#ifndef SANDBOX_MAILBOX_H
#define SANDBOX_MAILBOX_H

#include "../engine/engine.h"
#include "messages.h"
#include "put.h"

/* Room for the next call's `size` bytes, or NULL. Empties the outbox. */
SANDBOX_EXPORT(mailbox_inbox) char *mailbox_inbox(size_t size);
SANDBOX_EXPORT(mailbox_outbox) uint8_t *mailbox_outbox(void);
SANDBOX_EXPORT(mailbox_outbox_size) size_t mailbox_outbox_size(void);

/* The byte after it, or after any part of it, may be overwritten. */
struct span mailbox_received(void);

/* Begins a message, in place of any that was begun and not ended. */
DynBuf *mailbox_begin(enum hand_message_kind kind, uint32_t target);

/* Posts the message, unless it is longer than `limit` or memory ran out. */
bool mailbox_end(size_t limit);

void mailbox_post(enum hand_message_kind kind, uint32_t target, struct span bytes);
void mailbox_reject(uint32_t link, const char *reason);

#endif
