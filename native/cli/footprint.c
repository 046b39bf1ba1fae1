#include "cli/footprint.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#include "host/libcurl.h"

/* Debian's libcurl loads GnuTLS only for LDAP and RTMP. This is what GNUTLS_SKIP_GLOBAL_INIT of
 * <gnutls/gnutls.h> defines. A libcurl that does use GnuTLS starts it itself. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) int _gnutls_global_init_skip(void);

int _gnutls_global_init_skip(void)
{
    return 1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Errors of TLS and of certificates have texts of their own. The rest are shown by their codes. */
static void skip_libcrypto_messages(void *curl)
{
    enum { OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS = 1 };
    typedef int init_function(uint64_t options, const void *settings);
    init_function *init = (init_function *)dlsym(curl, "OPENSSL_init_crypto");
    if (init != NULL) init(OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS, NULL);
}

void footprint_reduce(void)
{
    libcurl.loaded = skip_libcrypto_messages;
}

_Noreturn void footprint_exit(int status)
{
#ifdef __has_feature
#if __has_feature(address_sanitizer)
    exit(status); /* It looks for leaks there. */
#endif
#endif
    _Exit(status);
}
