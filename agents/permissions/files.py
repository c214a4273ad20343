"""Whether a path may be read or edited."""

from fnmatch import fnmatchcase

from agents.permissions.policy import Policy
from agents.permissions.rules import FileTool, PathRule, fold
from agents.permissions.verdicts import Finding, Need, by_rule, quoted

_SECRETS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pgpass", ".pypirc", ".git-credentials"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "?*.key", "*.p12", "*.pfx", "*.ppk", "*.jks"),
)
_NOT_SECRETS = ("*.pub", "*.example", "*.sample", "*.template", "*.dist", "example.env", "sample.env")


def is_secret(path: str) -> bool:
    name = fold(path).rpartition("/")[2]
    return any(fnmatchcase(name, kind) for kind in _SECRETS) and not any(
        fnmatchcase(name, kind) for kind in _NOT_SECRETS
    )


def judge_file(policy: Policy, tool: FileTool, path: str) -> Finding:
    action = f"{tool.lower()}ing {quoted(path)}"
    if tool == "Edit" and ".git" in fold(path).split("/"):
        return Finding("deny", f"{quoted(path)} belongs to git, and is never edited directly.")
    for outcome, rule in policy.restrictions(PathRule):
        if (rule.tool == tool or (rule.tool, outcome) == ("Read", "deny")) and rule.restricts(path):
            return by_rule(outcome, rule, action)
    secret = is_secret(path)
    for rule in policy.allowances(PathRule):
        if rule.tool == tool and (rule.names(path) if secret else rule.allows(path)):
            return by_rule("allow", rule, action)
    need = Need(tool=tool, subject=[path])
    if secret:
        return Finding("ask", f"{quoted(path)} may hold secrets, and no rule names it.", need=need)
    if tool == "Read":
        return Finding("allow", "Reading in the working folder is allowed.")
    if policy.accepts_edits:
        return Finding("allow", f"The {policy.mode} mode allows edits.")
    return Finding("ask", f"No rule allows {action}.", need=need)
