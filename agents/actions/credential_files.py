"""Writes the files in the data folder that hold keys and tokens."""

import tempfile
from pathlib import Path


def write_privately(file: Path, text: str) -> None:
    """The file appears whole or not at all, and only this account can read it."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(file)
