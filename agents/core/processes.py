"""How a background process stands and ends, and its limits."""

from datetime import timedelta
from enum import StrEnum

MOST_PER_MEMBER = 5
REST_BEFORE_ENDING = timedelta(minutes=15)


class ProcessStatus(StrEnum):
    RUNNING = "running"
    STOPPING = "stopping"
    ENDED = "ended"


class ProcessEnding(StrEnum):
    EXITED = "exited"
    STOPPED = "stopped"
    NEVER_STARTED = "never_started"
    MEMBER_ENDED = "member_ended"
    TEAM_RESTED = "team_rested"
    FOLDER_GONE = "folder_gone"
    CHANGED_FILES = "changed_files"
    OUT_OF_ROOM = "out_of_room"
    SERVER_STOPPED = "server_stopped"


# Each follows "It" or "Process 3".
ENDINGS = {
    ProcessEnding.EXITED: "exited with code {exit_code}",
    ProcessEnding.STOPPED: "was stopped by {by}",
    ProcessEnding.NEVER_STARTED: "did not start",
    ProcessEnding.MEMBER_ENDED: "ended with its member",
    ProcessEnding.TEAM_RESTED: f"was ended after the team had rested for {REST_BEFORE_ENDING.seconds // 60} minutes",
    ProcessEnding.FOLDER_GONE: "was ended, since its folder was removed",
    ProcessEnding.CHANGED_FILES: "was ended, since files changed under the team's check while it ran",
    ProcessEnding.OUT_OF_ROOM: "ran out of room",
    ProcessEnding.SERVER_STOPPED: "ended when Swarmweb stopped, and was not started again",
}
