/* /usage: the tokens and the cost of the session, by model. */
#include "cli/conversation/slash.h"
#include "cli/screen/notice.h"

void slash_usage(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    struct program *program = conversation->program;
    yyjson_val *models = ASK_SESSION(program, "usage", "");
    size_t priced = 0;
    double total = 0;
    JSON_EACH_MEMBER (model, models) {
        yyjson_val *cost = json_get(json_member(model), "cost");
        struct buffer text = buffer_in(&program->scratch);
        tally_put_tokens(&text, json_member(model), true);
        PUT(&text, json_present(cost) ? " · " : " · price unknown");
        if (json_present(cost)) tally_put_cost(&text, json_to_double(cost));
        priced += json_present(cost);
        total += json_present(cost) ? json_to_double(cost) : 0;
        NOTICE(program, BOLD, json_string(model));
        notice_show(program, DIM, slice_of("    "), buffer_slice(&text));
    }
    size_t count = yyjson_obj_size(models);
    if (count == 0) NOTICE(program, DIM, "This session has used no tokens.");
    if (count < 2 || priced == 0) return;
    struct buffer sum = buffer_in(&program->scratch);
    tally_put_cost(&sum, total);
    NOTICE(program, BOLD, "In all, ", priced < count ? "at least " : "", buffer_slice(&sum));
}
