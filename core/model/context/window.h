/* window.h: what a reply's count of tokens shows about a window that the server has not named. */
#ifndef CAIRN_MODEL_CONTEXT_WINDOW_H
#define CAIRN_MODEL_CONTEXT_WINDOW_H

#include "model/context/budget.h"

enum { SMALLEST_WINDOW = 1024 };

/* Whether the server counted fewer tokens than a request for `context` must have had. It has then
 * dropped some of it, or counts oddly. `is_suspect` if it is known to drop. */
bool window_count_is_short(const struct context *context, const struct prefix *prefix,
                           uint64_t counted, bool is_suspect);

/* Whether that request is too small for a server to have dropped any. `known` is as below. */
bool window_surely_fits(const struct context *context, const struct prefix *prefix, uint64_t known);

/* The likely window of a server that has done so. `known` is what it was thought to be, or 0. */
uint64_t window_guess(const struct context *context, uint64_t counted, uint64_t known);

/* Whether a reply that was cut below the limit that it was given ran into the window, and not into
 * an output limit of the server's own. */
bool window_cut_reply(const struct usage *usage, bool model_is_known);

#endif
