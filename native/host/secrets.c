#include "host/secrets.h"

#include "host/os/os.h"

enum {
    /* One such as "lm-studio" is also the name of a folder, and must not cost a command its PATH.
     */
    SHORTEST_ALIASED_SECRET = 12,
};

static const char *const secret_variables[] = {
    "ANTHROPIC_API_KEY",    "ANTHROPIC_AUTH_TOKEN",     "OPENAI_API_KEY",
    "AI_GATEWAY_API_KEY",   "VERCEL_OIDC_TOKEN",        "CAIRN_TOKEN",
    "AZURE_OPENAI_API_KEY", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS",
};

enum { MOST_OF_SERVICE = 32, MOST_OWN = 96, SECRET_COUNT = COUNT_OF(secret_variables) + MOST_OWN };

/* The bytes of a letter in UTF-16 and UTF-32. */
static const size_t wide_letters[] = {2, 4};

enum { FORM_COUNT = SECRET_COUNT * (1 + COUNT_OF(wide_letters)) };

/* Some are empty. The first SECRET_COUNT are the secrets, and the rest their wide forms. */
struct secrets {
    struct slice values[FORM_COUNT];
};

bool secrets_name_suggests_key(struct slice name)
{
    static const char *const hints[] = {"auth",   "key",  "token", "secret",
                                        "cookie", "pass", "sig",   "code"};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (slice_contains(name, hints[i])) return true;
    }
    return false;
}

bool secrets_have_room(struct slice lines)
{
    for (size_t i = MOST_OF_SERVICE; i < MOST_OWN; i++) slice_split(&lines, '\n');
    return lines.len == 0;
}

static struct secrets gather(struct slice own)
{
    struct secrets secrets = {0};
    for (size_t i = 0; i < MOST_OWN; i++) secrets.values[i] = slice_split(&own, '\n');
    for (size_t i = 0; i < COUNT_OF(secret_variables); i++) {
        const char *value = environment_variable(secret_variables[i]);
        if (value != NULL) secrets.values[MOST_OWN + i] = trim_space(slice_of(value));
    }
    for (size_t i = 0; i < SECRET_COUNT; i++) {
        if (secrets.values[i].len < SHORTEST_SECRET) secrets.values[i] = NO_SLICE;
    }
    return secrets;
}

/* A command prints a wide file as it is. NULs only between the letters fit either byte order. */
static struct secrets gather_with_wide_forms(struct slice own, struct arena *arena)
{
    struct secrets secrets = gather(own);
    for (size_t i = SECRET_COUNT; i < FORM_COUNT; i++) {
        struct slice secret = secrets.values[i % SECRET_COUNT];
        if (secret.len == 0) continue;
        size_t width = wide_letters[i / SECRET_COUNT - 1];
        size_t length = (secret.len - 1) * width + 1;
        char *wide = memset(arena_alloc(arena, length), 0, length);
        for (size_t at = 0; at < secret.len; at++) wide[at * width] = secret.ptr[at];
        secrets.values[i] = (struct slice){wide, length};
    }
    return secrets;
}

static const char *find(struct slice text, struct slice secret)
{
    if (secret.len == 0 || text.len == 0) return NULL;
    return memmem(text.ptr, text.len, secret.ptr, secret.len);
}

static struct slice redact(struct arena *arena, struct slice text, struct slice secret)
{
    struct buffer out = buffer_in(arena);
    for (const char *found; (found = find(text, secret)) != NULL;) {
        struct slice before = {text.ptr, (size_t)(found - text.ptr)};
        PUT(&out, before, REDACTED);
        text = slice_from(text, before.len + secret.len);
    }
    if (out.len == 0) return text;
    PUT(&out, text);
    return buffer_slice(&out);
}

struct slice secrets_redact(struct slice own, struct arena *arena, struct slice text)
{
    struct secrets secrets = gather_with_wide_forms(own, arena);
    for (size_t i = 0; i < FORM_COUNT; i++) text = redact(arena, text, secrets.values[i]);
    return text;
}

/* The most bytes that both end `left` and begin `right`. */
static size_t overlap(struct slice left, struct slice right)
{
    size_t length = MIN_OF(left.len, right.len);
    while (length > 0 && memcmp(left.ptr + left.len - length, right.ptr, length) != 0) length--;
    return length;
}

/* Whole secrets go first, since the end of one may look like the start of another. */
struct slice secrets_redact_head(struct slice own, struct arena *arena, struct slice head,
                                 size_t *dropped)
{
    struct secrets secrets = gather_with_wide_forms(own, arena);
    head = secrets_redact(own, arena, head);
    *dropped = 0;
    for (size_t i = 0; i < FORM_COUNT; i++)
        *dropped = MAX_OF(*dropped, overlap(head, secrets.values[i]));
    return (struct slice){head.ptr, head.len - *dropped};
}

struct slice secrets_redact_tail(struct slice own, struct arena *arena, struct slice tail,
                                 size_t *dropped)
{
    struct secrets secrets = gather_with_wide_forms(own, arena);
    tail = secrets_redact(own, arena, tail);
    *dropped = 0;
    for (size_t i = 0; i < FORM_COUNT; i++)
        *dropped = MAX_OF(*dropped, overlap(secrets.values[i], tail));
    return slice_from(tail, *dropped);
}

static bool is_secret_variable(const struct secrets *secrets, const char *variable)
{
    struct slice value = slice_of(variable);
    struct slice name = slice_split(&value, '=');
    for (size_t i = 0; i < COUNT_OF(secret_variables); i++) {
        if (slice_is(name, secret_variables[i])) return true;
    }
    for (size_t i = 0; i < SECRET_COUNT; i++) {
        struct slice secret = secrets->values[i];
        if (secret.len >= SHORTEST_ALIASED_SECRET && find(value, secret) != NULL) return true;
    }
    return false;
}

char **secrets_clean_environment(struct slice own, struct arena *arena)
{
    struct secrets secrets = gather(own);
    char **all = os_environment();
    size_t count = 0;
    while (all[count] != NULL) count++;
    char **kept = ARENA_ARRAY(arena, char *, count + 1);
    for (size_t from = 0, to = 0; from < count; from++) {
        if (!is_secret_variable(&secrets, all[from])) kept[to++] = all[from];
    }
    return kept;
}

void secrets_hide_environment(void)
{
    struct secrets secrets = gather(NO_SLICE);
    for (char **entry = os_environment(); *entry != NULL; entry++) {
        char *original = *entry;
        char *copy = is_secret_variable(&secrets, original) ? strdup(original) : NULL;
        if (copy == NULL) continue;
        *entry = copy;
        memset(original, 0, strlen(original));
        secrets = gather(NO_SLICE); /* One of them may have been in what is now wiped. */
    }
}
