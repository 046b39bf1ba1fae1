#include "context/remedy.h"

static const struct remedy remedies[] = {
    {"the breaks between the user's messages", .joins = true},
    {"the model's reasoning", .plain = true},
    {"the earlier images", .images = REACH_PROVEN}, /* There may be too many. */
    {"the latest images", .images = REACH_UNPROVEN},
    {"the images", .plain = true, .images = REACH_ALL},
    {"the latest tool output", .results = REACH_UNPROVEN},
    {"all but the text of the history", .retelling = RETELL_ALL},
    {"all tool output", .retelling = RETELL_WITHOUT_RESULTS},
    {"the history", .retelling = RETELL_NOTHING},
};

static bool remedy_applies(const struct remedy *remedy, const struct context *context, size_t end)
{
    bool only_latest = remedy->images == REACH_UNPROVEN || remedy->results == REACH_UNPROVEN;
    if (remedy->images == REACH_PROVEN) end = context_unproven(context);
    for (size_t i = only_latest ? context_unproven(context) : 0; i < end; i++) {
        const struct message *message = &context->messages[i];
        struct content content = {(struct part *)message->parts, message->part_count};
        if (remedy->images != REACH_NONE) {
            if (content_largest_image(content) > 0) return true;
        } else if (remedy->results != REACH_NONE || remedy->retelling == RETELL_WITHOUT_RESULTS) {
            if (message->role == ROLE_RESULT) return true;
        } else if (!remedy->plain || message->role == ROLE_REPLY) {
            return true;
        }
    }
    return false;
}

const struct remedy *remedy_after(const struct remedy *tried, const struct context *context,
                                  size_t inputs, const struct failure *failure)
{
    for (const struct remedy *remedy = tried != NULL ? tried + 1 : remedies;
         remedy < remedies + COUNT_OF(remedies); remedy++) {
        if (remedy->joins ? failure->wants_alternation
                          : remedy_applies(remedy, context, context->count - inputs)) {
            return remedy;
        }
    }
    return NULL;
}
