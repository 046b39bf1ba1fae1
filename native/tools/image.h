/* image.h: images as parts of a prompt or of a result. */
#ifndef CAIRN_TOOLS_IMAGE_H
#define CAIRN_TOOLS_IMAGE_H

#include "base/buffer.h"

/* In base64 that is within the 5 MB that providers take. */
enum { LARGEST_IMAGE_BYTES = 3750000 };

/* The MIME type of an image that models take, going by its first bytes, or NULL. */
const char *image_type(struct slice bytes);

/* Appends `{"type": "image", ...}`. */
void put_image_part(struct buffer *out, struct slice bytes);

#endif
