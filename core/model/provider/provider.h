/* provider.h: one model API. Everything that differs between APIs is behind this table.
 *
 * P1. A request is a function of its struct request alone. Apart from cache marks, adding messages
 *     changes no byte of the tools, the instructions or the earlier messages.
 * P2. Whatever bytes a server sends, `stored` is something that provider accepts back.
 * P3. Stored replies may come from an imported file, so reading one never trusts its shape. */
#ifndef CAIRN_MODEL_PROVIDER_PROVIDER_H
#define CAIRN_MODEL_PROVIDER_PROVIDER_H

#include "model/config/config.h"
#include "model/provider/message.h"
#include "model/provider/profile.h"

struct request {
    const struct config *config; /* For the endpoint, model, thinking level and limits. */

    /* Use these and not the config's. */
    const struct provider *provider;
    struct slice instructions; /* Escaped. */
    const struct tool *tools;
    size_t tool_count;
    struct model_settings settings;
    uint64_t output_tokens; /* 0 to send no limit. */

    struct slice turn;  /* What the host is told of the turn: members that each follow a comma. */
    struct facts facts; /* As they were when it began. */
    struct slice cache_key; /* Names the conversation. Needs no escape. */
    const struct message *messages;
    size_t message_count;

    /* Whether the conversation already has a call with this id. Outlives the exchange. */
    bool (*id_taken)(const void *owner, struct slice id);
    const void *owner;
};

struct decoder;

struct provider {
    const char *name;
    const char *default_model; /* NULL if a model must be named. */

    /* Appends `stored` without the reasoning that is bound to its prefix. Calls are kept. */
    void (*unbind)(struct buffer *out, struct arena *scratch, struct slice stored);

    /* From and to the stored form. `write_plain` appends nothing for an empty reply. */
    struct plain_reply (*read_plain)(struct arena *arena, struct slice stored);
    void (*write_plain)(struct buffer *out, struct arena *scratch, const struct plain_reply *reply);

    /* The rest is for the exchange. */
    const char *path;    /* Follows the endpoint. */
    const char *headers; /* JSON pairs, each after a comma. */
    bool needs_output_limit;
    bool ends_with_done; /* `data: [DONE]` says that the reply is whole. */
    void (*write_request)(struct buffer *out, const struct request *request);
    void (*read_event)(struct decoder *decoder, yyjson_val *event);

    /* Turns the blocks that were read into `stored` and the calls, and leaves out what is
     * unfinished or would be refused (P2). */
    void (*assemble)(struct decoder *decoder);
};

/* NULL unless `name` is claude, codex or chat. */
const struct provider *provider_find(struct slice name);

/* Sets the config's `provider` from `fields`, and its `model` if it has none. */
void provider_choose(struct config *config, struct fields *fields);

/* Completes what config_read began: picks the provider, fills in its defaults, and checks the model
 * against the thinking level. Returns why the config is refused, or nothing. */
struct slice provider_configure(struct config *config, struct fields *fields);

/* The configured provider, unless the server has turned out to lack its API. */
const struct provider *provider_in_use(const struct config *config, const struct facts *facts);

/* Where the request goes: the endpoint with the provider's path, ahead of any query. */
struct slice provider_url(struct arena *arena, const struct request *request);

/* The `kind` of a failed turn: transient, unreachable, timeout, rate, context, invalid, auth,
 * quota, policy, configuration, limit or empty. */
const char *failure_kind_name(enum failure_kind kind);

#endif
