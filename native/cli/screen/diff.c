#include "cli/screen/diff.h"

#include <stdio.h>

/* Past so many edits the search gives up, and everything between the first difference and the
 * last is shown as replaced. */
enum { MOST_EDITS = 1000, CONTEXT_LINES = 2 };

enum { BRIEF_COLUMNS = 200, LEAST_TEXT_COLUMNS = 10 };

struct side {
    struct slice *lines; /* Each with its line end. */
    bool *changed;
    long count;
};

struct row {
    char sign;
    long number;
    struct slice line;
};

static struct side split_lines(struct arena *arena, struct slice text)
{
    struct side side = {0};
    for (struct slice rest = text; rest.len > 0; slice_split(&rest, '\n')) side.count++;
    side.lines = ARENA_ARRAY(arena, struct slice, side.count + 1);
    side.changed = ARENA_ARRAY(arena, bool, side.count + 1);
    for (long i = 0; i < side.count; i++) {
        size_t before = text.len;
        side.lines[i] = slice_split(&text, '\n');
        side.lines[i].len = before - text.len;
    }
    return side;
}

static bool comes_by_adding(const long *reach, long edits, long diagonal)
{
    return diagonal == -edits || (diagonal != edits && reach[diagonal - 1] < reach[diagonal + 1]);
}

/* Myers, "An O(ND) Difference Algorithm and Its Variations". `reach[d][k]` is how far into `old`
 * d edits get on diagonal k. */
static bool mark_fewest(struct arena *arena, struct side old, struct side fresh)
{
    long *reach[MOST_EDITS];
    for (long d = 0; d < MOST_EDITS; d++) {
        reach[d] = ARENA_ARRAY(arena, long, 2 * d + 1) + d;
        for (long k = -d; k <= d; k += 2) {
            long x = 0;
            if (d > 0)
                x = comes_by_adding(reach[d - 1], d, k) ? reach[d - 1][k + 1]
                                                        : reach[d - 1][k - 1] + 1;
            while (x < old.count && x - k < fresh.count &&
                   slice_equals(old.lines[x], fresh.lines[x - k]))
                x++;
            reach[d][k] = x;
            if (x < old.count || x - k < fresh.count) continue;

            for (; d > 0; d--) {
                bool added = comes_by_adding(reach[d - 1], d, k);
                k += added ? 1 : -1;
                if (added) fresh.changed[reach[d - 1][k] - k] = true;
                if (!added) old.changed[reach[d - 1][k]] = true;
            }
            return true;
        }
    }
    return false;
}

static void mark_changes(struct arena *arena, struct side old, struct side fresh)
{
    while (old.count > 0 && fresh.count > 0 && slice_equals(old.lines[0], fresh.lines[0])) {
        old = (struct side){old.lines + 1, old.changed + 1, old.count - 1};
        fresh = (struct side){fresh.lines + 1, fresh.changed + 1, fresh.count - 1};
    }
    while (old.count > 0 && fresh.count > 0 &&
           slice_equals(old.lines[old.count - 1], fresh.lines[fresh.count - 1])) {
        old.count--;
        fresh.count--;
    }
    if (old.count > 0 && fresh.count > 0 && mark_fewest(arena, old, fresh)) return;
    memset(old.changed, true, (size_t)old.count);
    memset(fresh.changed, true, (size_t)fresh.count);
}

static bool is_near_change(const struct row *rows, long count, long at)
{
    for (long i = MAX_OF(at - CONTEXT_LINES, 0); i <= at + CONTEXT_LINES && i < count; i++) {
        if (rows[i].sign != ' ') return true;
    }
    return false;
}

/* On a terminal a long line goes on under itself, where it cannot pass for another line. */
static void put_row(struct stream *stream, struct arena *scratch, const struct diff *diff,
                    struct row row)
{
    struct buffer *out = &stream->pending;
    struct buffer safe = buffer_in(scratch);
    struct slice line = slice_without(slice_without(row.line, "\n"), "\r");
    if (diff->is_brief || stream->is_terminal) {
        put_clipped(&safe, line, diff->is_brief ? BRIEF_COLUMNS : SIZE_MAX);
    } else {
        put_exact(&safe, line);
    }
    char number[32] = "    ";
    if (!diff->is_excerpt) snprintf(number, sizeof number, "%6ld ", row.number);
    size_t margin = strlen(number) + 2;
    size_t width = stream->is_terminal ? stream_width(stream) : SIZE_MAX;
    size_t room = MAX_OF(width, margin + LEAST_TEXT_COLUMNS) - margin;

    struct slice rest = buffer_slice(&safe);
    put_styled(stream, DIM, number);
    begin_style(stream, row.sign == '-' ? RED : row.sign == '+' ? GREEN : DIM);
    PUT(out, row.sign == '-' ? "- " : row.sign == '+' ? "+ " : "  ", take_columns(&rest, room));
    while (rest.len > 0) {
        PUT(out, "\n");
        for (size_t i = 0; i < margin; i++) PUT(out, " ");
        PUT(out, take_columns(&rest, room));
    }
    end_style(stream);
    PUT(out, "\n");
}

bool diff_put(struct stream *stream, struct arena *scratch, const struct diff *diff,
              size_t most_lines)
{
    struct side old = split_lines(scratch, diff->before);
    struct side fresh = split_lines(scratch, diff->after);
    mark_changes(scratch, old, fresh);

    struct row *rows = ARENA_ARRAY(scratch, struct row, old.count + fresh.count + 1);
    long count = 0;
    for (long x = 0, y = 0; x < old.count || y < fresh.count; count++) {
        char sign = old.changed[x] ? '-' : fresh.changed[y] ? '+' : ' ';
        rows[count] = sign == '-' ? (struct row){sign, x + 1, old.lines[x]}
                                  : (struct row){sign, y + 1, fresh.lines[y]};
        x += sign != '+';
        y += sign != '-';
    }

    size_t wanted = 0;
    for (long i = 0, last = -1; i < count; i++) {
        if (!is_near_change(rows, count, i) || ++wanted > most_lines) continue;
        if (last >= 0 && last != i - 1) put_styled(stream, DIM, "     ⋮\n");
        put_row(stream, scratch, diff, rows[i]);
        last = i;
    }
    if (wanted == 0) PUT(&stream->pending, "    (no change)\n");
    if (wanted > most_lines)
        PUT(&stream->pending, "     … and ", wanted - most_lines, " more lines\n");
    return wanted > most_lines;
}
