"""Searching and reading reach dependencies and a monorepo's other packages, and say how a near miss differs."""

import json

import pytest

from agents.workspace import searching
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def monorepo(workspace):
    tracked = {
        ".gitignore": "node_modules\n",
        "packages/web/app/[id]/page.tsx": "const total = 1\n",
        "packages/web/app/i/page.tsx": "",
        "packages/web/src/cart.ts": "function sum() {\n\treturn \u201ctotal\u201d;\n}\n",
        "packages/money/round.ts": "export const total = 2\n",
        "packages/money/private/rates.ts": "const total = 3\n",
    }
    write(workspace, tracked)
    make_repository(workspace)
    installed = workspace / "packages/web/node_modules"
    write(installed / ".pnpm/pad@1/pad", {"index.js": "total()\n", ".gitignore": "dist\n", "dist/pad.js": "total\n"})
    (installed / "pad").symlink_to(".pnpm/pad@1/pad")
    return workspace


def results_of(swarm, *calls, **spec):
    swarm.solo(use(*calls), say(""), workspace=str(swarm.workspace / "packages/web"), **spec)
    return [json.loads(one.text)["message"] if one.is_error else one.text for one in swarm.results()]


@pytest.mark.parametrize("few_files", [500, 0])
def test_a_dependency_is_searched_only_when_the_path_names_it(swarm, monorepo, monkeypatch, few_files):
    monkeypatch.setattr(searching, "FEW_FILES", few_files)
    everywhere, named, listed, read = results_of(
        swarm,
        call("grep", pattern="total"),
        call("grep", pattern="total", path="node_modules/pad"),
        call("glob", pattern="node_modules/pad/**/*.js"),
        call("read_file", path="node_modules/pad/index.js"),
    )

    real = "node_modules/.pnpm/pad@1/pad"
    assert "node_modules" not in everywhere and "src/cart.ts" in everywhere
    assert named.splitlines()[:2] == [f"{real}/dist/pad.js:1:total", f"{real}/index.js:1:total()"]
    assert listed.splitlines() == [f"{real}/dist/pad.js", f"{real}/index.js"] and "total()" in read


def test_other_packages_are_read_under_the_rules_and_never_written(swarm, monorepo):
    found, listed, read, denied, written, beyond = results_of(
        swarm,
        call("grep", pattern="const total", path=".."),
        call("glob", pattern="../money/*.ts"),
        call("read_file", path="../money/round.ts"),
        call("read_file", path="../money/private/rates.ts"),
        call("write_file", path="../money/new.ts", content=""),
        call("read_file", path="../../../elsewhere"),
        permissions={"deny": ["Read(packages/money/private/**)"], "allow": ["Edit"]},
    )

    assert found.splitlines()[:2] == [
        "../money/round.ts:1:export const total = 2",
        "app/[id]/page.tsx:1:const total = 1",
    ]
    assert "total = 3" not in found and listed == "../money/round.ts" and "total = 2" in read
    assert "Read(packages/money/private/**)" in denied
    assert "outside your working folder" in written and "outside your working folder" in beyond


@pytest.mark.parametrize("read", [call("read_file", path="../money/round.ts"), call("glob", pattern="../money/*")])
def test_in_place_the_rest_of_the_persons_checkout_asks(swarm, monorepo, read):
    swarm.solo(use(read), workspace=str(monorepo / "packages/web"), settings={"isolation": "none"})

    [request] = swarm.requests()
    assert "outside the working folder" in request.call.verdict.reason


def test_a_folder_in_brackets_means_that_folder(swarm, monorepo):
    assert results_of(
        swarm,
        call("glob", pattern="app/[id]/*"),
        call("grep", pattern="total", glob="app/[id]/*.tsx", files_only=True),
        call("glob", pattern="app/[hi]/*"),
    ) == ["app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"]


def test_a_path_that_nearly_matches_says_how_it_differs(swarm, monorepo):
    edit = call("edit_file", path="src/carts.ts", old_string="a", new_string="b")
    paths = ("src/Cart.ts", "src/cart.js", "lib/cart.ts", "nothing/alike.rs")

    case, extension, folder, unlike, spelling = results_of(swarm, *(call("read_file", path=one) for one in paths), edit)

    told = {"letter case": case, "its extension": extension, "its folder": folder, "spelling": spelling}
    assert all(f"Did you mean src/cart.ts? That differs in {how}." in text for how, text in told.items())
    assert "Use glob" in unlike


@pytest.mark.parametrize(
    ("old", "told"),
    [
        (
            "function sum() {\n    return \u201ctotal\u201d;",
            'from lines 1 to 2 only in indentation. Line 2 has "\\treturn',
        ),
        ('\treturn "total";', "from line 2 only in quotes or dashes that look alike"),
        ("     1\tfunction sum() {", "line numbers"),
        ("function sum() {\n\treturn totals;\n}", "most like lines 1 to 3. Line 2 has"),
        ("class Basket", "Read the file again"),
    ],
)
def test_an_edit_that_nearly_matches_says_how_it_differs(swarm, monorepo, old, told):
    edit = call("edit_file", path="src/cart.ts", old_string=old, new_string="")
    swarm.solo(
        use(edit), use(call("read_file", path="src/cart.ts")), use(edit), workspace=str(monorepo / "packages/web")
    )

    unread, _, read = (one.text for one in swarm.results())
    assert told in json.loads(read)["message"]
    assert "return" not in unread
