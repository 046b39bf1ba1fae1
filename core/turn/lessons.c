#include "turn/lessons.h"

#include "journal/records/attempts.h"
#include "journal/services.h"

static void stage_notice(struct turn_run *run, struct slice detail)
{
    run_stage(run, record_write_adapted(run->scratch, &(struct adapted_record){detail}));
}

void lessons_stage(struct turn_run *run)
{
    struct attempt *attempt = &run->attempt;
    struct profile *profile = run->profile;
    profile->known.of[FACT_ANSWERED] = true;
    attempt->lessons = profile->known;
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        const char *effect = fact_effect(fact);
        uint32_t *value = &attempt->lessons.of[fact];
        /* A trial has been proved only by a request that took part in it (PR2). */
        if (effect != NULL) {
            uint32_t tried = attempt->request.facts.of[fact];
            *value = tried != 0 ? tried : profile->saved.of[fact];
        }
        bool is_new = *value != profile->saved.of[fact];
        if (is_new)
            services_save(&run->driver->scope->draft, profile->key, fact_name(fact), *value);
        if (*value == 0) continue;

        /* That the tools are gone matters to every turn. */
        bool repeats =
            fact == NO_TOOLS && run->model->optional_tools && !run->turn->replies.answered;
        if (effect != NULL && (is_new || repeats)) stage_notice(run, slice_of(effect));
        if (fact == FACT_WINDOW && is_new) {
            stage_notice(run, JOIN(run->scratch, "requests are made to fit a window of ", *value,
                                   " tokens"));
        }
    }
}

void lessons_committed(struct turn_run *run)
{
    run->profile->saved = run->attempt.lessons;
}
