/* formats.h: the values of JSON Schema's `format` that are checked. Any other only describes. */
#ifndef CAIRN_MODEL_CONFIG_FORMATS_H
#define CAIRN_MODEL_CONFIG_FORMATS_H

#include "base/slice.h"

/* The pattern that a string of this format matches, or NULL. */
const char *format_pattern(struct slice format);

#endif
