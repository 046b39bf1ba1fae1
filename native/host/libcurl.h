/* libcurl.h: the functions of libcurl that cairn calls. */
#ifndef CAIRN_HOST_LIBCURL_H
#define CAIRN_HOST_LIBCURL_H

#include <curl/curl.h>

#include "host/lazy.h"

extern struct lazy_library libcurl;

#undef curl_easy_getinfo
#undef curl_easy_setopt
#undef curl_multi_setopt

#define curl_easy_cleanup LAZY(libcurl, curl_easy_cleanup)
#define curl_easy_getinfo LAZY(libcurl, curl_easy_getinfo)
#define curl_easy_init LAZY(libcurl, curl_easy_init)
#define curl_easy_recv LAZY(libcurl, curl_easy_recv)
#define curl_easy_send LAZY(libcurl, curl_easy_send)
#define curl_easy_setopt LAZY(libcurl, curl_easy_setopt)
#define curl_easy_strerror LAZY(libcurl, curl_easy_strerror)
#define curl_free LAZY(libcurl, curl_free)
#define curl_global_cleanup LAZY(libcurl, curl_global_cleanup)
#define curl_global_init LAZY(libcurl, curl_global_init)
#define curl_multi_add_handle LAZY(libcurl, curl_multi_add_handle)
#define curl_multi_assign LAZY(libcurl, curl_multi_assign)
#define curl_multi_cleanup LAZY(libcurl, curl_multi_cleanup)
#define curl_multi_info_read LAZY(libcurl, curl_multi_info_read)
#define curl_multi_init LAZY(libcurl, curl_multi_init)
#define curl_multi_remove_handle LAZY(libcurl, curl_multi_remove_handle)
#define curl_multi_setopt LAZY(libcurl, curl_multi_setopt)
#define curl_multi_socket_action LAZY(libcurl, curl_multi_socket_action)
#define curl_multi_strerror LAZY(libcurl, curl_multi_strerror)
#define curl_slist_append LAZY(libcurl, curl_slist_append)
#define curl_slist_free_all LAZY(libcurl, curl_slist_free_all)
#define curl_url LAZY(libcurl, curl_url)
#define curl_url_cleanup LAZY(libcurl, curl_url_cleanup)
#define curl_url_get LAZY(libcurl, curl_url_get)
#define curl_url_set LAZY(libcurl, curl_url_set)
#define curl_version_info LAZY(libcurl, curl_version_info)

#endif
