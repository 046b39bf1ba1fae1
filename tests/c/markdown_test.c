/* Markdown as the program shows it, however it is cut into deltas. */
#include <locale.h>

#include "base/text.h"
#include "cli/screen/markdown.h"
#include "host/system.h"
#include "support/check.h"

static struct arena arena;
static uint64_t seed;

static size_t below(size_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % limit;
}

static struct slice without_styles(struct slice text)
{
    struct buffer out = buffer_in(&arena);
    while (text.len > 0) {
        PUT(&out, slice_split(&text, '\x1B'));
        slice_split(&text, 'm');
    }
    return buffer_slice(&out);
}

static void check_preview(const struct markdown *markdown, size_t width)
{
    struct stream rows = {.pending = buffer_on_heap(arena.heap)};
    markdown_preview(markdown, &(struct page){&rows, width, .breaks_words = true});
    CHECK(rows.pending.len == 0 || slice_ends_with(buffer_slice(&rows.pending), "\n"));
    buffer_free(&rows.pending);
}

/* In deltas of up to `most` bytes, or in one if that is 0. */
static struct slice render(struct slice source, size_t width, bool colours, size_t most)
{
    struct stream stream = {.colours = colours, .pending = buffer_in(&arena)};
    struct page page = {&stream, width};
    struct markdown markdown;
    markdown_init(&markdown, arena.heap);
    while (source.len > 0) {
        struct slice delta = most > 0 ? text_head(source, below(most + 1)) : source;
        markdown_put(&markdown, &page, delta);
        source = slice_from(source, delta.len);
        if (most > 0 && below(16) == 0) check_preview(&markdown, width);
    }
    markdown_flush(&markdown, &page);
    markdown_reset(&markdown);
    return buffer_slice(&stream.pending);
}

static void check_equal(struct slice got, struct slice wanted, struct slice source)
{
    if (slice_equals(got, wanted)) return;
    (void)fprintf(stderr, "%s\n",
                  c_string(&arena, JOIN(&arena, "source:\n", source, "\ngot:\n", got, "\nwanted:\n",
                                        wanted)));
    abort();
}

static void shows(const char *source, const char *wanted)
{
    check_equal(without_styles(render(slice_of(source), 24, true, 0)), slice_of(wanted),
                slice_of(source));
}

static void test_blocks(void)
{
    shows("\n# One #\n\n\n\n## Two\r\n#\n#3\n\n", "One #\n\nTwo\n#\n#3\n");
    shows("- an item that needs two rows\n  * and one within it as well\n+ plus\n007) bond",
          "• an item that needs two\n  rows\n  • and one within it as\n    well\n+ plus\n007) "
          "bond\n");
    shows("> - quoted item of some length\n>\n> > deep",
          "│ • quoted item of some\n│   length\n│ \n│ │ deep\n");
    shows("* * *", "────────────────────────\n");
    shows("1. Run:\n   ````sh\n   a  *b*   c that is too long for a row\n\n\n\t```\n   ````\n*d*",
          "1. Run:\n````sh\na  *b*   c that is too long for a row\n\n\n\t```\n````\nd\n");
    shows("> ```\n> *a*\n*b*", "> ```\n> *a*\nb\n");
    shows("    *indented* code that is too long", "    *indented* code that is too long\n");
    shows("{\"a\":\"*b* and more than fits a row\"}", "{\"a\":\"*b* and more than fits a row\"}\n");
    shows("see https://example.com/a/long/path ok", "see\nhttps://example.com/a/long/path\nok\n");
    shows("世界世界世界世界世界世界，世界", "世界世界世界世界世界世\n界，世界\n");
    shows("\x1B[2J\a a\rb \xC2\x9B", "␛[2J␇ a␍b \uFFFD\n");
}

static void test_spans(void)
{
    check_equal(render(slice_of("*a* **b** `*c*`"), 24, true, 0),
                slice_of("\x1B[3ma\x1B[0m \x1B[1mb\x1B[0m \x1B[36m*c*\x1B[0m\n"), NO_SLICE);
    check_equal(render(slice_of("## *a* **b** `c`"), 24, false, 0), slice_of("## *a* **b** `c`\n"),
                NO_SLICE);
    shows("**[a](x/(*y*) \"t\")** b", "a (x/(*y*) \"t\") b\n");
    shows("[x.y](x.y) ![i](p.png)", "x.y ![i](p.png)\n");
    shows("***a*** **b:** ``c`d``", "a b: c`d\n");
}

static void test_literals_stay(void)
{
    static const char *const lines[] = {
        "snake_case and _private_ and __init__.py",
        "2 * 3 * 4, 2*3*4 and a**2 + b**2",
        "Vec<T>, <div>, <!-- x --> and <https://a.b>",
        "a\\b C:\\dir\\.git \\\\host\\_x \\*a\\* \\",
        "*.c, *.h and foo.*",
        "src/**/*.c lib/**/*.h **/test_* *_test.go",
        "a.*.b and c.*.d (.*)(.*) COUNT(*) COUNT(*)",
        "find -name '*test*' or \"*spec*\", *lib*.so, *-old and new*",
        "char *a, **b; f(*args, **kwargs)",
        "&amp; &#65; ~~a~~ ~/b $1 $2 a[0] [b] [c][d]",
        "[1]: https://example.com \"title\"",
        "===",
        "| no | table |",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct slice line = JOIN(&arena, lines[i], "\n");
        check_equal(without_styles(render(line, 80, true, 0)), line, line);
    }
}

static void test_tables(void)
{
    shows("| a | num |\n|---|--:|\n| `x|y` | 1 | more |\n| 世 |\nafter",
          "a    num\n───  ───  ────\nx|y    1  more\n世\nafter\n");
    shows("| k | text |\n|-|-|\n| a | words that take up two rows |",
          "k  text\n─  ─────────────────────\na  words that take up\n   two rows\n");
    shows("| name | kind |\n|-|-|\n| a_rather_long_name | structure |\n| b | c |",
          "name: a_rather_long_name\nkind: structure\n\nname: b\nkind: c\n");
}

static struct slice random_source(void)
{
    static const char *const pieces[] = {" ",
                                         " ",
                                         " ",
                                         " ",
                                         "word ",
                                         "a",
                                         "Zq",
                                         "世界",
                                         "é",
                                         "*",
                                         "**",
                                         "`",
                                         "_",
                                         "[",
                                         "](",
                                         ")",
                                         "\\",
                                         "<",
                                         ">",
                                         "&",
                                         "|",
                                         "-",
                                         "#",
                                         "!",
                                         "\t",
                                         "\r",
                                         "\x1B",
                                         "1.",
                                         "~~~",
                                         " **bold text** ",
                                         " `some code` ",
                                         " [label](url) ",
                                         "![",
                                         "]"};
    static const char *const starts[] = {"\n",   "\n\n",  "\r\n", "\n- ",       "\n  ",   "\n> ",
                                         "\n# ", "\n```", "\n| ", "\n|-|-|\n|", "\n    ", "\n2) "};
    struct buffer out = buffer_in(&arena);
    size_t line_pieces = below(4) == 0 ? 400 : 12;
    for (size_t count = below(500); count > 0; count--) {
        PUT(&out, below(line_pieces) == 0 ? starts[below(COUNT_OF(starts))]
                                          : pieces[below(COUNT_OF(pieces))]);
    }
    return buffer_slice(&out);
}

static size_t count_byte(struct slice text, char byte)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += text.ptr[i] == byte;
    return count;
}

/* A table may repeat its head, so a byte can be shown more often than it was written. */
static void test_any_text_in_any_deltas(void)
{
    for (uint64_t round = 1; round <= 300; round++) {
        seed = round;
        struct slice source = random_source();
        size_t width = 1 + below(100);
        bool colours = below(4) > 0;
        struct slice whole = render(source, width, colours, 0);
        check_equal(render(source, width, colours, 4 + below(40)), whole, source);
        struct slice text = without_styles(whole);
        for (const char *kept = "aZqwd_\\<&!~12\xE4\xC3"; *kept != '\0'; kept++) {
            if (count_byte(text, *kept) < count_byte(source, *kept))
                check_equal(text, source, source);
        }
        CHECK(slice_equals(text_repaired(&arena, whole), whole));
        CHECK(count_byte(text, '\r') == 0 && (colours || count_byte(whole, '\x1B') == 0));
        arena_reset(&arena);
    }
}

/* What is read again for each delta is what waits, so that must not grow with the text. */
static void test_little_waits(void)
{
    static const char *const units[] = {"word ", "世", "x", "*a ", "[", "` ", "|a|\n|-|\n"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct stream stream = {.pending = buffer_in(&arena)};
        struct page page = {&stream, 40};
        struct markdown markdown;
        markdown_init(&markdown, arena.heap);
        for (size_t fed = 0; fed < 30000; fed += strlen(units[i])) {
            markdown_put(&markdown, &page, slice_of(units[i]));
            size_t waiting = markdown.is_begun ? markdown.paragraph.text.text.len : 0;
            CHECK(waiting + markdown.source.len + markdown.table.len < (i == 0 ? 128 : 6000));
        }
        markdown_reset(&markdown);
        arena_reset(&arena);
    }
}

int main(void)
{
    struct heap heap = native_heap();
    arena.heap = &heap;
    CHECK(setlocale(LC_CTYPE, "C.UTF-8") != NULL || setlocale(LC_CTYPE, "en_US.UTF-8") != NULL);
    test_blocks();
    test_spans();
    test_literals_stay();
    test_tables();
    test_any_text_in_any_deltas();
    test_little_waits();
    arena_free(&arena);
    return 0;
}
