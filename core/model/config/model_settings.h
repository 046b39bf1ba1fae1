/* model_settings.h: what a request asks of the model besides its messages. A session has these
 * settings, and a turn may override them. */
#ifndef CAIRN_MODEL_CONFIG_MODEL_SETTINGS_H
#define CAIRN_MODEL_CONFIG_MODEL_SETTINGS_H

#include "base/fields.h"

#define MODEL_SETTINGS_FIELDS "temperature tool_choice extra_body provider_tools"

#define TURN_SETTINGS_FIELDS MODEL_SETTINGS_FIELDS " tools"

enum tool_choice { CHOICE_UNSET, CHOICE_AUTO, CHOICE_NONE, CHOICE_REQUIRED, CHOICE_NAMED };

struct model_settings {
    struct slice temperature; /* A JSON number, or empty. */
    enum tool_choice tool_choice;
    struct slice forced_tool;   /* CHOICE_NAMED. Not escaped. */
    bool one_call;              /* The choice disables parallel calls. */
    yyjson_val *extra_body;     /* An object, or NULL. */
    yyjson_val *provider_tools; /* A list of objects, or NULL. */

    /* Only a turn has these. */
    yyjson_val *tools;  /* The names of those that it may use, or NULL for all. */
    yyjson_val *output; /* The JSON Schema of its answer, or NULL. */
    bool is_repair;     /* An answer has been rejected. */
};

/* Overrides `settings` with those among `fields`. `extra_body` is overridden key by key. What is
 * read is kept in `arena`. */
void model_settings_read(struct model_settings *settings, struct arena *arena,
                         struct fields *fields);

/* The same, and `tools`. It also checks `output`. */
void model_settings_read_turn(struct model_settings *settings, struct arena *arena,
                              struct fields *fields);

bool model_settings_allow(const struct model_settings *settings, struct slice tool);

/* Appends a turn's among `fields` as members of a JSON object. */
void model_settings_put(struct buffer *out, const struct fields *fields);

/* Whether one of the `provider_tools` has this name or type. */
bool model_settings_has_provider_tool(const struct model_settings *settings, struct slice name);

#endif
