#include "cli/keyboard/tty.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

#define MARK_PASTES "\033[?2004h"
/* A signal may come while the cursor is hidden. */
#define STOP_MARKING_AND_SHOW_CURSOR "\033[?2004l\033[?25h"

/* A signal handler needs these, and has no context. */
static volatile sig_atomic_t is_taken;
static struct termios found;
static int marking_fd = -1;
static void (*usual_panic)(struct heap *heap, const char *message);

bool tty_is_foreground(int fd)
{
    return tcgetpgrp(fd) == getpgrp();
}

bool tty_is_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    return foreground > 0 && foreground != getpgrp();
}

/* In the background, this raises SIGTTOU. */
void tty_wait_for_foreground(void)
{
    tcdrain(STDIN_FILENO);
}

bool tty_is_taken(void)
{
    return is_taken;
}

void tty_give_back(void)
{
    /* In the background, the modes are the shell's already. */
    if (is_taken && !tty_is_background(STDIN_FILENO)) {
        static const char codes[] = STOP_MARKING_AND_SHOW_CURSOR;
        tcsetattr(STDIN_FILENO, TCSANOW, &found);
        if (marking_fd >= 0) (void)!write(marking_fd, codes, sizeof codes - 1);
    }
    is_taken = false;
}

static void give_back_and_die(int number)
{
    tty_give_back();
    raise(number);
}

static void give_back_at(int number)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler != SIG_DFL) return;
    action.sa_handler = give_back_and_die;
    action.sa_flags = SA_RESETHAND;
    sigaction(number, &action, NULL);
}

static void give_back_and_panic(struct heap *heap, const char *message)
{
    tty_give_back();
    usual_panic(heap, message);
}

void tty_take(struct stream *screen)
{
    if (tty_is_background(STDIN_FILENO) || (!is_taken && tcgetattr(STDIN_FILENO, &found) != 0)) {
        is_taken = false;
        return;
    }
    marking_fd = screen->is_terminal ? screen->fd : -1;
    is_taken = true;
    give_back_at(SIGQUIT);
    give_back_at(SIGABRT);
    if (usual_panic == NULL) usual_panic = screen->pending.heap->escape;
    screen->pending.heap->escape = give_back_and_panic;

    /* In canonical mode the kernel would cut a long line, and hold back one that has not ended.
     * Without NOFLSH, Ctrl-C would discard the keys before it. */
    struct termios modes = found;
    modes.c_lflag = (modes.c_lflag & ~(tcflag_t)(ECHO | ICANON | IEXTEN)) | NOFLSH;
    modes.c_iflag &= ~(tcflag_t)ICRNL;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    if (screen->is_terminal) PUT(&screen->pending, MARK_PASTES);
    stream_flush(screen);
}
