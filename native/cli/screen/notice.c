#include "cli/screen/notice.h"

void notice_show(struct program *program, const char *style, struct slice label, struct slice text)
{
    struct buffer safe = buffer_in(&program->scratch);
    put_text(&safe, text);
    wrap_put_line(&program->err, style, label, buffer_slice(&safe));
    stream_flush(&program->err);
}
