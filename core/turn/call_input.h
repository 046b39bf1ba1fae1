/* call_input.h: inputs that no tool may be given, because its readers would not agree on them. */
#ifndef CAIRN_TURN_CALL_INPUT_H
#define CAIRN_TURN_CALL_INPUT_H

#include "turn/run.h"

#define NOT_AN_OBJECT "is not a valid JSON object."

/* Completes "its input ...", or gives nothing. An input that is too deep to keep becomes `{}`. */
struct slice call_input_fault(struct turn_run *run, struct call *call);

#endif
