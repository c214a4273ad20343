from functools import partial

import pytest

from agents.core.errors import Forbidden
from agents.permissions.gate import Command, Policy, decide


def resolve_in(folder, path):
    resolved = (folder / path).resolve()
    if not resolved.is_relative_to(folder):
        raise Forbidden(f"{path} is outside the working folder.")
    return resolved.relative_to(folder).as_posix()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path.resolve() / "work"


@pytest.fixture
def judge(folder):
    """Decide an operation, or a command given as text, under a policy given as keywords."""

    def judge(operation, **policy):
        operation = Command(operation) if isinstance(operation, str) else operation
        return decide(Policy(**policy), operation, partial(resolve_in, folder))

    return judge
