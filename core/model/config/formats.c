#include "model/config/formats.h"

#define LEAP_YEAR "(\\d\\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
#define DATE                                                                                  \
    "(\\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])" \
    "-31)|" LEAP_YEAR "-02-29)"
#define MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME MINUTE ":([0-5]\\d|60)(\\.\\d+)?([Zz]|[+-]" MINUTE ")"
#define IPV4 "((25[0-5]|(2[0-4]|1\\d|[1-9])?\\d)(\\.(?!$)|$)){4}"
#define HEX "[\\da-fA-F]"
#define GROUP HEX "{1,4}"

const char *format_pattern(struct slice format)
{
    static const char *const formats[][2] = {
        {"date", "^" DATE "$"},
        {"time", "^" TIME "$"},
        {"date-time", "^" DATE "[Tt]" TIME "$"},
        {"duration", "^P(\\d+W|(?!$)(\\d+Y)?(\\d+M)?(\\d+D)?(T(?!$)(\\d+H)?(\\d+M)?(\\d+S)?)?)$"},
        {"email", "^[^\\s@]+@[^\\s@.]+(\\.[^\\s@.]+)*$"},
        {"hostname", "^(?!.{254})((?!-)[a-zA-Z\\d-]{0,62}[a-zA-Z\\d](\\.|$))+$"},
        {"ipv4", "^" IPV4 "$"},
        {"ipv6", "^((" GROUP ":){6}|(?!(:*[^:]+(:|$)){8})(" GROUP "(:" GROUP ")*)?::(" GROUP
                 ":)*)((?<=::)|(?<=::.*)" GROUP "|" GROUP ":" GROUP "|" IPV4 ")$"},
        {"uri", "^[a-zA-Z][a-zA-Z\\d+.-]*:\\S*$"},
        {"uuid", "^" HEX "{8}(-" HEX "{4}){4}" HEX "{8}$"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (slice_is(format, formats[i][0])) return formats[i][1];
    }
    return NULL;
}
