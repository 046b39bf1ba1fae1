/* rule.h: an entry of `allow`: the first words of a command, or the name of an MCP tool. */
#ifndef CAIRN_CLI_APPROVAL_RULE_H
#define CAIRN_CLI_APPROVAL_RULE_H

#include "cli/approval/simple_command.h"
#include "mcp/settings.h"

/* Why it could never match, or NULL. */
const char *rule_fault(struct arena *arena, struct slice rule);

/* Whether `command` begins with the words of `rule`, and adds no option that is known to run
 * another program or to write a file. */
bool rule_matches(struct arena *arena, struct slice rule, struct words command);

/* A rule that matches `command` and is narrow enough to offer, or nothing. */
struct slice rule_suggest(struct arena *arena, struct words command);

#endif
