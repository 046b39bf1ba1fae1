#include "model/context/omission.h"

#include "model/provider/content.h"
#include "model/provider/failure.h"

#define PDF_SIGNS "pdf|.document.|input_file|'file'|file input|content[].type|message format"
#define MEDIA_SIGNS "image|vision|multimodal|should be 'input text'|" PDF_SIGNS

/* Less is not worth cutting. */
enum { LEAST_BYTES = 1000 };

/* The error may be an overflow in words that we do not know. So the old history shrinks before
 * anything is withheld that the model has yet to see. */
static const struct omission omissions[] = {
    {"the breaks between the user's messages", .joins = true},
    {"the model's reasoning", .plain = true},
    {"the earlier images and PDFs", .images = REACH_PROVEN}, /* There may be too many. */
    {"the latest images and PDFs", .images = REACH_UNPROVEN, .if_named = true},
    {"the images and PDFs", .plain = true, .images = REACH_ALL, .if_named = true},
    {"all but the text of the earlier history", .retelling = RETELL_ALL, .history_divisor = 1},
    {"two thirds of the earlier history", .retelling = RETELL_ALL, .history_divisor = 3},
    {"most of the earlier history", .retelling = RETELL_ALL, .history_divisor = UINT8_MAX},
    {"the latest images and PDFs", .images = REACH_UNPROVEN},
    {"the images and PDFs", .plain = true, .images = REACH_ALL},
    {"half of the latest tool output, and most of the earlier history", .retelling = RETELL_ALL,
     .history_divisor = UINT8_MAX, .result_divisor = 2},
    {"most of the latest tool output and of the earlier history", .retelling = RETELL_ALL,
     .history_divisor = UINT8_MAX, .result_divisor = 8},
    {"nearly all of the latest tool output and of the earlier history", .retelling = RETELL_ALL,
     .history_divisor = UINT8_MAX, .result_divisor = 32},
    {"the latest tool output", .results = REACH_UNPROVEN},
    {"all but the text of the history", .retelling = RETELL_ALL},
    {"all tool output", .retelling = RETELL_WITHOUT_RESULTS},
    {"the history", .retelling = RETELL_NOTHING},
};

size_t omission_news_start(const struct context *context, size_t inputs)
{
    size_t first = context_unproven(context);
    bool has_results =
        first > 0 && first < context->count && context->messages[first].role == ROLE_RESULT;
    return has_results ? first - 1 : context->count - inputs;
}

size_t omission_largest_result(const struct context *context)
{
    size_t largest = 0;
    for (size_t i = context_unproven(context); i < context->count; i++) {
        const struct message *message = &context->messages[i];
        size_t bytes = 0;
        for (size_t j = 0; j < message->part_count && message->role == ROLE_RESULT; j++) {
            if (message->parts[j].media_type.len == 0) bytes += message->parts[j].data.len;
        }
        largest = MAX_OF(largest, bytes);
    }
    return largest;
}

static bool shrinking_applies(const struct omission *omission, const struct context *context,
                              size_t inputs)
{
    if (omission->result_divisor > 0) {
        return omission_largest_result(context) / omission->result_divisor >= LEAST_BYTES;
    }
    size_t news = omission_news_start(context, inputs);
    uint64_t bytes = 0;
    for (size_t i = 0; i < news; i++) bytes += message_bulk(&context->messages[i]).bytes;
    /* The task alone is never cut. */
    return news > 1 && (omission->history_divisor == 1 || bytes > 2 * LEAST_BYTES);
}

static bool omission_applies(const struct omission *omission, const struct context *context,
                             size_t inputs, const struct failure *failure)
{
    if (omission->joins) return failure_says(failure, "alternat|successive user");
    if (omission->if_named && !failure_says(failure, MEDIA_SIGNS)) return false;
    if (omission->history_divisor > 0) return shrinking_applies(omission, context, inputs);
    size_t end = context->count - inputs;
    bool only_latest = omission->images == REACH_UNPROVEN || omission->results == REACH_UNPROVEN;
    if (omission->images == REACH_PROVEN) end = context_unproven(context);
    for (size_t i = only_latest ? context_unproven(context) : 0; i < end; i++) {
        const struct message *message = &context->messages[i];
        if (omission->images != REACH_NONE) {
            if (content_has_media(message)) return true;
        } else if (omission->results != REACH_NONE ||
                   omission->retelling == RETELL_WITHOUT_RESULTS) {
            if (message->role == ROLE_RESULT) return true;
        } else if (!omission->plain || message->role == ROLE_REPLY) {
            return true;
        }
    }
    return false;
}

/* Whether the failure is about a PDF, and only the user's inputs have one. Nothing else is to
 * blame. */
static bool refuses_input(const struct context *context, size_t inputs,
                          const struct failure *failure)
{
    size_t first = 0;
    while (first < context->count && !content_has_pdf(&context->messages[first])) first++;
    return first < context->count && first >= context->count - inputs &&
           failure_says(failure, PDF_SIGNS);
}

const struct omission *omission_after(const struct omission *tried, const struct context *context,
                                      size_t inputs, const struct failure *failure)
{
    if (refuses_input(context, inputs, failure)) return NULL;
    for (const struct omission *omission = tried != NULL ? tried + 1 : omissions;
         omission < omissions + COUNT_OF(omissions); omission++) {
        if (omission_applies(omission, context, inputs, failure)) return omission;
    }
    return NULL;
}
