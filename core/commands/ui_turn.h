/* ui_turn.h: the events of one turn, folded into the AI SDK's UI messages: a prompt and a reply.
 *
 * UI1. js/http/ui-message.ts streams the same reply, and a client that has either goes on with the
 *      other from `metadata.cursor`.
 * UI2. An imported log may hold anything. The messages are still ones that the SDK accepts.
 * UI3. A client sends its answers once every call of the last step has one. So a call of a cell or
 *      a subagent, which is shown only if it asks, comes as late as it can, in a step apart from
 *      the call that waits for it. */
#ifndef CAIRN_COMMANDS_UI_TURN_H
#define CAIRN_COMMANDS_UI_TURN_H

#include "journal/record.h"

/* What the reply's last step holds. */
enum ui_step { STEP_CLOSED, STEP_NESTED, STEP_STREAMING, STEP_REPLIED, STEP_CALLS };

/* Start one as zero, with these four set. */
struct ui_turn {
    struct arena *arena;
    struct arena *scratch;
    struct slice request_id;  /* Escaped. */
    struct slice previous_id; /* Of the turn before it in the conversation. */

    bool is_queued; /* Its `queued` has been applied. */
    bool is_shown;
    bool has_result;
    bool has_cell_failure;
    uint64_t cursor;
    struct slice status;  /* And the members of `metadata` that go with it. */
    struct buffer prompt; /* The parts of the user's message, if it has one. */

    struct ui_part *first, *last;
    struct ui_part *step_start;
    enum ui_step step;
    struct ui_part *block; /* The text or reasoning that deltas go to. */
    struct ui_part *open;  /* The calls and steers that later events may name, oldest first. */
};

/* Whether the payload of one of the turn's records may be shown. */
bool ui_turn_wants(struct ui_turn *turn, const struct record *record);

void ui_turn_apply(struct ui_turn *turn, const struct record *record);

/* Appends its messages, each after a comma. A compaction has none. Nothing is applied after this.
 */
void ui_turn_put(struct buffer *out, struct ui_turn *turn);

#endif
