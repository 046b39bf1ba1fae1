/* payload.h: a large payload as pieces, of which the large ones are blobs (store/blob.h).
 *
 *   piece TAB piece TAB ...   each is `=` and its bytes, or `#digest,length`
 *
 * PL1. It is cut at the ends of its long JSON strings. So an image or a text is the same blob in a
 *      prompt, a tool's result and the message that carries it, whatever stands around it. */
#ifndef CAIRN_JOURNAL_PAYLOAD_H
#define CAIRN_JOURNAL_PAYLOAD_H

#include "base/digest.h"
#include "store/blob.h"

struct payload_piece {
    struct slice digest; /* Empty unless it is a blob. */
    struct slice bytes;  /* Of a blob that is being read, only their length is known. */
};

/* Takes the next piece's bytes, which are to be a blob if there are `large` or more. */
struct slice payload_cut(struct slice *rest, size_t large);

void payload_put_piece(struct buffer *out, struct payload_piece piece);

/* Takes the next of the stored pieces. False if there is none, or it is damaged. */
bool payload_take_piece(struct slice *pieces, struct payload_piece *out);

/* The length of the whole, or 0 if the pieces are damaged. */
size_t payload_length(struct slice pieces);

/* Puts a payload together. Its owner reads each blob. */
struct payload_reader {
    struct slice pieces; /* Those still to come. */
    struct blob_reader blob;
};

/* Returns the payload, which is filled in as the reading goes on. */
struct slice payload_begin(struct payload_reader *reader, struct arena *arena, struct slice pieces);

/* Whether `blob` needs another page. If not, the payload is whole. */
bool payload_needs_page(struct payload_reader *reader);

#endif
