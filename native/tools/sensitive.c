#include "tools/sensitive.h"

#include <limits.h>
#include <regex.h>

#include "tools/encoding.h"
#include "tools/pattern.h"

enum { SEARCHED_BYTES = 1 << 20 };

#define SECRET "?(*[._-])@(secret?(s)|credential?(s)|password?(s)|api?([_-])key?(s))?(.local)"

/* Patterns for the end of a path from any of its slashes on. */
static const char *const sensitive[] = {
    "@(*.env|.env[!a-z]*|*.env.@(local|dev*|prod*|stag*|test)|.envrc|.flaskenv|.dev.vars*)",
    "?(dot)env*([._-]@(local|dev?(elopment)|prod?(uction)|stag@(e|ing)|test|live|qa|uat|txt))",
    "@([._]netrc|.npmrc|.yarnrc.yml|.pypirc|.pgpass|pgpass.conf|.my.cnf|.htpasswd|.s3cfg|.boto)",
    "@(.git-credentials|.git/config|.dockercfg|.terraformrc|rclone.conf|wp-config.php|auth.json)",
    "@(.config/gh/hosts.yml|.m2/settings.xml|local.settings.json|*.kubeconfig|kubeconfig)",
    "id_@(rsa|dsa|ecdsa|ed25519)*",
    "*.@(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|tfvars|tfvars.json|tfstate|tfstate.*)",
    (SECRET "?(.@(json|y?(a)ml|toml|ini|cfg|conf|properties|xml|txt|csv|env))"),
    "@(?(*[._-])token?(.json|.txt)|secrets.py|secrets.sh)",
    "@(client_secret|service?([_-])account|*-adminsdk-)*.json",
    "@(.ssh|.aws|.azure|.gnupg|.kube|.docker|.config/gcloud|.password-store|?(.)secrets)/*",
    "@(.*_history|*.db-history)",
};

/* These are made to be shared. */
static const char shared[] = "*.@(example|sample|template|dist|pub)?([.#~ ]*)";

/* What editors, file managers and people add to the name of a copy. */
static const char copy_mark[] = "^(#|copy of )|( -)? copy( [0-9]+)?| ?\\([0-9]+\\)|[#~]$|"
                                "[._-](bak|backup|old|orig|save|copy|tmp|[0-9]+)$";

static bool is_sensitive_path(const char *path)
{
    const char *last = strrchr(path, '/');
    if (pattern_matches(shared, last != NULL ? last + 1 : path)) return false;
    for (const char *rest = path; rest != NULL; rest = strchr(rest, '/')) {
        rest += strspn(rest, "/");
        for (size_t i = 0; i < COUNT_OF(sensitive); i++) {
            /* A pattern for a name must not reach across folders. */
            bool fits = strchr(rest, '/') == NULL || strchr(sensitive[i], '/') != NULL;
            if (fits && pattern_matches(sensitive[i], rest)) return true;
        }
    }
    return false;
}

/* Takes the marks of a copy off the file's name, one by one. */
static bool is_sensitive_or_copy(const char *path, struct arena *scratch)
{
    regex_t mark;
    if (regcomp(&mark, copy_mark, REG_EXTENDED | REG_ICASE) != 0) return true;
    char *plain = c_string(scratch, slice_of(path));
    char *slash = strrchr(plain, '/');
    char *name = slash != NULL ? slash + 1 : plain;
    bool is_sensitive = false;
    for (regmatch_t found;
         !(is_sensitive = is_sensitive_path(plain)) && regexec(&mark, name, 1, &found, 0) == 0;) {
        memmove(name + found.rm_so, name + found.rm_eo, strlen(name + found.rm_eo) + 1);
    }
    regfree(&mark);
    return is_sensitive;
}

bool name_is_sensitive(struct slice name, struct arena *scratch)
{
    return name.len < PATH_MAX && is_sensitive_or_copy(c_string(scratch, name), scratch);
}

static bool holds_private_key(const struct file *file, struct arena *scratch)
{
    struct slice text = NO_SLICE;
    file_load(file, scratch, SEARCHED_BYTES, &text);
    decode_utf16(scratch, &text);
    return slice_contains(text, "PRIVATE KEY-----") || slice_contains(text, "PRIVATE KEY BLOCK--");
}

bool file_is_sensitive(const struct workspace *workspace, const struct file *file,
                       struct arena *scratch)
{
    /* The workspace's own name counts, but not those of the folders above it. */
    size_t above = (size_t)(strrchr(workspace->root, '/') - workspace->root);
    const char *name = c_string(scratch, file->name);
    if (strncmp(name, workspace->root, above) == 0) name += above;
    return is_sensitive_or_copy(file->path + above, scratch) ||
           is_sensitive_or_copy(name, scratch) || holds_private_key(file, scratch);
}
