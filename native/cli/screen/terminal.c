#include "cli/screen/terminal.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/os/os.h"

enum { DEFAULT_WIDTH = 100 };

void stream_init(struct stream *stream, int fd, struct heap *heap)
{
    const char *kind = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    *stream = (struct stream){.fd = fd, .pending = buffer_on_heap(heap)};
    stream->is_terminal = isatty(fd) && (kind == NULL || strcmp(kind, "dumb") != 0);
    stream->colours = stream->is_terminal && (no_colour == NULL || no_colour[0] == '\0');
    /* Everything here is UTF-8, and under another locale libedit would drop what is not ASCII.
     * Not every system has the first. */
    if (isatty(fd) && setlocale(LC_CTYPE, "C.UTF-8") == NULL) setlocale(LC_CTYPE, "en_US.UTF-8");
}

void stream_flush(struct stream *stream)
{
    if (stream->is_held) return;
    struct slice rest = buffer_slice(&stream->pending);
    while (rest.len > 0 && stream->error == 0) {
        ssize_t count = write(stream->fd, rest.ptr, rest.len);
        if (count >= 0) {
            rest = slice_from(rest, (size_t)count);
        } else if (errno == EAGAIN) {
            os_poll(&(struct pollfd){stream->fd, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            stream->error = errno;
        }
    }
    buffer_clear(&stream->pending);
}

size_t stream_width(const struct stream *stream)
{
    struct winsize size;
    bool known = stream->is_terminal && ioctl(stream->fd, TIOCGWINSZ, &size) == 0;
    return known && size.ws_col > 0 ? size.ws_col : DEFAULT_WIDTH;
}

bool stream_overflows(const struct stream *stream, size_t more_rows)
{
    struct winsize size;
    if (ioctl(stream->fd, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return false;
    size_t width = stream_width(stream);
    size_t rows = more_rows;
    for (struct slice rest = buffer_slice(&stream->pending); rest.len > 0;)
        rows += 1 + column_after(slice_split(&rest, '\n'), 0, SIZE_MAX) / width;
    return rows > size.ws_row;
}

void begin_style(struct stream *stream, const char *style)
{
    if (stream->colours) PUT(&stream->pending, "\x1B[", style, "m");
}

void end_style(struct stream *stream)
{
    begin_style(stream, PLAIN);
}

void put_styled(struct stream *stream, const char *style, const char *text)
{
    begin_style(stream, style);
    PUT(&stream->pending, text);
    end_style(stream);
}
