#include "cli/notice.h"

static size_t columns_of(struct slice text)
{
    return column_after(text, 0, SIZE_MAX);
}

void notice_show(struct program *program, const char *style, struct slice label, struct slice text)
{
    struct stream *err = &program->err;
    struct buffer safe = buffer_in(&program->scratch);
    put_text(&safe, text);
    size_t indent = columns_of(label);
    size_t width = stream_width(err);
    size_t column = indent;
    PUT(&err->pending, label);
    begin_style(err, style);
    for (struct slice rest = buffer_slice(&safe); rest.len > 0;) {
        struct slice word = slice_split(&rest, ' ');
        if (column > indent && column + 1 + columns_of(word) > width) {
            PUT(&err->pending, "\n");
            for (column = 0; column < indent; column++) PUT(&err->pending, " ");
        }
        PUT(&err->pending, column > indent ? " " : "", word);
        column += (column > indent) + columns_of(word);
    }
    end_style(err);
    PUT(&err->pending, "\n");
    stream_flush(err);
}
