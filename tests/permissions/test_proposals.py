import pytest

from agents.permissions.gate import Command, Editing, McpCall, Reading
from agents.permissions.proposals import propose


@pytest.mark.parametrize(
    ("operation", "rules"),
    [
        (Command("pytest -q tests/ 2>&1 | tail -5"), ["Bash(pytest *)", "Bash(tail *)"]),
        (Command("git status && git commit -m 'a\nb'"), ["Bash(git commit *)"]),
        (Command("CI=1 timeout 60 npm run lint -- --fix"), ["Bash(npm run lint *)"]),
        (
            Command("PYTHONPATH='my src' .venv/bin/python -m pytest -x"),
            ["Bash(PYTHONPATH='my src' .venv/bin/python -m pytest *)"],
        ),
        (Command("cd api && make > log"), ["Bash(cd api)", "Bash(make)", "Edit(./api/log)"]),
        (Command("python -c 'print(2*3)'"), ["Bash(python -c 'print(2\\*3)')"]),
        (Command("python runtests.py tests.test_filters.OrderingTests.test_empty"), ["Bash(python runtests.py *)"]),
        (Command("./manage.py test shop.tests.CartTests"), ["Bash(./manage.py test *)"]),
        (Command("python3 tests/runtests.py queries"), ["Bash(python3 tests/runtests.py *)"]),
        (Command("pnpm exec vitest run src/cart.test.ts"), ["Bash(pnpm exec vitest *)"]),
        (Command("bundle exec rspec spec/cart_spec.rb:12"), ["Bash(bundle exec rspec *)"]),
        (Command("python manage.py migrate"), ["Bash(python manage.py migrate)"]),
        (Command("make test"), ["Bash(make test)"]),
        (Command("bash build.sh"), ["Bash(bash build.sh)"]),
        (Command("sudo ls /root"), ["Bash(sudo ls /root)"]),
        (Command("rm -rf *"), ["Bash(rm -rf '\\*')"]),
        (Command("git push origin main"), ["Bash(git push origin main)"]),
        (Command("git -c core.pager=x log"), ["Bash(git -c core.pager=x log)"]),
        (Command("find . -name '*.pyc' -delete"), ["Bash(find . -name '\\*.pyc' -delete)"]),
        (Command("cat .env"), ["Bash(cat *)", "Read(./.env)"]),
        (Editing("app/[id]/page (1).tsx"), ["Edit(./app/\\[id\\]/page (1).tsx)"]),
        (Editing("~notes"), ["Edit(./~notes)"]),
        (Reading("api/.env"), ["Read(./api/.env)"]),
        (McpCall("mcp__git__log"), ["mcp__git__log"]),
    ],
)
def test_the_proposed_rules_are_narrow_and_enough(judge, operation, rules):
    granted = ["Bash(git status)"]
    assert propose(operation, judge(operation, allow=granted)) == rules
    assert judge(operation, allow=granted + rules).outcome == "allow"


@pytest.mark.parametrize(
    "operation",
    [
        Reading("a.py"),
        Editing("setup.py"),
        Command("make && rm x"),
        Command("make && git push"),
        Command("make $(date)"),
        Command("make > ../log"),
        Command("sh -c make"),
        Command("cat ~/.ssh/id_rsa"),
        Command("cat ../.env"),
        Command("python -c 'a\nb'"),
        Command("make", network=True),
    ],
)
def test_nothing_is_proposed_where_no_allow_rule_would_help(judge, operation):
    verdict = judge(operation, ask=["Bash(git push *)", "Edit(setup.py)"], deny=["Bash(rm *)"], sandboxed=True)
    assert propose(operation, verdict) == []
