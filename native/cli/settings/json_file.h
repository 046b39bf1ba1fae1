/* json_file.h: a JSON object that a person wrote, whose mistakes are reported by line. */
#ifndef CAIRN_CLI_SETTINGS_JSON_FILE_H
#define CAIRN_CLI_SETTINGS_JSON_FILE_H

#include "base/json.h"

struct json_file {
    const char *path;
    const char *encoding; /* Of a file in UTF-16, or else NULL. */
    struct slice text;    /* As UTF-8, with the file's own byte order mark and line ends. */
    yyjson_val *root;     /* NULL if the file is blank. */
};

/* Returns why it fails, or nothing. It refuses an object that has a key twice. */
struct slice json_file_read(struct json_file *file, struct arena *arena, const char *path);

/* The part of `text` that a key or a value of the file was read from. */
struct slice json_file_source(const struct json_file *file, yyjson_val *value);

/* "<path>:<line of the key or value>: <complaint>". */
struct slice json_file_blame(const struct json_file *file, struct arena *arena, yyjson_val *value,
                             struct slice complaint);

#endif
