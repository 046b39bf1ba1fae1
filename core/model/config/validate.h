/* validate.h: a value against its JSON Schema. Both functions say where and how the value fails, or
 * give nothing. */
#ifndef CAIRN_MODEL_CONFIG_VALIDATE_H
#define CAIRN_MODEL_CONFIG_VALIDATE_H

#include "base/json.h"

/* For a tool's input, whose schema may be anything. It knows types, members, items, bounds, `enum`,
 * `const`, the combinations and local `$ref`s. Other keywords, such as `pattern`, admit everything,
 * so it never refuses what the schema allows. */
struct slice validate_json(struct arena *scratch, yyjson_val *schema, yyjson_val *value);

/* For a schema that has passed output_schema_fault. It checks every keyword.
 *
 * With `absent`, a null that an optional member may not have is no fault, and is listed there as a
 * `yyjson_val *`. */
struct slice validate_exactly(struct arena *scratch, yyjson_val *schema, yyjson_val *value,
                              struct buffer *absent);

/* The first key of an object, or item of an array, that equals an earlier one. NULL if none does.
 */
yyjson_val *validate_find_repeat(struct heap *heap, yyjson_val *container);

#endif
