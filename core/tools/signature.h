/* signature.h: a tool as the model sees it in Code Mode: a TypeScript method made from its schema.
 *
 * Any JSON is taken. What cannot be said in a type, or lies past a bound on depth or size that
 * stops recursive `$ref`s, becomes `unknown`. */
#ifndef CAIRN_TOOLS_SIGNATURE_H
#define CAIRN_TOOLS_SIGNATURE_H

#include "model/config/config.h"

/* Appends plain text that ends in a line feed. */
void signature_put(struct buffer *out, struct arena *scratch, const struct tool *tool);

#endif
