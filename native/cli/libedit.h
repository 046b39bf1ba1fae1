/* libedit.h: the functions of libedit that cairn calls. */
#ifndef CAIRN_CLI_LIBEDIT_H
#define CAIRN_CLI_LIBEDIT_H

#include <histedit.h>

#include "host/lazy.h"

/* Debian's name. Elsewhere it is often libedit.so.0. */
#ifndef LIBEDIT_NAME
#define LIBEDIT_NAME "libedit.so.2"
#endif

extern struct lazy_library libedit;

#define el_end LAZY(libedit, el_end)
#define el_get LAZY(libedit, el_get)
#define el_gets LAZY(libedit, el_gets)
#define el_init LAZY(libedit, el_init)
#define el_insertstr LAZY(libedit, el_insertstr)
#define el_resize LAZY(libedit, el_resize)
#define el_set LAZY(libedit, el_set)
#define el_source LAZY(libedit, el_source)
#define el_winsertstr LAZY(libedit, el_winsertstr)
#define history_end LAZY(libedit, history_end)
#define history_init LAZY(libedit, history_init)
#define el_history LAZY(libedit, history)

#endif
