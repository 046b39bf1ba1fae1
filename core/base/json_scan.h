/* json_scan.h: checking JSON without parsing it. A parsed value takes 16 bytes, which for a long
 * list of numbers is many times its text. */
#ifndef CAIRN_BASE_JSON_SCAN_H
#define CAIRN_BASE_JSON_SCAN_H

#include "base/slice.h"

enum { JSON_SCAN_DEPTH = 64 };

/* How deep `text` nests, if it is an array or object that can be kept as it is: valid, minified, of
 * valid text, and no deeper than JSON_SCAN_DEPTH. Otherwise 0, and it is for json_parse to say. */
size_t json_scan(struct slice text);

#endif
