/* statements.h: every statement that the core sends, by name. A dialect gives each its text.
 *
 * Each comment lists the parameters in order, and after an arrow the cells of a row. A statement
 * has one text, so a parameter that it needs twice is given twice. docs/format.md has the tables.
 * A statement that has no text in a dialect is left out there, and has no table of rows. */
#ifndef CAIRN_STORE_STATEMENTS_H
#define CAIRN_STORE_STATEMENTS_H

#include "base/slice.h"

enum statement {
    /* The format. */
    SQL_LIST_TABLES, /* -> those of `cairn_format`, `cairn_removals` and `cairn_log_1` that exist */
    SQL_READ_FORMAT, /* -> version, not null if it has the overview */
    SQL_CREATE_FIRST,  /* Several: what format 1 had too. It fails if there are tables. */
    SQL_CREATE_SECOND, /* Several: what format 2 adds. */

    /* The migration from format 1. */
    SQL_OLD_FENCE,       /* Several, in place of CREATE_FIRST. It fails if it has been done. */
    SQL_OLD_LAST_MOVED,  /* -> the label of the last commit that has been moved */
    SQL_OLD_LIST_ROWS,   /* after key, count -> key, tag, body, not null if a turn is unfinished */
    SQL_OLD_REQUIRE_ROW, /* key. It fails if that row has been moved. */
    SQL_OLD_COPY_ROW,    /* previous, checksum, key */
    SQL_OLD_DELETE_ROW,  /* key */
    SQL_OLD_SET_DUE,     /* due_at or 0, scope, request_id, scope */
    SQL_OLD_DROP,

    /* The log. A label is a row's key, tag, previous and checksum, with spaces between. */
    SQL_CHECK_TAIL,   /* Postgres: scope, name, a row's key or 0, its checksum -> name if all fit */
    SQL_BEGIN_COMMIT, /* Postgres: the same, the name's hash, reserve_ms. It fails unless all fit.
                       */
    SQL_ADD_ROW,      /* key, tag, scope, previous, checksum, body. The scope must be named. */
    SQL_LIST_ROWS,    /* first key, end key, count -> label, body */
    SQL_SEEK_ROWS,    /* the scope's first key, a key in the first commit, and the same three */
    SQL_LIST_CONTEXT_ROWS, /* as LIST_ROWS, with the first two twice. It has the last commit too. */

    /* Blobs. */
    SQL_DELETE_BLOB,  /* digest */
    SQL_ADD_BLOB_ROW, /* digest, start, checksum, body */
    SQL_USE_BLOB,     /* scope, digest. It fails if there is no such blob. */
    SQL_READ_BLOB,    /* digest, digest, offset, count -> start, checksum, body */

    /* Scopes. An id of 0 says that the index is damaged. */
    SQL_ADD_SCOPE,   /* name */
    SQL_FIND_ID,     /* name -> id, unchecked */
    SQL_FIND_SCOPE,  /* name, name -> id, where to begin reading, a position reached, later turns */
    SQL_CHECK_SCOPE, /* id -> name */
    SQL_LOCATE,      /* 1 or 0, name, name, request_id -> id, first_at, last_at, if 1 the latest */
    SQL_MARK_TITLE,  /* title, time, id */
    SQL_LIST_SCOPES, /* count -> name, session_id, title, used_at, not null if unfinished */
    SQL_LIST_BUSY,   /* The same, for those with an unfinished turn. */
    SQL_LIST_CHANGED, /* a JSON object from names to keys -> name */

    /* Removal. */
    SQL_ADD_REMOVAL,   /* scope */
    SQL_LIST_UNUSED,   /* time, time -> the names of a few scopes that were last used before then */
    SQL_REMOVE_UNUSED, /* The same parameters, for the same scopes. */
    SQL_UNNAME,        /* SQLite: scope */
    SQL_UNNAME_UNUSED, /* SQLite: as LIST_UNUSED */
    SQL_FIND_REMOVAL,  /* now -> a row if one is due */
    SQL_EXPIRE_COPIES, /* now */
    SQL_PURGE,         /* Several: one bounded step. */

    /* Copies, which are listed for removal while they are hidden. A hidden name begins with a tab.
     */
    SQL_LIST_COPY,    /* due_at, name */
    SQL_RENEW_COPY,   /* scope, due_at, scope. It fails unless the scope is such a copy. */
    SQL_ABANDON_COPY, /* scope */
    SQL_UNLIST_COPY,  /* scope */
    SQL_FREE_NAME,    /* name, which an empty scope loses */
    SQL_NAME_COPY,    /* name, time, scope */
    SQL_FIND_COPY,    /* scope, name -> the latest root's session_id */

    /* Turns. */
    SQL_ADD_TURN,         /* scope, request_id, first_at, owner, time, scope, place */
    SQL_ADD_LATER_TURN,   /* scope, request_id, first_at, owner, due_at */
    SQL_ADD_STEER,        /* scope, id, digest */
    SQL_FIND_TURN,        /* scope, request_id -> first_at, last_at, place or null */
    SQL_FIND_LATEST_TURN, /* scope -> first_at, last_at, request_id */
    SQL_LIST_UNFINISHED,  /* scope, position, position -> request_id */
    SQL_LIST_PLACED,      /* scope, before place, count -> first_at, last_at, place, request_id */
    SQL_LIST_FROM_TURN,   /* scope, scope, request_id -> the request_id of it and of later ones */
    SQL_SET_PLACE,        /* place, time, scope, scope, request_id */
    SQL_SET_REWOUND,      /* position, scope, scope, request_id */
    SQL_SET_OWNER,        /* owner, scope, request_id */
    SQL_SET_RUNNING,      /* worker, time, scope, request_id, worker, time */
    SQL_SET_PARKED,       /* due_at or 0, scope, request_id */
    SQL_SET_WOKEN,        /* time, scope, request_id */
    SQL_SET_NEXT_DUE,     /* time, scope, scope, request_id, scope, request_id */
    SQL_SET_FINISHED,     /* last_at, scope, request_id */
    SQL_SET_WORKER,       /* worker, scope, scope */
    SQL_LIST_DUE,         /* owner, after due_at, after scope, count -> name, due_at, scope */
    SQL_CLAIM_DUE,        /* Postgres: owner, now, count, reserve_ms, worker -> name */
    SQL_LIST_UNNAMED_DUE, /* own owner, count -> name */
    SQL_LIST_WORKERS,     /* owner -> worker, and on Postgres the ms that its lease has left */
    SQL_LIST_DRIVEN,      /* owner, worker -> name */
    SQL_RELEASE_WORKER,   /* owner, worker */

    /* Approvals that wait. */
    SQL_ADD_APPROVAL,   /* scope, call_id, position, time */
    SQL_END_APPROVAL,   /* scope, call_id */
    SQL_END_APPROVALS,  /* scope */
    SQL_LIST_APPROVALS, /* time, name, call_id, count -> name, scope, position, call_id, time */

    /* Leases. */
    SQL_DELETE_LEASES, /* worker, now: its own, and those that have run out */
    SQL_ADD_LEASE,     /* worker, now, lease_ms */
    SQL_END_LEASE,     /* worker */
    SQL_FIND_LEASE,    /* worker, now -> worker */

    /* Where hands are attached, on Postgres. */
    SQL_ADD_HOME,  /* name, worker, owner, stamp */
    SQL_END_HOME,  /* name, worker, the latest stamp to end */
    SQL_FIND_HOME, /* name, owner -> the living worker that a hand came to last */

    /* Sessions. */
    SQL_ADD_SESSION,      /* scope, session, session_id, notes, first_at, context_at */
    SQL_SET_CONTEXT,      /* context_at, scope, session */
    SQL_CLOSE_SESSION,    /* scope, session */
    SQL_FIND_CONTEXT,     /* scope, session -> session_id, context_at */
    SQL_FIND_ROOT,        /* scope, session_id or empty, scope -> session, the next number */
    SQL_FIND_LATEST_ROOT, /* scope -> session, context_at, first_at */
    SQL_LIST_AGENTS,      /* scope, count -> session, notes */

    /* Services. */
    SQL_LIST_FACTS, /* service -> fact, value, learned_at */
    SQL_SAVE_FACT,  /* service, fact, value, learned_at, value */

    /* The overview. A state is 1 for idle, 2 failed, 3 waiting, 4 queued and 5 running. */
    SQL_CREATE_OVERVIEW,   /* Several. It fails if it has been done. */
    SQL_OLD_FIND_FAILURES, /* Adds those of the turns that ended before there was an overview. */
    SQL_ADD_FAILURE,       /* scope */
    SQL_END_FAILURE,       /* scope */
    SQL_PURGE_FAILURE,     /* SQLite: that of the scope which PURGE is at. */
    SQL_ADD_USAGE,         /* day, scope, model, the five counts of tokens, cost or empty */
    SQL_SUM_USAGE, /* first day -> date, model, requests, six sums with spaces, rows with no cost */
    SQL_LIST_INBOX, /* As LIST_APPROVALS, with suspended calls, whose positions are negated. */
    /* now, before used_at, before name, part of a name, part of a title, state or 0, count
     * -> name, title, used_at, state */
    SQL_SURVEY_ALL,
    SQL_SURVEY_ACTIVE, /* The same, and quicker, for scopes that are not idle. */

    STATEMENT_COUNT
};

/* Why a transaction failed, as far as the core acts on that. */
enum sql_failure {
    FAILURE_OTHER,
    FAILURE_NAME_TAKEN,
    FAILURE_ABANDONED, /* By RENEW_COPY. */
    FAILURE_DUPLICATE, /* Any other key is taken. */
    FAILURE_READ_ONLY,
    FAILURE_CORRUPT,
    FAILURE_DENIED,      /* A password, a privilege or a setting is wrong. */
    FAILURE_AWAY,        /* The server cannot be reached, or can do nothing for now. */
    FAILURE_INTERRUPTED, /* This transaction took too long, or met another. */
};

struct dialect {
    const char *texts[STATEMENT_COUNT];
    enum sql_failure (*classify)(struct slice error);
};

extern const struct dialect sqlite_dialect;

#endif
