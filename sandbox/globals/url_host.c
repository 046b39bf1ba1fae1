/* A URL's host: an IPv6 or IPv4 address, a domain, or for other schemes any name. */
#include "url.h"

enum { IPV6_PIECES = 8 };

#define FORBIDDEN " #/:<>?@[\\]^|\t\n\r"

/* Addresses */

/* Decimal, octal or hexadecimal. -1 if it is none; past 2^32 it stays there. */
static int64_t read_ipv4_number(struct span text)
{
    if (text.len == 0) return -1;
    int radix = !span_skip(&text, "0") ? 10 : span_skip(&text, "xX") ? 16 : 8;
    int64_t number = 0;
    for (size_t i = 0; i < text.len; i++) {
        int digit = from_hex(text.ptr[i]);
        if (digit < 0 || digit >= radix) return -1;
        number = min_int64((number * radix) + digit, INT64_C(1) << 32U);
    }
    return number;
}

static bool ends_in_number(struct span domain)
{
    size_t start = domain.len;
    bool is_decimal = true;
    for (; start > 0 && domain.ptr[start - 1] != '.'; start--)
        is_decimal &= is_ascii_digit(domain.ptr[start - 1]);
    return start < domain.len && (is_decimal || read_ipv4_number(span_after(domain, start)) >= 0);
}

/* The last number fills the bytes that are left. A `strict` address has four, all decimal. */
static int64_t read_ipv4(struct span text, bool strict)
{
    int64_t address = 0;
    for (int bits = 32; bits > 0; bits -= 8) {
        struct span digits = span_take_until(&text, ".");
        int64_t number = read_ipv4_number(digits);
        bool is_last = !span_skip(&text, ".");
        if (number < 0 || number >> (is_last ? bits : 8) != 0) return -1;
        if (strict && ((digits.len > 1 && *digits.ptr == '0') || is_last != (bits == 8))) return -1;
        if (is_last) return address | number;
        address |= number << (bits - 8);
    }
    return -1;
}

static bool read_ipv6(struct span text, uint16_t pieces[IPV6_PIECES])
{
    int count = 0;
    int gap = -1;
    if (span_skip(&text, ":") && (text.len == 0 || *text.ptr != ':')) return false;
    while (text.len > 0) {
        if (count + (gap >= 0) >= IPV6_PIECES) return false;
        if (span_skip(&text, ":")) {
            if (gap >= 0) return false;
            gap = count;
            continue;
        }
        struct span digits = span_take_until(&text, ":");
        if (memchr(digits.ptr, '.', digits.len) != NULL) {
            int64_t address = read_ipv4(digits, true);
            if (address < 0 || text.len > 0 || count + (gap >= 0) > IPV6_PIECES - 2) return false;
            pieces[count++] = (uint16_t)(address >> 16U);
            pieces[count++] = (uint16_t)address;
            break;
        }
        for (size_t i = 0; i < digits.len; i++) {
            if (i == 4 || from_hex(digits.ptr[i]) < 0) return false;
            pieces[count] = (uint16_t)((pieces[count] * 16) + from_hex(digits.ptr[i]));
        }
        count++;
        if (span_skip(&text, ":") && text.len == 0) return false;
    }
    if (gap < 0) return count == IPV6_PIECES;
    int zeros = IPV6_PIECES - count;
    memmove(pieces + gap + zeros, pieces + gap, (size_t)(count - gap) * sizeof *pieces);
    memset(pieces + gap, 0, (size_t)zeros * sizeof *pieces);
    return true;
}

static bool put_ipv6(DynBuf *out, struct span text)
{
    uint16_t pieces[IPV6_PIECES] = {0};
    if (!read_ipv6(text, pieces)) return false;
    int gap = -1;
    int gap_length = 1;
    for (int i = 0, zeros = 0; i < IPV6_PIECES; i++) {
        zeros = pieces[i] == 0 ? zeros + 1 : 0;
        if (zeros <= gap_length) continue;
        gap = i + 1 - zeros;
        gap_length = zeros;
    }
    dbuf_putc(out, '[');
    for (int i = 0; i < IPV6_PIECES; i += i == gap ? gap_length : 1) {
        if (i == gap) {
            dbuf_putstr(out, i == 0 ? "::" : ":");
        } else {
            dbuf_printf(out, i < IPV6_PIECES - 1 ? "%x:" : "%x", pieces[i]);
        }
    }
    dbuf_putc(out, ']');
    return true;
}

/* Domains */

/* Punycode, as in RFC 3492. */
enum { BASE = 36, T_MIN = 1, T_MAX = 26, SKEW = 38, DAMP = 700, FIRST_BIAS = 72 };

static void put_delta(DynBuf *out, uint32_t delta, int bias)
{
    static const uint8_t digits[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    for (int k = BASE;; k += BASE) {
        uint32_t threshold = (uint32_t)min_int(max_int(k - bias, T_MIN), T_MAX);
        if (delta < threshold) break;
        dbuf_putc(out, digits[threshold + ((delta - threshold) % (BASE - threshold))]);
        delta = (delta - threshold) / (BASE - threshold);
    }
    dbuf_putc(out, digits[delta]);
}

static int adapt_bias(uint32_t delta, uint32_t count, bool is_first)
{
    delta /= is_first ? DAMP : 2;
    delta += delta / count;
    int k = 0;
    for (; delta > (BASE - T_MIN) * T_MAX / 2; k += BASE) delta /= BASE - T_MIN;
    return k + (int)((BASE - T_MIN + 1) * delta / (delta + SKEW));
}

static void put_label(DynBuf *out, struct span label)
{
    uint32_t basic = 0;
    for (size_t i = 0; i < label.len; i++) basic += (uint8_t)label.ptr[i] < 0x80;
    if (basic < label.len) dbuf_putstr(out, "xn--");
    for (size_t i = 0; i < label.len; i++) {
        if ((uint8_t)label.ptr[i] < 0x80) dbuf_putc(out, (uint8_t)label.ptr[i]);
    }
    if (basic > 0 && basic < label.len) dbuf_putc(out, '-');
    uint32_t done = basic;
    uint32_t delta = 0;
    int bias = FIRST_BIAS;
    for (uint32_t current = 0x80;; current++, delta++) {
        uint32_t least = UINT32_MAX;
        for (struct span rest = label; rest.len > 0;) {
            uint32_t point = text_take_point(&rest);
            if (point >= current) least = min_uint32(least, point);
        }
        if (least == UINT32_MAX) return;
        delta += (least - current) * (done + 1);
        current = least;
        for (struct span rest = label; rest.len > 0;) {
            uint32_t point = text_take_point(&rest);
            delta += point < current;
            if (point != current) continue;
            put_delta(out, delta, bias);
            bias = adapt_bias(delta, done + 1, done == basic);
            delta = 0;
            done++;
        }
    }
}

/* Letters that IDNA only lowercases: Latin, Greek, Cyrillic, kana, Han and Hangul. */
static bool is_plain_letter(uint32_t point)
{
    static const uint16_t ranges[][2] = {
        {0xC0, 0xD6},     {0xD8, 0xF6},     {0xF8, 0x12F},    {0x134, 0x13E},   {0x141, 0x148},
        {0x14A, 0x17E},   {0x3AC, 0x3CE},   {0x400, 0x45F},   {0x3041, 0x3096}, {0x30A1, 0x30FA},
        {0x30FC, 0x30FC}, {0x4E00, 0x9FFF}, {0xAC00, 0xD7A3},
    };
    for (size_t i = 0; i < countof(ranges); i++) {
        if (point >= ranges[i][0] && point <= ranges[i][1]) return true;
    }
    return false;
}

static bool put_domain(JSContext *ctx, DynBuf *out, struct span text)
{
    enum { MAX_UNICODE_BYTES = 1024, LOWERCASE = 1 };
    TEXT(bytes);
    TEXT(domain);
    percent_decode(&bytes, text);
    size_t faults = 0;
    text_put_decoded(&domain, span_in(&bytes), false, &faults);
    bytes.size = 0;
    bool is_ascii = true;
    bool is_known = true;
    for (struct span rest = span_in(&domain); rest.len > 0;) {
        uint32_t point = text_take_point(&rest);
        if (point < ' ' || (point < 0x80 && byte_is_among((int)point, FORBIDDEN "%\x7F")) ||
            point == 0xFFFD) {
            return false;
        }
        is_ascii &= point < 0x80;
        is_known &= point < 0x80 || is_plain_letter(point);
        uint32_t lowered[LRE_CC_RES_LEN_MAX];
        lre_case_conv(lowered, point, LOWERCASE);
        text_put_point(&bytes, lowered[0]);
    }
    for (struct span rest = span_in(&bytes); rest.len > 0 && is_known;) {
        struct span label = span_take_until(&rest, ".");
        bool is_encoded = label.len >= 4 && memcmp(label.ptr, "xn--", 4) == 0;
        is_known = is_ascii || (!is_encoded && label.len <= MAX_UNICODE_BYTES);
        put_label(out, label);
        if (span_skip(&rest, ".")) dbuf_putc(out, '.');
    }
    if (!is_known) {
        refuse(ctx,
               "the host \"%.*s\" has characters whose ASCII form is not available in this "
               "sandbox: write it in its xn-- form",
               SHOWN(text));
    }
    return is_known && out->size > 0;
}

bool host_parse(JSContext *ctx, DynBuf *out, struct span text, bool is_special)
{
    if (span_skip(&text, "[")) {
        return text.len > 0 && text.ptr[text.len - 1] == ']' &&
               put_ipv6(out, (struct span){text.ptr, text.len - 1});
    }
    if (!is_special) {
        percent_encode(out, text, "");
        return memchr(text.ptr, '\0', text.len) == NULL &&
               (span_take_until(&text, FORBIDDEN), text.len == 0);
    }
    if (!put_domain(ctx, out, text)) return false;
    struct span domain = span_in(out);
    if (domain.ptr[domain.len - 1] == '.') domain.len--;
    if (!ends_in_number(domain)) return true;
    int64_t address = read_ipv4(domain, false);
    out->size = 0;
    for (int shift = 24; shift >= 0; shift -= 8)
        put_number(out, shift < 24 ? "." : "", (uint8_t)(address >> shift));
    return address >= 0;
}
