/* lessons.h: saving and announcing what has been learned about the service, with a good reply. */
#ifndef CAIRN_TURN_LESSONS_H
#define CAIRN_TURN_LESSONS_H

#include "turn/run.h"

/* Call after staging the reply's own records. */
void lessons_stage(struct turn_run *run);

/* Those records have been committed. */
void lessons_committed(struct turn_run *run);

#endif
