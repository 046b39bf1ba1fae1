#include "cli/screen/markup.h"

#include <md4c.h>

#include "host/system.h"

/* Punctuation that means nothing in Markdown. */
#define MASK '%'

/* After this, no text can begin a block. */
#define MID_LINE "x "

struct reading {
    struct markup markup;
    struct slice source;
    struct slice masked; /* What md4c reads. It has the same length. */
    size_t at;           /* All before this has been shown or dropped. */
    bool colours;
    size_t depths[MD_SPAN_CODE + 1]; /* How many spans of each type are open. */
    size_t label_start;              /* Of the latest link. */
};

static bool is_among(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

static bool is_word_byte(char byte)
{
    return is_digit(byte) || is_ascii_letter(byte);
}

/* A run of stars, and the bytes around it. The ends of the line count as spaces. */
struct stars {
    size_t count;
    char before;
    char after;
    char after_next;
};

/* One star is far more likely than two to be part of a glob, such as '*test*' or *-old. */
static bool may_open(struct stars stars)
{
    bool is_single = stars.count == 1;
    return (stars.before & 0x80 || is_among(stars.before, is_single ? " \t([>" : " \t([>\"'")) &&
           (stars.after & 0x80 || is_word_byte(stars.after) ||
            is_among(stars.after, is_single ? "`\"" : "`\"[('$-#@<~"));
}

static bool may_close(struct stars stars)
{
    bool has_suffix = is_among(stars.after, "./_") && is_word_byte(stars.after_next);
    return !is_among(stars.before, " \t/(") && !is_word_byte(stars.after) &&
           !(has_suffix && stars.count == 1);
}

static char byte_at(struct slice text, size_t at)
{
    return at < text.len ? text.ptr[at] : ' ';
}

/* CommonMark would take the underscores of __init__, and the stars of 2*3*4 and of globs. Here
 * only stars at the edges of words are emphasis. */
static struct slice mask_literals(struct arena *arena, struct slice source)
{
    char *masked = memcpy(arena_alloc(arena, source.len), source.ptr, source.len);
    size_t open_stars = 0;
    for (size_t at = 0, end = 1; at < source.len; at = end++) {
        if (masked[at] == '_') masked[at] = MASK;
        if (masked[at] != '*') continue;
        while (byte_at(source, end) == '*') end++;
        struct stars stars = {end - at, at > 0 ? source.ptr[at - 1] : ' ', byte_at(source, end),
                              byte_at(source, end + 1)};
        if (open_stars > 0 && may_close(stars)) {
            open_stars -= MIN_OF(open_stars, stars.count);
        } else if (may_open(stars)) {
            open_stars += stars.count;
        } else if (!is_among(stars.before, " \t") || !is_among(stars.after, " \t")) {
            memset(masked + at, MASK, stars.count);
            if (open_stars == 1) open_stars = 0; /* That one was of the same glob. */
        }
    }
    return (struct slice){masked, source.len};
}

static unsigned style_of(const struct reading *reading)
{
    const size_t *depths = reading->depths;
    return reading->markup.style | (depths[MD_SPAN_EM] > 0 ? STYLE_ITALIC : 0) |
           (depths[MD_SPAN_STRONG] > 0 ? STYLE_BOLD : 0) |
           (depths[MD_SPAN_A] > 0 ? STYLE_UNDERLINE : 0) |
           (depths[MD_SPAN_CODE] > 0 ? STYLE_CODE : 0);
}

static struct slice take_until(struct reading *reading, size_t end)
{
    size_t start = reading->at;
    reading->at = MAX_OF(start, MIN_OF(end, reading->source.len));
    return (struct slice){reading->source.ptr + start, reading->at - start};
}

/* Takes up to `most` of `bytes`. */
static struct slice take_run(struct reading *reading, const char *bytes, size_t most)
{
    size_t end = reading->at;
    while (end < reading->masked.len && most-- > 0 && is_among(reading->masked.ptr[end], bytes))
        end++;
    return take_until(reading, end);
}

static void show(struct reading *reading, struct slice text)
{
    styled_add(&reading->markup.paragraph.text, text, style_of(reading));
}

static void show_until(struct reading *reading, char marker)
{
    show(reading, take_until(reading, slice_find(reading->masked, reading->at, marker)));
}

static void add_margin(struct reading *reading, struct slice marker)
{
    struct paragraph *paragraph = &reading->markup.paragraph;
    size_t before = styled_columns(&paragraph->margin);
    styled_add(&paragraph->margin, marker, STYLE_PLAIN);
    styled_pad(&paragraph->hanging, styled_columns(&paragraph->margin) - before);
}

static void begin_quote(struct reading *reading)
{
    take_run(reading, ">", 1);
    take_run(reading, " ", 1);
    styled_add(&reading->markup.paragraph.margin, slice_of("│ "), STYLE_DIM);
    styled_add(&reading->markup.paragraph.hanging, slice_of("│ "), STYLE_DIM);
}

/* A number stays as it was written, and so does a plus, which may be that of a diff. */
static void begin_item(struct reading *reading)
{
    add_margin(reading, take_run(reading, "0123456789", SIZE_MAX));
    struct slice marker = take_until(reading, reading->at + 1);
    add_margin(reading, slice_is_among(marker, "- *") ? slice_of("•") : marker);
    reading->markup.is_item = true;
}

static void begin_heading(struct reading *reading, unsigned level)
{
    reading->markup.style = STYLE_BOLD | (level == 1 ? STYLE_UNDERLINE : 0);
    if (!reading->colours || trim_space(slice_from(reading->source, reading->at + level)).len == 0)
        return;
    take_run(reading, "#", level);
    take_run(reading, " \t", SIZE_MAX);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    struct reading *reading = context;
    add_margin(reading, take_run(reading, " \t", SIZE_MAX));
    if (type == MD_BLOCK_QUOTE) begin_quote(reading);
    if (type == MD_BLOCK_LI) begin_item(reading);
    if (type == MD_BLOCK_LI) add_margin(reading, take_run(reading, " \t", SIZE_MAX));
    if (type == MD_BLOCK_H) begin_heading(reading, ((MD_BLOCK_H_DETAIL *)detail)->level);
    if (type == MD_BLOCK_HR) reading->markup.kind = LINE_RULE;
    if (type == MD_BLOCK_CODE) reading->markup.kind = LINE_FENCE;
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)type, (void)detail, (void)context;
    return 0;
}

static void pass_marker(struct reading *reading, MD_SPANTYPE type)
{
    const char *marker = type == MD_SPAN_CODE ? "`" : "*";
    show_until(reading, marker[0]);
    size_t length = type == MD_SPAN_EM ? 1 : type == MD_SPAN_STRONG ? 2 : SIZE_MAX;
    struct slice run = take_run(reading, marker, length);
    if (!reading->colours) show(reading, run);
}

/* Shows the "(URL)" that follows a link's label, unless the label is the same. */
static void end_link(struct reading *reading)
{
    struct styled *text = &reading->markup.paragraph.text;
    struct slice label = {reading->source.ptr + reading->label_start,
                          reading->at - reading->label_start};
    take_run(reading, "]", 1);
    size_t end = reading->at;
    for (size_t depth = 0; end < reading->source.len; end++) {
        char byte = reading->source.ptr[end];
        if (depth == 0 && (byte != '(' || end > reading->at)) break;
        depth += (byte == '(') - (byte == ')');
    }
    struct slice target = take_until(reading, end);
    if (target.len == label.len + 2 && memcmp(target.ptr + 1, label.ptr, label.len) == 0) return;
    styled_pad(text, 1);
    styled_add(text, target, STYLE_DIM);
}

static bool is_labelled_link(MD_SPANTYPE type, void *detail)
{
    return type == MD_SPAN_A && !((MD_SPAN_A_DETAIL *)detail)->is_autolink;
}

static bool has_markers(MD_SPANTYPE type)
{
    return type == MD_SPAN_EM || type == MD_SPAN_STRONG || type == MD_SPAN_CODE;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *context)
{
    struct reading *reading = context;
    if (has_markers(type)) pass_marker(reading, type);
    if (is_labelled_link(type, detail)) {
        show_until(reading, '[');
        take_run(reading, "[", 1);
        reading->label_start = reading->at;
    }
    if (type < COUNT_OF(reading->depths)) reading->depths[type]++;
    return 0;
}

static int leave_span(MD_SPANTYPE type, void *detail, void *context)
{
    struct reading *reading = context;
    if (has_markers(type)) pass_marker(reading, type);
    if (is_labelled_link(type, detail)) {
        show_until(reading, ']');
        end_link(reading);
    }
    if (type < COUNT_OF(reading->depths)) reading->depths[type]--;
    return 0;
}

static int read_text(MD_TEXTTYPE type, const char *text, MD_SIZE size, void *context)
{
    struct reading *reading = context;
    uintptr_t start = (uintptr_t)text - (uintptr_t)reading->masked.ptr;
    if (start >= reading->masked.len) return 0; /* White space of md4c's own. */
    show(reading, take_until(reading, start + size));
    for (size_t i = 0; i < size && type == MD_TEXT_NORMAL; i++)
        reading->markup.is_open |= is_among(text[i], "*`[");
    return 0;
}

static struct markup read_after(struct arena *arena, const char *lead, struct slice source,
                                struct reading reading)
{
    static const MD_PARSER parser = {.flags = MD_FLAG_NOHTML | MD_FLAG_NOINDENTEDCODEBLOCKS,
                                     .enter_block = enter_block,
                                     .leave_block = leave_block,
                                     .enter_span = enter_span,
                                     .leave_span = leave_span,
                                     .text = read_text};
    struct buffer safe = buffer_in(arena);
    PUT(&safe, lead);
    put_text(&safe, source);
    reading.markup.paragraph = paragraph_in(arena);
    if (safe.len == 0) return reading.markup;
    reading.source = buffer_slice(&safe);
    reading.masked = mask_literals(arena, reading.source);
    reading.at = strlen(lead);
    /* It fails only for want of memory, and then the rest is shown as it is. */
    md_parse(reading.masked.ptr, (MD_SIZE)reading.masked.len, &parser, &reading);
    show(&reading, take_until(&reading, SIZE_MAX));
    return reading.markup;
}

struct markup markup_read_line(struct arena *arena, struct slice source, bool colours)
{
    return read_after(arena, "", source, (struct reading){.colours = colours});
}

struct markup markup_read_spans(struct arena *arena, struct slice source, bool colours,
                                unsigned style)
{
    return read_after(arena, MID_LINE, source,
                      (struct reading){.markup.style = style, .colours = colours});
}
