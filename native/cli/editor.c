#include "cli/editor.h"

#include <errno.h>
#include <histedit.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/history.h"
#include "host/os/os.h"

/* The terminal wraps a paste in two marks, so that its line ends do not send it. */
#define MARK_PASTES "\x1B[?2004h"
#define STOP_MARKING_PASTES "\x1B[?2004l"
#define PASTE_END L"\x1B[201~"
/* libedit counts nothing between two of these towards the prompt's width. */
#define UNSEEN "\1"

enum {
    PASTE_GAP_MS = 20,
    TYPED_AHEAD_BYTES = 1 << 20,
};

struct editor {
    struct program *program;
    EditLine *line;
    History *history;
    const char *prompt;              /* NULL unless a line is being read. */
    struct termios found;            /* The terminal's settings, to be put back. */
    const struct question *question; /* NULL unless that line is an answer. */
    bool withdrawn;
    struct buffer typed_ahead; /* Taken from the terminal before a question, */
    size_t replayed;           /* and how much of it a message has had since. */
    uv_signal_t *resized;
    uv_signal_t *continued;
};

static struct editor *editor_of(EditLine *line)
{
    void *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *give_prompt(EditLine *line)
{
    return editor_of(line)->prompt;
}

/* The reactor runs meanwhile, for signals, sockets and background commands. */
static bool wait_for_key(struct editor *editor)
{
    struct program *program = editor->program;
    const struct question *question = editor->question;
    while (!editor->withdrawn) {
        if (program_wait(program, STDIN_FILENO, -1,
                         question != NULL ? &program->host.is_due : NULL))
            return true;
        if (question == NULL || program->interrupted || program->stopped_by != 0) break;
        program->host.is_due = false;
        editor->withdrawn = !question->stands(program, question->id);
    }
    /* An answer that has been typed already is still heard. */
    return editor->withdrawn && os_poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

static int read_character(EditLine *line, wchar_t *out)
{
    struct editor *editor = editor_of(line);
    mbstate_t state = {0};
    for (char byte;;) {
        ssize_t count = 1;
        if (editor->question == NULL && editor->replayed < editor->typed_ahead.len) {
            byte = editor->typed_ahead.ptr[editor->replayed++];
        } else if (wait_for_key(editor)) {
            count = read(STDIN_FILENO, &byte, 1);
        } else {
            errno = EINTR;
            return -1;
        }
        if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (count <= 0) return 0;
        size_t used = mbrtowc(out, &byte, 1, &state);
        if (used == (size_t)-1) *out = L'\uFFFD';
        if (used != (size_t)-2) return 1;
    }
}

static unsigned char paste(EditLine *line, int key)
{
    (void)key;
    struct buffer pasted = buffer_on_heap(&editor_of(line)->program->reactor.heap);
    const size_t mark_bytes = sizeof PASTE_END - sizeof(wchar_t);
    for (wchar_t character, last = 0; read_character(line, &character) == 1; last = character) {
        wchar_t kept = character == L'\r' ? L'\n' : character;
        if (character == L'\0' || (character == L'\n' && last == L'\r')) continue;
        buffer_put_bytes(&pasted, (const char *)&kept, sizeof kept);
        if (pasted.len < mark_bytes) continue;
        wchar_t *end = (wchar_t *)(pasted.ptr + pasted.len - mark_bytes);
        if (memcmp(end, PASTE_END, mark_bytes) != 0) continue;
        *end = L'\0';
        el_winsertstr(line, (const wchar_t *)pasted.ptr);
        break;
    }
    buffer_free(&pasted);
    return CC_REFRESH;
}

static unsigned char break_line(EditLine *line, int key)
{
    (void)key;
    el_insertstr(line, "\n");
    return CC_REFRESH;
}

static void resized(uv_signal_t *signal, int number)
{
    (void)number;
    el_resize(((struct editor *)signal->data)->line);
}

static void tell_terminal(struct stream *stream, const char *code)
{
    if (stream->is_terminal) PUT(&stream->pending, code);
    stream_flush(stream);
}

/* Keys pressed during a turn wait for the next prompt, and stay out of the model's text. In
 * canonical mode the kernel would cut a long line, and hold back one that has not ended. */
static void stop_echo(const struct editor *editor)
{
    struct termios quiet = editor->found;
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
    quiet.c_cc[VMIN] = 1;
    quiet.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &quiet);
}

/* After Ctrl-Z and `fg`, the terminal has the shell's settings. */
static void continued(uv_signal_t *signal, int number)
{
    (void)number;
    struct editor *editor = signal->data;
    tell_terminal(&editor->program->err, MARK_PASTES);
    if (editor->prompt == NULL) {
        stop_echo(editor);
        return;
    }
    el_set(editor->line, EL_PREP_TERM, 0);
    el_set(editor->line, EL_PREP_TERM, 1);
    el_set(editor->line, EL_REFRESH);
}

static void bind_keys(EditLine *line)
{
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_ADDFN, "paste", "Insert pasted text", paste);
    el_set(line, EL_ADDFN, "break-line", "Begin another line", break_line);
    static const char *const keys[][2] = {
        {"\\e[200~", "paste"},         {"\\e\r", "break-line"},
        {"\\e\n", "break-line"},       {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1;5C", "em-next-word"},  {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) el_set(line, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(line, NULL);
}

static struct editor *editor_open(struct program *program)
{
    if (program->editor != NULL) return program->editor;
    struct editor *editor = program->editor = ARENA_NEW(&program->arena, struct editor);
    editor->program = program;
    editor->typed_ahead = buffer_in(&program->arena);
    tcgetattr(STDIN_FILENO, &editor->found);
    editor->line = el_init("cairn", stdin, stderr, stderr);
    editor->history = history_open(program);
    if (editor->line == NULL) heap_panic(&program->reactor.heap, "out of memory");
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_PROMPT_ESC, give_prompt, UNSEEN[0]);
    el_set(editor->line, EL_GETCFN, read_character);
    bind_keys(editor->line);
    editor->resized = reactor_signal(&program->reactor, editor);
    uv_signal_start(editor->resized, resized, SIGWINCH);
    editor->continued = reactor_signal(&program->reactor, editor);
    uv_signal_start(editor->continued, continued, SIGCONT);
    tell_terminal(&program->err, MARK_PASTES);
    return editor;
}

bool editor_available(const struct program *program)
{
    return program->options.json == NULL && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

static enum typed read_line(struct program *program, const char *prompt, struct slice *out)
{
    struct editor *editor = editor_open(program);
    editor->prompt = prompt;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &editor->found);
    int count = 0;
    const char *line = el_gets(editor->line, &count);
    editor->prompt = NULL;
    stop_echo(editor);

    if (line != NULL && !program->interrupted) {
        *out = arena_keep(&program->scratch, slice_of(line));
        if (out->len > 0 && out->ptr[out->len - 1] == '\n') out->len--;
        return TYPED_LINE;
    }
    PUT(&program->err.pending, "\n");
    stream_flush(&program->err);
    program_heed_signals(program);
    bool interrupted = program->interrupted;
    program->interrupted = false;
    if (interrupted) return TYPED_INTERRUPT;
    return editor->withdrawn ? TYPED_WITHDRAWN : TYPED_END;
}

enum typed editor_read_message(struct program *program, struct slice *out)
{
    const char *coloured = UNSEEN "\x1B[" CYAN "m" UNSEEN ">" UNSEEN "\x1B[0m" UNSEEN " ";
    enum typed typed = read_line(program, program->err.colours ? coloured : "> ", out);
    if (typed == TYPED_LINE) history_add(program, program->editor->history, *out);
    return typed;
}

static void keep_typed_ahead(struct editor *editor)
{
    struct buffer *kept = &editor->typed_ahead;
    if (editor->replayed == kept->len) editor->replayed = kept->len = 0;
    stop_echo(editor);
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    /* The rest of a long paste follows as soon as there is room for it. */
    for (int patience = 0; kept->len < TYPED_AHEAD_BYTES && os_poll(&input, 1, patience) > 0;
         patience = PASTE_GAP_MS) {
        ssize_t count = read(STDIN_FILENO, buffer_reserve(kept, BUFSIZ), BUFSIZ);
        if (count <= 0) break;
        kept->len += (size_t)count;
    }
}

enum typed editor_read_answer(struct program *program, const struct question *question,
                              struct slice *out)
{
    struct editor *editor = editor_open(program);
    keep_typed_ahead(editor);
    editor->question = question;
    enum typed typed = read_line(program, question->text, out);
    editor->question = NULL;
    editor->withdrawn = false;
    return typed;
}

void editor_close(struct editor *editor)
{
    if (editor == NULL) return;
    struct slice unsent =
        trim_space(slice_from(buffer_slice(&editor->typed_ahead), editor->replayed));
    if (unsent.len > 0) SAY(editor->program, "typed ahead, and not sent: ", unsent);
    reactor_discard(editor->resized);
    reactor_discard(editor->continued);
    tell_terminal(&editor->program->err, STOP_MARKING_PASTES);
    el_end(editor->line);
    history_end(editor->history);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &editor->found);
}
