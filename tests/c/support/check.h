#ifndef CAIRN_TESTS_CHECK_H
#define CAIRN_TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>

/* Aborts, so that a fuzzer keeps the input and a sanitizer prints the stack. */
#define CHECK(condition)                                                                          \
    ((condition) ? (void)0                                                                        \
                 : ((void)fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), \
                    abort()))

#endif
