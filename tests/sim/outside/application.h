/* application.h: the host's own code that gives a turn its instructions and judges its answer. */
#ifndef CAIRN_SIM_OUTSIDE_APPLICATION_H
#define CAIRN_SIM_OUTSIDE_APPLICATION_H

#include "sim/host/node.h"

#define OUTPUT_SCHEMA                                                                        \
    "{\"type\":\"object\",\"required\":[\"verdict\"],\"properties\":{\"verdict\":{\"type\":" \
    "\"string\"}}}"

/* Instructions may be made of a context, so no export may have them. */
#define OWN_INSTRUCTIONS "Serve customer "

/* `instructions` and `output_check`. */
void application_serve(struct request *request);

/* Whether it fits OUTPUT_SCHEMA and passes the host's check. */
bool application_accepts(yyjson_val *output);

#endif
