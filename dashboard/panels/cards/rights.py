from agents.core.states import Right
from agents.queries.people import Person


def decidable(person: Person) -> set[int]:
    """The ids of the root teams in which a signed-in person may decide, in one query."""
    roots = person.teams().filter(parent=None)
    if not person.is_admin:
        roots = roots.filter(accesses__user=person.user, accesses__right__gte=Right.APPROVER)
    return set(roots.values_list("pk", flat=True))
