"""Every way in which a model call can fail, and what is done about each."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from agents.core.states import Wait


class ModelFault(StrEnum):
    SERVER = "server"
    OVERLOAD = "overload"
    RATE_LIMIT = "rate-limit"
    CONNECTION = "connection"
    SILENCE = "silence"
    UNUSABLE = "unusable"
    NO_KEY = "no-key"
    KEY = "key"
    CREDENTIALS = "credentials"
    SETUP = "setup"
    WORKSPACE = "workspace"
    CREDIT = "credit"
    CAP = "cap"
    OVERFLOW = "overflow"
    BAD_HISTORY = "bad-history"
    PICTURE = "picture"
    NO_NOTES = "no-notes"
    CUT = "cut"
    REJECTED = "rejected"


class Remedy(Enum):
    TIME = auto()  # It passes by itself, so the member backs off and calls again.
    SETTING = auto()  # The member goes on when a setting changes. It also tries now and then, as for new credit.
    NEW_CONVERSATION = auto()
    ASKING_AGAIN = auto()  # The model is told what was wrong with its reply.
    NONE = auto()  # The member fails.


@dataclass(frozen=True)
class Handling:
    """`cause` completes a team's sentence. `tries` counts only failures of this kind, since the last usable reply."""

    remedy: Remedy
    cause: str = ""
    tries: int = 1
    wait: Wait = Wait.RETRY


# At the longest back-off, this is more than ten hours.
_ALL_NIGHT = 400

HANDLING: dict[str, Handling] = {
    ModelFault.SERVER: Handling(Remedy.TIME, "the model service answers with errors", _ALL_NIGHT),
    ModelFault.OVERLOAD: Handling(Remedy.TIME, "the model service is overloaded", _ALL_NIGHT, Wait.RATE_LIMIT),
    ModelFault.RATE_LIMIT: Handling(Remedy.TIME, "the account has reached its rate limit", _ALL_NIGHT, Wait.RATE_LIMIT),
    ModelFault.CONNECTION: Handling(Remedy.TIME, "the connection to the model service fails", _ALL_NIGHT),
    ModelFault.SILENCE: Handling(Remedy.TIME, "the model service sends nothing", _ALL_NIGHT),
    ModelFault.UNUSABLE: Handling(Remedy.TIME, "the model's replies cannot be read", 5),
    ModelFault.NO_KEY: Handling(Remedy.SETTING, "there is no API key", _ALL_NIGHT, Wait.ACCOUNT),
    ModelFault.KEY: Handling(Remedy.SETTING, "the API key is refused", _ALL_NIGHT, Wait.ACCOUNT),
    ModelFault.CREDENTIALS: Handling(Remedy.SETTING, "the provider's sign-in fails", _ALL_NIGHT, Wait.ACCOUNT),
    ModelFault.SETUP: Handling(Remedy.SETTING, "the provider is not set up", _ALL_NIGHT, Wait.ACCOUNT),
    ModelFault.WORKSPACE: Handling(Remedy.SETTING, "the API key needs a valid workspace id", _ALL_NIGHT, Wait.ACCOUNT),
    ModelFault.CREDIT: Handling(
        Remedy.SETTING, "the account is out of credit or at its spend limit", _ALL_NIGHT, Wait.ACCOUNT
    ),
    ModelFault.CAP: Handling(Remedy.SETTING, "the next step could pass the server's cap", wait=Wait.CAP),
    ModelFault.OVERFLOW: Handling(Remedy.NEW_CONVERSATION, tries=2),
    ModelFault.BAD_HISTORY: Handling(Remedy.NEW_CONVERSATION, tries=2),
    ModelFault.PICTURE: Handling(Remedy.NEW_CONVERSATION, tries=3),
    ModelFault.NO_NOTES: Handling(Remedy.ASKING_AGAIN, tries=3),
    ModelFault.CUT: Handling(Remedy.ASKING_AGAIN, tries=4),
    ModelFault.REJECTED: Handling(Remedy.NONE),
}

# What a member waits for while its model cannot be called.
MODEL_WAITS = (Wait.RETRY, Wait.RATE_LIMIT, Wait.ACCOUNT, Wait.CAP)
