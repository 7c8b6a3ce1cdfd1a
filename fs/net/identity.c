#include "fs/net/listener.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/socket.h>

#include "store/base/scalar.h"

bool identity_equal(const struct credentials *a, const struct credentials *b)
{
    return a->uid == b->uid && a->gid == b->gid &&
           a->group_count == b->group_count &&
           memcmp(a->groups, b->groups, a->group_count * sizeof(gid_t)) == 0;
}

struct credentials *identity_of_peer(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer, bytes = 0;

    /* Too little room fails, and says how much is needed. */
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &bytes);

    AUTO_FREE gid_t *groups = g_malloc(bytes);

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &bytes) < 0)
        return NULL;
    return credentials_new(peer.uid, peer.gid, groups, bytes);
}

static bool is_id(const char *text, uint32_t *id)
{
    struct error ignored;

    return scalar_count(text, strlen(text), UINT32_MAX - 1, id, &ignored) == 0;
}

int identity_of_user(const char *user, struct credentials **out,
                     struct error *err)
{
    const struct passwd *found;
    uint32_t uid;

    if (!user) {
        AUTO_FREE gid_t *groups = g_new(gid_t, NGROUPS_MAX);
        const int count = getgroups(NGROUPS_MAX, groups);

        *out = credentials_new(geteuid(), getegid(), groups,
                               (size_t)MAX(count, 0) * sizeof *groups);
    } else if (is_id(user, &uid)) {
        *out = credentials_of_user(uid);
    } else if ((found = getpwnam(user))) {
        *out = credentials_of_user(found->pw_uid);
    } else {
        return error_set(err, EINVAL, "there is no user '%s'", user);
    }
    return 0;
}

int identity_find_group(const char *group, gid_t *out, struct error *err)
{
    const struct group *found;

    if (is_id(group, out))
        return 0;
    if (!(found = getgrnam(group)))
        return error_set(err, EINVAL, "there is no group '%s'", group);
    *out = found->gr_gid;
    return 0;
}
