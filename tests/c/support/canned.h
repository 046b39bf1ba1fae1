/* canned.h: a model and tools that always answer at once, for fuzzers whose subject is elsewhere.
 */
#ifndef CAIRN_TESTS_CANNED_H
#define CAIRN_TESTS_CANNED_H

#include "support/host.h"

/* For `serve`. Claude calls `look` and `delete` in one reply and answers in the next. All else is
 * refused for good. If `context` is set, a request that is not valid JSON fails the test. */
void canned_serve(struct test_host *host, const struct test_request *request);

/* Opens the scope `main`, and uses each command that reads it or takes its work further. */
void canned_exercise(struct test_host *host, bool code_mode,
                     yyjson_val *(*command)(struct test_host *host, struct slice json));

/* Unlike the core's reader, this one repairs nothing. */
bool is_strict_json(struct slice text);

/* host_command, and fails unless the reply and all events are valid JSON. */
yyjson_val *strict_command(struct test_host *host, struct slice json);

#endif
