/* turns.h: the turns that were sent through an agent, from `submit` until their `done` is called.
 *
 *   SUBMITTED --reply--> QUEUED --`result` event, or a finished view--> done
 *
 * A turn may end in another process. So while its session is not driven here, the session is
 * watched and the turn's view is read. */
#ifndef CAIRN_LIBRARY_TURNS_H
#define CAIRN_LIBRARY_TURNS_H

#include "library/agent.h"

struct sent_turn {
    cairn_agent *agent;
    cairn_done *done;
    void *context;
    uint64_t first_seq;     /* 0 until it is queued. */
    struct command command; /* Its `submit`, and later each reading of its view. */
    struct arena reply;
    uv_timer_t *look; /* NULL in an agent of one session, which asks for itself. */
    struct list_node in_turns;
    struct hash_node in_turns_by_session;
    const char *request_id;
    char session[];
};

/* NULL if the task has failed. The result lasts until `done` is called. */
struct sent_turn *turns_send(struct task *task, const cairn_turn *turn);

/* Reads its view, and ends it if that is finished. `command.done` says when. */
void turns_look(struct sent_turn *turn);

/* Frees it without calling `done`. */
void turns_forget(struct sent_turn *turn);

void turns_note_event(cairn_agent *agent, struct slice session, yyjson_val *logged);
void turns_note_state(cairn_agent *agent, struct slice session, struct slice state);

/* Ends those of the session that are queued. */
void turns_fail(cairn_agent *agent, struct slice session, struct failure failure);

/* Ends each with the agent's `stop`. It allocates nothing. */
void turns_end_all(cairn_agent *agent);

bool view_is_finished(yyjson_val *view);

#endif
