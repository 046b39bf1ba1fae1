/* tools.h: a driver together with the kinds of tool that its config asks for. This is all that the
 * layers above see of them. */
#ifndef CAIRN_TOOLS_TOOLS_H
#define CAIRN_TOOLS_TOOLS_H

#include "turn/driver.h"

/* Reads and checks a config, whose arena is set. Returns why it is refused, or nothing. */
struct slice tools_configure(struct config *config, struct bridge *bridge, yyjson_val *json);

/* A CLOSED driver. `config` outlives it. */
struct driver *tools_new_driver(struct bridge *bridge, const struct config *config);
void tools_free_driver(struct driver *driver);

/* Sends what its steps have queued for other machines. Call whenever its task has run. */
void tools_flush(struct driver *driver);

/* Takes a running call's news, as JSON. False if this driver is not running that call. */
bool tools_note_progress(struct driver *driver, struct slice call_id, struct slice data);

/* Replies to `command`, now or once the hand's catalog is read. */
void tools_attach(struct driver *driver, uint32_t command, struct slice hand,
                  struct slice connection);
void tools_detach(struct driver *driver, struct slice connection);
bool tools_have_hands(const struct driver *driver);

/* Ends the link to the standing executor, or every link. */
void tools_drop_executor(struct driver *driver);
void tools_drop_links(struct driver *driver);

#endif
