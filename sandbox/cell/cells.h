/* cells.h: runs the cells of Code Mode as the `cell.*` frames of docs/frames.md direct.
 *
 * C1. A cell is a function of its `cell.start` and its inputs. It has no I/O, and its clock and
 *     random numbers come from those frames, so the core can always run it again.
 * C2. Each start or input is answered with exactly one `cell.step`, after that step's other frames.
 * C3. Cells may therefore be dropped at any time, alone or with their instance. The next input is
 *     answered as `lost`.
 *
 * Receiving and recovering fill the outbox (../hand/mailbox.h), with link 0 for the sender. */
#ifndef SANDBOX_CELLS_H
#define SANDBOX_CELLS_H

#include "../hand/mailbox.h"

/* Sets up the next cell's engine now, for a host that saves the state and starts from copies. */
SANDBOX_EXPORT(cells_prepare) void cells_prepare(bool with_rule);

/* Whether a cell had to compile js/script. Few scripts need it, so it is worth preparing only then.
 */
SANDBOX_EXPORT(cells_lacked_rule) bool cells_lacked_rule(void);

/* For a host that has another thread to offer. A step that computes for over `ms` drops its cell
 * and is answered with `cell.slow`, which has `run` and `cell`. The step's other frames are void.
 */
SANDBOX_EXPORT(cells_set_slice) void cells_set_slice(double ms);

/* Takes the frame in the inbox. */
SANDBOX_EXPORT(cells_receive) void cells_receive(void);

/* Whether no cell is running, so that nothing is lost with the instance. */
SANDBOX_EXPORT(cells_idle) bool cells_idle(void);

/* After a trap, with `__stack_pointer` put back: ends the cell that was running. `overflowed` says
 * that the host's own stack ran out. False if the instance must then be discarded. */
SANDBOX_EXPORT(cells_recover) bool cells_recover(bool overflowed);

#endif
