/* ledger.h: the simulator's own account of each scope, read from the rows as they land.
 *
 * rules.c folds the records, apart from the core's fold, and refuses any that may not follow those
 * before it. A power cut takes records back. It takes back nothing that the outside has seen. */
#ifndef CAIRN_SIM_CHECKS_LEDGER_H
#define CAIRN_SIM_CHECKS_LEDGER_H

#include "journal/commit.h"
#include "sim/checks/marks.h"

enum { MOST_SESSIONS = 80, MOST_BOOKS = MOST_SESSIONS + 2 /* A fork and an import. */ };

struct entry {
    struct entry *next;
    struct record record;
    yyjson_val *fields;
    yyjson_val *notes;
    struct node *author; /* NULL if a fork or an import copied it. */
    uint64_t write;
    uint64_t heard;         /* What its author had heard from outside when it sent it. */
    uint64_t next_position; /* After its commit. */
    uint64_t landed_at;
    struct slice event; /* As it was first published or paged. */
    uint64_t listings;  /* A bit for each listing of approvals that has shown it. */
};

struct turn {
    struct turn *next;
    struct turn *root;
    struct slice id;
    struct slice agent;
    const struct entry *queued, *cancel, *result;
    uint64_t runnings, retries, steps, open_steers;
    uint64_t retry_at;
    bool is_on_spare;
    uint64_t cost;      /* Of its own requests, as cost_of gives it. */
    uint64_t streaming; /* The attempt that has deltas and no end, or 0. */
    struct buffer deltas;

    /* Of a root. */
    struct slice owner;
    struct slice worker;                  /* Empty unless it is running. */
    const struct entry *running, *parked; /* The latest, and `parked` only until it runs again. */
    bool is_woken;                        /* Since it was parked. */
    bool has_stop;       /* It or a subagent has been cancelled, or is bound to fail. */
    uint64_t recoveries; /* In all. */
    uint64_t at;         /* Its time, until it joins the queue. */
    uint64_t place;      /* From then: the seq at which it did. */
    bool is_rewound;
    const struct entry *began;             /* Its first `running`, */
    uint64_t digest_before;                /* and the marks_digest of the conversation by then. */
    const struct entry *instructed, *text; /* The latest. */
    uint64_t repairs;
};

struct call {
    struct call *next;
    struct turn *turn;
    struct slice id;
    const struct entry *made, *asked, *answer, *started, *result;
    const struct entry *edit; /* The latest approval that had an input. */
    const struct entry *progress, *suspended, *answered;
    bool has_started; /* Even if it was held since. */
    bool has_approver, has_answerer;
};

/* A tool that really began to run. */
struct effect {
    struct effect *next;
    struct slice call_id;
    struct node *node;
    const struct entry *after; /* No later than the `open` that it ran under. */
    const struct mark *mark;
    struct request *request; /* The latest that asks for it, unless a hand runs it. */
    uint64_t progress;       /* The latest that the core has taken. */
};

struct book {
    struct book *next;
    struct slice name;
    unsigned number;
    uint64_t scope_id;
    struct entry *entries, *last;
    struct entry *lost; /* Events that were seen, and then lost in a power cut. */
    struct effect *effects;

    struct fold {
        struct turn *turns; /* Newest first, as are the rest. */
        struct turn *head;  /* The first in the queue. */
        struct turn *later; /* The soonest of those that are for later. */
        struct call *calls;
        struct conversation *conversations;
        const struct entry *open, *result, *rewind; /* The latest. */
        const struct turn *cut; /* Of the turns that left by that rewind, the first that had run. */
        uint64_t digest_before_rewind;
    } fold;

    uint64_t news; /* Counts what an owner should drive for. */
    bool is_in_use;
    bool is_restarting;
    bool is_being_taken_over;
    const struct node *owed_by;   /* The process that should take its turn up, */
    uint64_t owed_since;          /* and since when. */
    const struct entry *reviewed; /* The last result that a user has thought over. */
    bool removed; /* From the moment a user asks. Its log is then checked no further. */
    struct hand *hand;
};

extern struct book *books;

/* A bit for each kind of record that this run has written. */
extern uint64_t kinds_written;
#define KIND(name) (UINT64_C(1) << RECORD_##name)

void ledger_begin(void);
struct book *ledger_book(struct slice name);
void ledger_append(struct book *book, const struct commit *commit, struct node *author,
                   uint64_t write);

/* Forgets every later write. */
void ledger_truncate(uint64_t write);

/* `agent` is empty for a root. */
struct turn *book_turn(const struct book *book, struct slice id, struct slice agent);
struct call *book_call(const struct book *book, struct slice id);
uint64_t book_effects(const struct book *book, struct slice call_id);

/* The first in the queue. */
static inline struct turn *book_unfinished_turn(const struct book *book)
{
    return book->fold.head;
}

/* That one, or else one for later. */
static inline struct turn *book_any_turn(const struct book *book)
{
    return book->fold.head != NULL ? book->fold.head : book->fold.later;
}

/* Who is running its turn as far as the log shows, dead or alive, or NULL. */
struct node *book_driver(const struct book *book);

/* Whether any process but that of `node` has opened the scope since `after`. */
bool has_rival_since(const struct entry *after, const struct node *node);

bool turn_waits_for_person(const struct turn *turn);
bool entry_is_synced(const struct entry *entry); /* False for NULL. */
bool call_is_asking(const struct call *call);

static inline bool call_awaits_approval(const struct call *call)
{
    return call_is_asking(call) && call->turn->root->cancel == NULL;
}

/* Whether its result tells the model that the tool did not run. */
bool call_denies_running(const struct call *call);

#endif
