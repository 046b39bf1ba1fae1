#include "model/provider/delay.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* Far past any limit, and small enough that no product below overflows. */
#define LARGEST_NUMBER UINT64_C(100000000)

static bool starts_with_digit(struct slice text)
{
    return text.len > 0 && is_digit(text.ptr[0]);
}

static uint64_t take_whole(struct slice *text)
{
    uint64_t value = 0;
    for (; starts_with_digit(*text); *text = slice_from(*text, 1)) {
        value = MIN_OF(value * 10 + (uint64_t)(text->ptr[0] - '0'), LARGEST_NUMBER);
    }
    return value;
}

static uint64_t take_thousandths(struct slice *text)
{
    uint64_t value = take_whole(text) * 1000;
    if (!slice_starts_with(*text, ".")) return value;
    *text = slice_from(*text, 1);
    for (uint64_t weight = 100; starts_with_digit(*text); weight /= 10) {
        value += weight * (uint64_t)(text->ptr[0] - '0');
        *text = slice_from(*text, 1);
    }
    return value;
}

static uint64_t read_amount(struct slice text, uint64_t unit)
{
    uint64_t thousandths = take_thousandths(&text);
    return text.len == 0 ? (thousandths * unit + 999) / 1000 : 0;
}

/* Reads HTTP's three forms, which differ in little but where the year stands:
 * `Sun, 06 Nov 1994 08:49:37 GMT`, `Sunday, 06-Nov-94 08:49:37 GMT`, `Sun Nov  6 08:49:37 1994`. */
static uint64_t read_date(struct slice text)
{
    static const char from_march[] = "MarAprMayJunJulAugSepOctNovDecJanFeb";
    uint64_t numbers[5];
    size_t count = 0;
    uint64_t month = 12;
    bool year_last = false;
    while (text.len > 0 && count < COUNT_OF(numbers)) {
        if (starts_with_digit(text)) {
            numbers[count++] = take_whole(&text);
            continue;
        }
        for (size_t i = 0; i < 12 && text.len >= 3; i++) {
            if (memcmp(text.ptr, from_march + 3 * i, 3) != 0) continue;
            month = i;
            year_last = count == 0;
        }
        text = slice_from(text, 1);
    }
    if (count < COUNT_OF(numbers) || month == 12) return 0;

    const uint64_t *time = numbers + (year_last ? 1 : 2);
    uint64_t year = numbers[year_last ? 4 : 1];
    if (year < 100) year += year < 70 ? 2000 : 1900;
    if (year <= 1970) return 0;
    /* With years that start in March, the leap day comes last. */
    year -= month >= 10;
    uint64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    const uint64_t days_to_epoch = 719469;
    return (days + numbers[0] - days_to_epoch) * DAY + time[0] * HOUR + time[1] * MINUTE +
           time[2] * SECOND;
}

static uint64_t take_unit(struct slice *text)
{
    if (slice_starts_with(*text, " ")) *text = slice_from(*text, 1);
    struct slice word = *text;
    while (text->len > 0 && text->ptr[0] >= 'a' && text->ptr[0] <= 'z')
        *text = slice_from(*text, 1);
    if (slice_starts_with(word, "ms") || slice_starts_with(word, "milli")) return 1;
    if (slice_starts_with(word, "s")) return SECOND;
    if (slice_starts_with(word, "m")) return MINUTE;
    return slice_starts_with(word, "h") ? HOUR : 0;
}

static struct slice after_lead(struct slice text)
{
    static const char *const leads[] = {"try again in ", "retry in ", "retry after "};
    for (; text.len > 0; text = slice_from(text, 1)) {
        for (size_t i = 0; i < COUNT_OF(leads); i++) {
            if (slice_starts_with(text, leads[i])) return slice_from(text, strlen(leads[i]));
        }
    }
    return NO_SLICE;
}

static uint64_t read_prose(struct slice message)
{
    struct slice text = after_lead(message);
    uint64_t delay = 0;
    while (starts_with_digit(text)) {
        uint64_t thousandths = take_thousandths(&text);
        delay += (thousandths * take_unit(&text) + 999) / 1000;
    }
    return delay;
}

uint64_t delay_asked(struct slice retry_after_ms, struct slice retry_after, struct slice message,
                     uint64_t wall_clock)
{
    uint64_t delay = read_amount(retry_after_ms, 1);
    if (delay == 0) delay = read_amount(retry_after, SECOND);
    if (delay > 0) return delay;
    uint64_t date = read_date(retry_after);
    return date > wall_clock ? date - wall_clock : read_prose(message);
}
