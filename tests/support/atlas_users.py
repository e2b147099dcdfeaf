"""The logins of every test Atlas, real or fake, and the policy that its simple authorizer reads.

The policy is fixed when a server starts, so a test forbids an entity by the name that it gives it,
and grants a permission by changing to `ADMIN`. A process's name holds that of its output.
"""

import re

ADMIN = "admin"
RESTRICTED = "restricted"  # may do all but what the words below forbid
TABLES_ONLY = "tables_only"  # may touch no column, storage, path or column lineage
NOBODY = "nobody"  # may log in, and no more


def _grant(action, unless="", types=(".*",)):
    return {
        "privileges": [f"entity-{action}"],
        "entityTypes": list(types),
        "entityIds": [f"(?s)(?!.*({unless})).*" if unless else "(?s).*"],
        "classifications": [".*"],
    }


_GRANTS = {
    RESTRICTED: [
        _grant("read", unless="secret|^closed@|^spark:[^:]*veiled"),
        _grant("create", unless="secret|frozen|^closed@"),
        _grant("update", unless="secret|frozen|^closed@"),
        _grant("delete", unless="secret|frozen|lasting"),
    ],
    TABLES_ONLY: [_grant(".*", types=("hive_db", "hive_table", "spark_process"))],
    NOBODY: [],
    ADMIN: [_grant(".*") | {"privileges": [".*"], "labels": [".*"], "businessMetadata": [".*"]}],
}
USERS = tuple(_GRANTS)


def policy():
    """The content of `atlas-simple-authz-policy.json`."""
    ends = (f"end{n}Entity{part}" for n in "12" for part in ("Type", "Id", "Classification"))
    links = {key: ["(?s).*"] for key in ("privileges", "relationshipTypes", *ends)}
    types = {key: [".*"] for key in ("privileges", "typeCategories", "typeNames")}
    roles = {
        user: {
            "entityPermissions": grants,
            "relationshipPermissions": [links],
            "typePermissions": [types | {"privileges": ["type-read"]}],
        }
        for user, grants in _GRANTS.items()
        if grants
    }
    roles[ADMIN] |= {"adminPermissions": [{"privileges": [".*"]}], "typePermissions": [types]}
    return {"roles": roles, "userRoles": {user: [user] for user in roles}, "groupRoles": {}}


def allows(user, action, types, qualified):
    """The fake's reading of the policy. `types` are an entity's type and its supertypes."""

    def matches(patterns, *values):
        return any(re.fullmatch(pattern, value) for pattern in patterns for value in values)

    return any(
        matches(grant["privileges"], f"entity-{action}")
        and matches(grant["entityTypes"], *types)
        and matches(grant["entityIds"], qualified)
        for grant in _GRANTS[user]
    )
