from agents.core.abort import Abort
from agents.core.tools.workspace import Bash
from agents.workspace.shell.commands import Setting, run
from agents.workspace.shell.sandbox import View


def bash(
    folder, command, sandboxed=True, *, variables=None, view=None, abort=None, on_output=lambda text: None, **options
):
    setting = Setting(sandboxed, variables or {}, view or View())
    return run(
        folder,
        Bash(command=command, **options),
        setting,
        abort=abort or Abort(),
        on_output=on_output,
        keeps_output=True,
    )
