import sys

# `python -m` looks in the current folder first, where the user's own `agents` or `dashboard` would hide ours.
sys.path.append(sys.path.pop(0))

from swarmweb.cli import app

app(prog_name="swarmweb")
