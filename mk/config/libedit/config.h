/* In place of libedit's configure script, which cannot run for another system. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define HAVE_GETLINE 1
#define HAVE_SIZE_MAX 1
#define HAVE_STDINT_H 1
#define HAVE_U_INT32_T 1
#define HAVE_WCSDUP 1

/* It holds for musl too, which says so only to some compilers. */
#ifndef __STDC_ISO_10646__
#define __STDC_ISO_10646__ 201206L
#endif

/* cairn is never set-user-ID. */
#define HAVE_SECURE_GETENV 1
#define secure_getenv getenv

/* Only some systems have these, so libedit always uses its own. */
#undef strlcat
#undef strlcpy
#define strlcat libedit_strlcat
#define strlcpy libedit_strlcpy

#include "cli/keyboard/termcap.h"
#include "sys.h"

/* Leaves out the version strings of NetBSD's sources. */
#define lint
