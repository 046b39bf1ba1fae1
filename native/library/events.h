/* events.h: hands the core's events and errors to the caller, and to the turns that wait. */
#ifndef CAIRN_LIBRARY_EVENTS_H
#define CAIRN_LIBRARY_EVENTS_H

#include "library/agent.h"

void events_listen(cairn_agent *agent);

#endif
