#include "cli/keyboard/editor.h"

#include <errno.h>
#include <histedit.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/keyboard/history.h"
#include "cli/keyboard/tty.h"
#include "cli/keyboard/typing.h"
#include "host/os/os.h"

/* The terminal wraps a paste in two marks, so that its line ends do not send it. */
#define PASTE_END L"\x1B[201~"
/* libedit counts nothing between two of these towards the prompt's width. */
#define UNSEEN "\1"

enum { ESCAPE = 0x1B, DELETE = 0x7F, NO_BYTE = -1 };

enum { OFFERED_BYTES = 4096 };

struct editor {
    struct program *program;
    EditLine *line;
    const char *prompt;              /* NULL unless a line is being read. */
    const struct question *question; /* NULL unless that line is an answer. */
    bool withdrawn;
    bool is_untouched; /* No key has come for this line. */
    bool is_offered;   /* The line began with text that the person may not want. */
    bool is_pasting;
    int next_byte; /* It was read to tell Esc from other keys. */
    uv_signal_t *resized;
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

/* Call when a wait has ended with nothing typed. False if the line is no longer wanted. */
static bool is_still_wanted(struct editor *editor)
{
    struct program *program = editor->program;
    const struct question *question = editor->question;
    if (question == NULL || program->interrupted || program->stopped_by != 0) return false;
    if (!program->host.is_due) return true;
    program->host.is_due = false;
    editor->withdrawn = !question->stands(program, question->id);
    return !editor->withdrawn;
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
        if (!is_still_wanted(editor)) break;
    }
    /* An answer that has been typed already is still heard. */
    return editor->withdrawn && os_poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

/* Each of these gives 1, or 0 at the end of input, or -1 if the line is no longer wanted. */

static int read_byte(struct editor *editor, char *out)
{
    if (editor->next_byte != NO_BYTE) {
        *out = (char)editor->next_byte;
        editor->next_byte = NO_BYTE;
        return 1;
    }
    while (wait_for_key(editor)) {
        ssize_t count = read(STDIN_FILENO, out, 1);
        if (count >= 0 || (errno != EINTR && errno != EAGAIN)) return count > 0;
    }
    errno = EINTR;
    return -1;
}

/* Esc stops the turn at a question. At a new prompt it comes too late for that, and libedit would
 * take it and the next letter for one key. In vi's mode it has a meaning of its own. */
static bool heeds_escape(const struct editor *editor)
{
    const char *keymap = "";
    el_get(editor->line, EL_EDITOR, &keymap);
    if (editor->is_pasting) return false;
    return editor->question != NULL || (editor->is_untouched && strcmp(keymap, "emacs") == 0);
}

static int read_byte_past_escape(struct editor *editor, char *out)
{
    for (bool follows_escape = false;; follows_escape = true) {
        int count = follows_escape ? 1 : read_byte(editor, out);
        if (count != 1 || *out != ESCAPE || !heeds_escape(editor)) return count;
        bool is_alone = !program_wait(editor->program, STDIN_FILENO, ESCAPE_PATIENCE_MS, NULL) &&
                        os_poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0;
        if (is_alone && editor->question != NULL) {
            editor->program->interrupted = true;
            errno = EINTR;
            return -1;
        }
        count = read_byte(editor, out);
        if (count != 1) return count;
        if (is_alone || *out == ESCAPE) continue;
        editor->next_byte = (uint8_t)*out;
        *out = ESCAPE;
        return 1;
    }
}

/* With `edit off` in ~/.editrc, libedit leaves a line to the kernel. */
static bool edits(const struct editor *editor)
{
    int is_on = 0;
    el_get(editor->line, EL_EDITMODE, &is_on);
    return is_on != 0;
}

static void draw_line_again(struct editor *editor)
{
    PUT(&editor->program->err.pending, "\r");
    stream_flush(&editor->program->err);
    el_set(editor->line, EL_REFRESH);
}

/* libedit begins each line empty, and has drawn the prompt by the time it asks for a key. */
static void carry_draft_over(struct editor *editor)
{
    struct program *program = editor->program;
    struct composer *draft = &program->typing->draft;
    if (editor->question != NULL || draft->text.len == 0 || !edits(editor)) return;
    const char *text = c_string(&program->scratch, buffer_slice(&draft->text));
    el_insertstr(editor->line, text);
    el_cursor(editor->line, -(int)mbstowcs(NULL, text + draft->cursor, 0));
    composer_clear(draft);
    draw_line_again(editor);
}

static int read_character(EditLine *line, wchar_t *out)
{
    struct editor *editor = editor_of(line);
    mbstate_t state = {0};
    carry_draft_over(editor);
    for (char byte = 0;;) {
        int count = read_byte_past_escape(editor, &byte);
        if (count != 1) return count;
        /* A new message or a second /undo takes the offer's place. Other keys edit it. */
        if (editor->is_offered && (uint8_t)byte > ' ' && byte != DELETE) {
            editor->next_byte = (uint8_t)byte;
            byte = 'U' - '@';
        }
        editor->is_untouched = editor->is_offered = false;
        size_t used = mbrtowc(out, &byte, 1, &state);
        if (used == (size_t)-1) *out = L'\uFFFD';
        if (used != (size_t)-2) return 1;
    }
}

static unsigned char paste(EditLine *line, int key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    struct buffer pasted = buffer_on_heap(&editor->program->reactor.heap);
    editor->is_pasting = true;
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
    editor->is_pasting = false;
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

/* Returns that last line, which is libedit's to draw. */
static const char *put_all_but_last_line(struct stream *screen, const char *prompt)
{
    const char *end = strrchr(prompt, '\n');
    const char *last = end != NULL ? end + 1 : prompt;
    buffer_put_bytes(&screen->pending, prompt, (size_t)(last - prompt));
    stream_flush(screen);
    return last;
}

static void redraw_prompt(struct program *program)
{
    EditLine *line = program->editor->line;
    const struct question *question = program->editor->question;
    if (question != NULL) put_all_but_last_line(&program->err, question->text);
    if (!edits(program->editor)) tty_give_back();
    el_set(line, EL_PREP_TERM, 0);
    el_set(line, EL_PREP_TERM, 1);
    draw_line_again(program->editor);
}

static void bind_keys(EditLine *line)
{
    el_set(line, EL_EDITOR, "emacs");
    el_wset(line, EL_ADDFN, L"paste", L"Insert pasted text", paste);
    el_wset(line, EL_ADDFN, L"break-line", L"Begin another line", break_line);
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
    editor->next_byte = NO_BYTE;
    /* libedit derives its modes from those that it finds, and sets some at once. */
    struct termios found;
    tty_wait_for_foreground();
    tty_give_back();
    tcgetattr(STDIN_FILENO, &found);
    editor->line = el_init("cairn", stdin, stderr, stderr);
    tcsetattr(STDIN_FILENO, TCSANOW, &found);
    if (editor->line == NULL) heap_panic(&program->reactor.heap, "out of memory");
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_HIST, history, history_of(program));
    el_set(editor->line, EL_PROMPT_ESC, give_prompt, UNSEEN[0]);
    el_set(editor->line, EL_GETCFN, read_character);
    bind_keys(editor->line);
    editor->resized = reactor_signal(&program->reactor, editor);
    uv_signal_start(editor->resized, resized, SIGWINCH);
    return editor;
}

bool editor_available(const struct program *program)
{
    return program->options.json == NULL && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

/* Why no line was read. */
static enum typed give_up(struct editor *editor)
{
    struct program *program = editor->program;
    program_heed_signals(program);
    bool interrupted = program->interrupted;
    program->interrupted = false;
    if (interrupted) return TYPED_INTERRUPT;
    return editor->withdrawn ? TYPED_WITHDRAWN : TYPED_END;
}

static enum typed read_line(struct program *program, const char *prompt, struct slice *out)
{
    struct typing *typing = typing_open(program);
    struct editor *editor = editor_open(program);
    editor->prompt = put_all_but_last_line(&program->err, prompt);
    editor->is_untouched = true;
    typing->redraw_prompt = redraw_prompt;
    tty_wait_for_foreground();
    if (edits(editor)) tty_take(&program->err);
    if (!edits(editor)) tty_give_back();
    int count = 0;
    const char *line = el_gets(editor->line, &count);
    editor->prompt = NULL;
    editor->is_offered = false;
    typing->redraw_prompt = NULL;
    typing_take_over(typing);

    if (line != NULL && !program->interrupted) {
        *out = arena_keep(&program->scratch, slice_of(line));
        if (out->len > 0 && out->ptr[out->len - 1] == '\n') out->len--;
        return TYPED_LINE;
    }
    PUT(&program->err.pending, "\n");
    stream_flush(&program->err);
    return give_up(editor);
}

static enum typed echo_message(struct stream *screen, struct slice message)
{
    put_styled(screen, CYAN, "> ");
    put_text(&screen->pending, message);
    PUT(&screen->pending, "\n");
    stream_flush(screen);
    return TYPED_LINE;
}

enum typed editor_read_message(struct program *program, struct slice *out)
{
    const char *coloured = UNSEEN "\x1B[" CYAN "m" UNSEEN ">" UNSEEN "\x1B[0m" UNSEEN " ";
    enum typed typed = steering_take_later(&typing_open(program)->steering, out)
                           ? echo_message(&program->err, *out)
                           : read_line(program, program->err.colours ? coloured : "> ", out);
    if (typed == TYPED_LINE) history_add(program, *out);
    return typed;
}

void editor_offer(struct program *program, struct slice text)
{
    struct typing *typing = typing_open(program);
    struct editor *editor = editor_open(program);
    bool has_typed = typing->draft.text.len + typing->steering.lines.count > 0;
    if (has_typed || !edits(editor) || text.len == 0 || text.len > OFFERED_BYTES) return;
    composer_insert(&typing->draft, 0, text);
    editor->is_offered = true;
}

enum typed editor_read_answer(struct program *program, const struct question *question,
                              struct slice *out)
{
    struct typing *typing = typing_open(program);
    struct editor *editor = editor_open(program);
    editor->question = question;
    bool is_wanted = true;
    typing_hold_question(typing);
    while (is_wanted && !typing_wait_for_pause(typing)) is_wanted = is_still_wanted(editor);
    typing_release_question(typing);
    is_wanted &= !program->interrupted;
    if (!is_wanted) typing_take_over(typing);
    enum typed typed = is_wanted ? read_line(program, question->text, out) : give_up(editor);
    editor->question = NULL;
    editor->withdrawn = false;
    return typed;
}

void editor_close(struct editor *editor)
{
    if (editor == NULL) return;
    reactor_discard(editor->resized);
    /* Or libedit would set the modes, even in the background, and discard the shell's input. */
    el_set(editor->line, EL_EDITMODE, 0);
    el_end(editor->line);
}
