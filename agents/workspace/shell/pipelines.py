"""Finds a pipeline whose first program failed, which the shell's own status hides."""

import os
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from agents.workspace.shell.descriptors import out_of_the_way

# Bash reads this before the command, whose own text and status stay as they are. Before each program and at the exit,
# it reports the statuses of a pipeline that began with a failure, and the programs that came last.
# The last argument of a call becomes `$_`, so that is passed on.
_WATCH = r"""
exec {script}<&-
__swarmweb_look() {{
  if [[ $1 != [1-9]*' '* ]]; then __swarmweb_told=
  elif [[ $1 != "${{__swarmweb_told-}}" ]]; then
    __swarmweb_told=$1
    printf '%s\0' "$1" "${{__swarmweb_seen[@]}}" '' >&{reports}
  fi
  __swarmweb_seen=("${{BASH_COMMAND:0:200}}" "${{__swarmweb_seen[@]:0:9}}")
}}
BASH_ENV=$__SWARMWEB_ENV; unset __SWARMWEB_ENV
if [[ -z $BASH_ENV ]]; then unset BASH_ENV; elif [[ -r $BASH_ENV ]]; then . "$BASH_ENV"; fi
__swarmweb_seen=(:)
trap '{{ __swarmweb_look "${{PIPESTATUS[*]}}" "$_" || :; }} 2>/dev/null' DEBUG EXIT
"""
_CLOSED_PIPE = 128 + signal.SIGPIPE
_STATUSES = re.compile(r"\d{1,3}( \d{1,3})+")
_HEAD = re.compile(r"(?:\S*/)?head(?: (?:-n ?|--lines[= ]|-)(?P<lines>\d{1,9}))?")
_STOPS_READING = re.compile(
    r"(?:\S*/)?(?:head\b|(?:[ef]?grep|rg)\b.* (?:-[a-zA-Z]*[qml]|--quiet|--silent|--max-count)"
    r"|sed\b.*[\d/;{ ][qQ]\b|awk\b.*\bexit\b)"
)


@dataclass(frozen=True)
class Watch:
    """The shell must be given these variables and descriptors."""

    variables: Mapping[str, str]
    descriptors: tuple[int, ...] = ()
    reports: int | None = None

    def first_failure(self, printed: str) -> int | None:
        """Once the command has ended: the exit code of the last first program that failed by itself."""
        text, failure = "", None
        with suppress(BlockingIOError):
            text = "" if self.reports is None else os.read(self.reports, 65536).decode(errors="replace")
        for report in text.split("\0\0"):
            statuses, *latest_first = report.split("\0")
            if _STATUSES.fullmatch(statuses):
                first, *later = map(int, statuses.split())
                if first != _CLOSED_PIPE and not _may_be_cut_short(latest_first[: len(later)], printed):
                    failure = first
        return failure


def _may_be_cut_short(readers: list[str], printed: str) -> bool:
    """Python and Node answer a closed pipe with an ordinary failure, so the programs that read it have to tell.

    `readers` has the last one first. A `head` that printed fewer lines than it was asked for has read to the end.
    """
    if readers and (head := _HEAD.fullmatch(readers[0])) and printed.count("\n") < int(head["lines"] or 10):
        readers = readers[1:]
    return any(map(_STOPS_READING.match, readers))


@contextmanager
def watching(command: str, variables: Mapping[str, str]) -> Iterator[Watch]:
    if "|" not in command:
        yield Watch(variables)
        return
    (script, writing_script), (reading, reports) = os.pipe(), os.pipe()
    script, reports = out_of_the_way(script), out_of_the_way(reports)
    try:
        with os.fdopen(writing_script, "w") as file:
            file.write(_WATCH.format(script=script, reports=reports))
        for end in (reading, reports):  # A long loop must not wait for us to read.
            os.set_blocking(end, False)
        ours = {"BASH_ENV": f"/dev/fd/{script}", "__SWARMWEB_ENV": variables.get("BASH_ENV", "")}
        yield Watch({**variables, **ours}, (script, reports), reading)
    finally:
        for descriptor in (script, reading, reports):
            os.close(descriptor)


def in_words(exit_code: int | None) -> str:
    """The sentence for a model, with a space before it."""
    return "" if exit_code is None else f" The first program of a pipeline failed, with exit code {exit_code}."
