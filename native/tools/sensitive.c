#include "tools/sensitive.h"

#include <fnmatch.h>

#include "tools/encoding.h"

enum { SEARCHED_BYTES = 1 << 20 };

#define SECRET "?(*[._-])@(secret?(s)|credential?(s)|password?(s)|api?([_-])key?(s))?(.local)"

/* Extended patterns of fnmatch(3), for the end of a path from any of its slashes on. */
static const char *const sensitive[] = {
    "@(*.env|.env[._-]*|*.env.@(local|dev*|prod*|stag*|test|bak)|.envrc|.flaskenv|.dev.vars*)?(~)",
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
static const char shared[] = "*.@(example|sample|template|dist|pub)?(.*)";

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_sensitive_path(const char *path)
{
    const char *last = strrchr(path, '/');
    if (matches(shared, last != NULL ? last + 1 : path)) return false;
    for (const char *rest = path; rest != NULL; rest = strchr(rest, '/')) {
        rest += strspn(rest, "/");
        for (size_t i = 0; i < COUNT_OF(sensitive); i++) {
            /* A pattern for a name must not reach across folders. */
            bool fits = strchr(rest, '/') == NULL || strchr(sensitive[i], '/') != NULL;
            if (fits && matches(sensitive[i], rest)) return true;
        }
    }
    return false;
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
    return is_sensitive_path(file->path + above) || is_sensitive_path(name) ||
           holds_private_key(file, scratch);
}
