/* messages.h: what the hand's exports ask of their host. Hosts in C include it too.
 *
 * After each call the outbox holds messages, each a head in little-endian and then its bytes. */
#ifndef SANDBOX_MESSAGES_H
#define SANDBOX_MESSAGES_H

#include <stdint.h>

/* Of a tool call. One that is unknown may have taken effect. */
enum hand_outcome { HAND_COMPLETED, HAND_FAILED, HAND_UNKNOWN };

enum hand_message_kind {
    HAND_SEND,   /* Send the frame on link `target`, if that is still open. */
    HAND_REJECT, /* Close link `target` with code 1002 and this reason. */
    HAND_RUN,    /* Run the tool of this `call` frame, and then call hand_finish with `target`. */
    HAND_STOP,   /* Abort the tool that runs as `target`. */
};

struct hand_message {
    uint32_t kind;
    uint32_t target;
    uint32_t length;
};

/* A replay must mean what the first run meant, so a cell keeps the language that it began under. */
enum cell_language {
    CELL_LANGUAGE_1 = 1, /* Release 0.1.0: bare QuickJS. */
    CELL_LANGUAGE_2,
    CELL_LANGUAGE_LATEST = CELL_LANGUAGE_2,
};

/* Frames that begin so go to cells_receive, and the rest to hand_receive. */
#define CELL_FRAME_PREFIX "{\"type\":\"cell."

#endif
