/* validate.h: a tool's input against its JSON Schema.
 *
 * It knows types, members, items, bounds, `enum`, `const`, the combinations and local `$ref`s.
 * Other keywords, such as `pattern`, admit everything, so it never refuses what the schema allows.
 */
#ifndef CAIRN_MODEL_CONFIG_VALIDATE_H
#define CAIRN_MODEL_CONFIG_VALIDATE_H

#include "base/json.h"

/* Says where and how `value` fails `schema`, or gives nothing. */
struct slice validate_json(struct arena *scratch, yyjson_val *schema, yyjson_val *value);

#endif
