import re
from dataclasses import replace

import pytest

from agents.core.secrets import Secrets
from agents.core.tools.workspace import ReadFile
from agents.workspace.reading import read_file
from agents.workspace.shell import output
from agents.workspace.shell.screen import Screen
from tests.workspace.shell.running import bash

TOKEN = "tok_9fA3kQ7zLm2XvB8w"
DRAWN = {
    "\x1b[1m\x1b[32m3 passed\x1b[0m in 1s\x1b(B\x1b[m\n": "3 passed in 1s\n",
    "\x1b[38:2::1:2:3mred\x1b[?25l\x07\n": "red\n",
    "\x1b]0;title\x07\x1b]8;;https://a.example\x1b\\link\x1b]8;;\x1b\\\n": "link\n",
    "  1% of many\r 50% of many\rdone\nnext": "done\nnext",
    "one\r\ntwo\r\r\nlast\r": "one\ntwo\nlast",
    "working\x1b[2K\x1b[1Gbuilt\nspin\r\x1b[K": "built\n",
    "a.py:\x1b[01;31m\x1b[Kmatch\x1b[m\x1b[K here\n": "a.py:match here\n",
    "wait |\b/\b-\bok\nN\bNA\bA\n": "wait ok\nNA\n",
    "top\na 1%\nb 1%\n\x1b[2A\x1b[Ka 9%\n\x1b[Kb 9%\n\x1b[2Fa done\n\x1b[J": "top\na done\n",
    "a 1%\nb 1%\n\x1b[2A\x1b[2K\ra done\r\x1b[2B": "a done\nb 1%\n",
    "error\n\x1b[2J\x1b[3J\x1b[H\x1bcagain\n": "error\nagain\n",
    "name\x1b[9Gvalue\n": "name    value\n",
    "\x1b]no end\nkept\x1b\n": "no end\nkept\n",
    "\tcafé [0m 日本\n\n": "\tcafé [0m 日本\n\n",
}


@pytest.fixture
def secretive(plain):
    return replace(plain, find_secrets=lambda thorough: Secrets([("API_TOKEN", TOKEN)]))


@pytest.mark.parametrize(("printed", "left"), DRAWN.items())
def test_only_what_a_terminal_would_be_left_showing_remains_however_it_arrives(printed, left):
    for size in (1, 2, 5, len(printed)):
        screen = Screen()
        pieces = [screen.add(printed[at : at + size]) for at in range(0, len(printed), size)]
        assert "".join(pieces) + screen.flush() == left


def test_a_line_that_was_given_out_is_not_run_into_the_one_that_replaces_it():
    screen = Screen()
    assert [screen.add(piece) + screen.flush() for piece in ("10%", "\r20%", " more", "\n")] == [
        "10%",
        "\n20%",
        " more",
        "\n",
    ]


def test_an_escape_cannot_split_a_secret(secretive):
    streamed = []
    command = rf"printf '{TOKEN[:9]}\033[3'; sleep 0.1; printf '1m{TOKEN[9:]}\033[0m\n{TOKEN}\rab\n'"
    assert bash(secretive, command, False, on_output=streamed.append).output == "[hidden]\nab\n"
    assert TOKEN[9:] not in "".join(streamed) and "\x1b" not in "".join(streamed)


def test_what_is_cut_is_kept_masked_where_the_result_says(secretive, sandboxed):
    command = rf"seq 10000; printf '\033[1m{TOKEN}\033[0m\n'; seq 10002 20000"
    whole = "".join(f"{number}\n" for number in range(1, 20001)).replace("10001", "[hidden]")

    result = bash(secretive, command, sandboxed).output

    notice = r"(.*)\n\[… ([\d,]+) characters left out, in lines (\d+) to (\d+)\. (\S+) has all the output\. …\]\n(.*)"
    head, gone, first, last, place, tail = re.fullmatch(notice, result, re.DOTALL).groups()
    assert whole.startswith(head) and whole.endswith(tail)
    assert len(head) + int(gone.replace(",", "")) + len(tail) == len(whole)
    assert (int(first), int(last)) == (head.count("\n") + 1, whole[: -len(tail)].count("\n") + 1)
    assert [path.read_text() for path in secretive.tmp.glob("*.txt")] == [whole]
    assert "[hidden]" in read_file(secretive, ReadFile(path=place, offset=10001, limit=1)).text
    assert bash(secretive, f"wc -l < {place}", sandboxed).output == "20000\n"
    assert bash(secretive, command, sandboxed).output == result


def test_output_that_fits_leaves_no_file_and_endless_output_a_bounded_one(plain, monkeypatch):
    assert bash(plain, f"printf '%{output.MAX_OUTPUT}s'", False).output == " " * output.MAX_OUTPUT
    assert list(plain.tmp.iterdir()) == []

    monkeypatch.setattr(output, "MAX_KEPT_BYTES", 100_001)
    assert "has the first 66,667 characters of the output" in bash(plain, "yes é | head -n 99999", False).output
    assert [path.stat().st_size for path in plain.tmp.iterdir()] == [100_001]


def test_no_file_is_promised_that_is_not_there(plain):
    result = bash(plain, 'seq 100000; until rm "$TMPDIR"/output-* 2>&-; do sleep 0.01; done', False).output
    assert "characters left out" in result and "output-" not in result


PIPELINES = {
    "sh -c 'echo failed; exit 3' | tail -1": (0, 3),
    "sh -c 'exit 3' 2>&1 | cat | cat; echo after; true | true": (0, 3),
    "cd . && no-such-program | tail && exit 4": (4, 127),
    "set -o pipefail; false | cat": (1, 1),
    "sh -c 'echo failed; exit 2' | head -20": (0, 2),
    "yes | head -1": (0, None),
    "yes | cat | head -n 2 | wc -l": (0, None),
    "python3 -c 'while True: print(1)' 2>&1 | head": (0, None),
    "python3 -c 'while True: print(1)' 2>/dev/null | head -c 5": (0, None),
    "python3 -c 'while True: print(1)' 2>/dev/null | grep -q 1": (0, None),
    "true | false": (1, None),
    "false || echo 'a | b'": (0, None),
}


def test_a_pipeline_whose_first_program_failed_is_marked_and_keeps_its_status(plain, sandboxed):
    results = {command: bash(plain, command, sandboxed) for command in PIPELINES}
    assert {command: (one.exit_code, one.pipeline_exit_code) for command, one in results.items()} == PIPELINES
    assert results["sh -c 'echo failed; exit 3' | tail -1"].report() == (
        "failed\n[Exit code 0. The first program of a pipeline failed, with exit code 3.]"
    )


def test_watching_pipelines_changes_nothing_that_a_command_sees(plain, sandboxed):
    command = 'set -eu; false | cat; echo "${PIPESTATUS[*]}" a; echo $_ ${FROM_FILE-}; '
    command += "env | grep -i -e bash_env -e __swarm || :"
    assert bash(plain, command, sandboxed).output == "1 0 a\na\n"
    (own := plain.root / "own.sh").write_text("FROM_FILE=read")
    assert (
        bash(plain, command, sandboxed, variables={"BASH_ENV": str(own)}).output == f"1 0 a\na read\nBASH_ENV={own}\n"
    )
    assert (
        bash(plain, "for i in {1..400}; do (exit $((i % 2 + 1))) | : " + "x" * 200 + "; done", sandboxed).exit_code == 0
    )
