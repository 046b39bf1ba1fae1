/* setup.h: a turn's context goes to the host's own code for that turn, and nowhere else. Its
 * requests have its own instructions and tools. */
#ifndef CAIRN_SIM_CHECKS_SETUP_H
#define CAIRN_SIM_CHECKS_SETUP_H

#include "sim/host/node.h"

/* Every context has this in it. */
#define SECRET "hush-"

/* For any request but a transaction. */
void setup_check_request(const struct request *request);

/* For a reply. */
void setup_check_secrecy(struct slice text);

#endif
