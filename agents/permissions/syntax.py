"""A command as a flat run of tokens, with every place where the shell might read it differently.

The parser is lenient: it hangs redirects on the wrong command, skips some escapes and misses some backticks, all
without an error. So its tree is used to find tokens, and whatever is not on a short list becomes a doubt.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_COMMAND_CHARS = 20_000
MAX_PIPES = 1_000  # The parser's time grows with the square of a broken pipeline's length.
UNUSUAL = "unusual syntax"

_BASH = Language(tree_sitter_bash.language())
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_PLAIN_NODES = _REDIRECTS | {"program", "list", "pipeline", "subshell", "redirected_statement", "command"}
_HOLDS_WORDS = _REDIRECTS | {"command", "declaration_command", "unset_command"}
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_SEPARATORS = frozenset({"&&", "||", ";", "|", "|&", "&", "(", ")"})
_ARROWS = frozenset({">", ">>", ">|", "&>", "&>>", ">&", ">&-", "<", "<&", "<&-", "<<", "<<-", "<<<"})
_CONSTRUCTS = {
    "for_statement": "a loop",
    "c_style_for_statement": "a loop",
    "while_statement": "a loop",
    "if_statement": "a condition",
    "case_statement": "a condition",
    "test_command": "a condition",
    "function_definition": "a function",
    "declaration_command": "a change of variables",
    "unset_command": "a change of variables",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_HEREDOC = re.compile(
    r"\d*<< *(?P<quote>['\"]?)(?P<tag>\w+)(?P=quote)(?: [^\n\\<]*)?\n(?P<body>.*?)^(?P=tag)$",
    re.DOTALL | re.MULTILINE | re.ASCII,
)


@dataclass(frozen=True)
class Token:
    kind: Literal["word", "arrow", "separator", "comment", "document"]
    start: int
    end: int


@dataclass(frozen=True)
class Doubt:
    """A slice that cannot be read for certain. `cause` completes "It has …"."""

    start: int
    end: int
    cause: str


class Scan:
    """`runs` holds the tokens of the command itself, then those of each substitution in it."""

    def __init__(self, text: str) -> None:
        self.runs: list[list[Token]] = []
        self.doubts = [Doubt(*found.span(), "a control character") for found in _CONTROL.finditer(text)]
        self._text = text
        if len(text) > MAX_COMMAND_CHARS or text.count("|") > MAX_PIPES:
            self.doubts = [Doubt(0, len(text), f"more than {MAX_COMMAND_CHARS:,} characters or {MAX_PIPES:,} pipes")]
            return
        # One byte for each character, so that the parser's offsets are indexes into the text.
        root = Parser(_BASH).parse(re.sub(r"[^\x01-\x7f]", "_", text).encode()).root_node
        if root.has_error:
            self.doubts.append(Doubt(0, len(text), "syntax that could not be parsed"))
        self._unread = [root]
        while self._unread:
            self.runs.append(list(self._tokens(self._unread.pop())))

    def _tokens(self, root: Node) -> Iterator[Token]:
        stack = [(child, root.type) for child in reversed(root.children)]
        while stack:
            node, parent = stack.pop()
            token = _token(node, parent)
            if not self._is_plain(node, token):
                self.doubts.append(Doubt(node.start_byte, node.end_byte, _CONSTRUCTS.get(node.type, UNUSUAL)))
            if token is None:
                stack.extend((child, node.type) for child in reversed(node.children))
            elif token.start < token.end:
                self._unread.extend(_substitutions(node))
                yield token

    def _is_plain(self, node: Node, token: Token | None) -> bool:
        if node.type == "heredoc_redirect":
            return self._is_inert_document(node)
        if token is None:
            return node.type in _PLAIN_NODES
        return token.kind != "separator" or node.type in _SEPARATORS

    def _is_inert_document(self, node: Node) -> bool:
        """Whether a here-document expands nothing, and begins and ends where the parser says."""
        found = _HEREDOC.match(self._text, node.start_byte)
        body = next((child for child in node.children if child.type == "heredoc_body"), None)
        if not found or not body or found.end() != node.end_byte or body.start_byte < found.start("body"):
            return False
        skipped = self._text[found.start("body") : body.start_byte]
        return not skipped.strip() and bool(found["quote"] or not re.search(r"[$`\\]", found["body"]))


def _token(node: Node, parent: str) -> Token | None:
    """The node as one token, or None if it is made of several."""
    span = node.start_byte, node.end_byte
    if node.type == "comment":
        return Token("comment", *span)
    if node.type in ("heredoc_body", "heredoc_end"):
        return Token("document", *span)
    if node.type in _ARROWS and parent in _REDIRECTS:
        return Token("arrow", *span)
    if node.type == "variable_assignment" or (parent in _HOLDS_WORDS and not _is_structure(node)):
        return Token("word", *span)
    return None if node.child_count else Token("separator", *span)


def _is_structure(node: Node) -> bool:
    return node.type in _PLAIN_NODES or node.type in _SEPARATORS or node.type.endswith(("_statement", "_command"))


def _substitutions(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        inner = stack.pop()
        if inner.type in _SUBSTITUTIONS:
            yield inner
        else:
            stack.extend(inner.children)
