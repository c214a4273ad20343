"""Arguments of the tools that read and change a working folder."""

from typing import Annotated

from pydantic import Field

from agents.core.schema import ExactWords, Schema

MAX_FILE_CHARS = 5_000_000
DEFAULT_TIMEOUT = 120
MAX_TIMEOUT = 3600

FilePath = Annotated[str, Field(min_length=1, max_length=4096, description="Relative to your working folder.")]
FileText = Annotated[str, Field(max_length=MAX_FILE_CHARS)]


class ReadFile(Schema):
    path: FilePath
    offset: int = Field(1, ge=0, description="The first line to show, counting from 1.")
    limit: int = Field(2000, ge=1, description="How many lines to show.")


class Glob(Schema):
    pattern: str = Field(min_length=1, max_length=1000, description="For example `src/**/*.py`.")


class Grep(Schema):
    pattern: str = Field(min_length=1, max_length=1000, description="A regular expression.")
    path: FilePath = "."
    glob: str = Field("", max_length=1000)
    ignore_case: bool = False
    context: int = Field(0, ge=0)
    files_only: bool = False


class GitDiff(Schema):
    base: str | None = Field(None, max_length=200, description="A branch or commit; by default, where the team began.")
    path: FilePath = "."
    stat: bool = False


class GitLog(Schema):
    path: FilePath = "."
    limit: int = Field(50, ge=1)


class WriteFile(Schema):
    path: FilePath
    content: FileText


class EditFile(Schema):
    path: FilePath
    old_string: FileText
    new_string: FileText
    replace_all: bool = False


class Bash(Schema):
    command: ExactWords
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0, le=MAX_TIMEOUT, description="Seconds.")
    network: bool = Field(False, description="Set it only if the command needs the network. A person is asked.")
    run_in_background: bool = False


Read = ReadFile | Glob | Grep | GitDiff | GitLog
Edit = WriteFile | EditFile
