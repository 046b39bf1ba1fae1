/* fallbacks.h: reading a config's `fallbacks`. turn/failover.h says when they are used. */
#ifndef CAIRN_MODEL_PROVIDER_FALLBACKS_H
#define CAIRN_MODEL_PROVIDER_FALLBACKS_H

#include "model/config/config.h"

/* `config` is complete but for them, and `fields` are its own. A refusal goes into `fields`. */
void fallbacks_configure(struct config *config, struct fields *fields, bool host_takes_them);

#endif
