"""Cuts a test file into declarations that can be dropped one by one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | R"\(.*?\)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'
        | ^[ \t]*\#(?:\\\n|[^\n])*""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
DIRECTIVE = re.compile(r"(^[ \t]*#(?:\\\n|[^\n])*)|[^\n]", re.MULTILINE)
SCOPE = re.compile(r"namespace\b[^=;]*|TEST_SUITE\(.*\)\s*", re.DOTALL)
CASE = re.compile(
    r"(TEST|TEST_F|TEST_CASE|TEST_CASE_TEMPLATE)\(\s*([^,)]*)(?:,\s*(\w+))?"
)
NAMESPACE = re.compile(r"\bnamespace xt(?=\s*\{)")
TRUTH_ASSERTION = re.compile(r"\b(?:EXPECT|ASSERT)_(?:TRUE|FALSE)\(")


@dataclass(frozen=True)
class Piece:
    """A declaration at namespace scope. Only a test case has a name."""

    file: str
    start: int
    end: int
    lines: range
    name: str | None


def code_of(text: str) -> str:
    """The text with blanks for its comments, literals and directives."""
    return NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def closing(code: str, opening: int) -> int:
    depth = 0
    for at in range(opening, len(code)):
        depth += (code[at] in "([{") - (code[at] in ")]}")
        if depth == 0:
            return at
    raise ValueError("a bracket is never closed")


def compare_whole_arrays(text: str) -> str:
    """Rewrites EXPECT_TRUE(a == b) and its kin, as prelude.hpp does EXPECT_EQ(a, b)."""
    code = code_of(text)
    for found in reversed(list(TRUTH_ASSERTION.finditer(code))):
        start, end = found.end(), closing(code, found.end() - 1)
        operators = [
            match
            for match in re.compile(r"==|!=|&&|\|\|").finditer(code, start, end)
            if code.count("(", start, match.start())
            == code.count(")", start, match.start())
        ]
        if len(operators) == 1 and operators[0][0] in ("==", "!="):
            left, right = (
                text[start : operators[0].start()],
                text[operators[0].end() : end],
            )
            comparison = f"suite::whole({left}) {operators[0][0]} suite::whole({right})"
            text = text[:start] + comparison + text[end:]
    return text


def declarations(code: str) -> Iterator[tuple[int, int]]:
    start = at = 0
    while found := re.compile(r"[;({}]").search(code, at):
        at = found.end()
        head = code[start : found.start()].lstrip()
        if found[0] == "}" or (found[0] == "{" and SCOPE.fullmatch(head)):
            start = at
            continue
        first = found.start() - len(head)
        if found[0] != ";":
            at = closing(code, found.start()) + 1
            if found[0] == "(" or code[at:].lstrip()[:1] in (";", ","):
                continue
        yield first, at
        start = at


def case_name(declaration: str) -> str | None:
    found = CASE.match(declaration)
    if not found:
        return None
    if found[1] in ("TEST", "TEST_F"):
        return f"{found[2]}.{found[3]}"
    return found[2].strip('"')


class Source:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.text = NAMESPACE.sub(
            "namespace ndcuda::port::inline tests", path.read_text()
        )
        self.text = compare_whole_arrays(self.text)
        self.pieces = [
            Piece(
                self.name,
                start,
                end,
                range(
                    self.text.count("\n", 0, start) + 1,
                    self.text.count("\n", 0, end) + 2,
                ),
                case_name(self.text[start:end]),
            )
            for start, end in declarations(code_of(self.text))
        ]
        self.cases = [piece for piece in self.pieces if piece.name]

    def piece_at(self, line: int) -> Piece | None:
        return next((piece for piece in self.pieces if line in piece.lines), None)

    def without(self, dropped: Collection[Piece]) -> str:
        """The text with those pieces blanked. Line numbers and directives stay."""
        text = self.text
        for piece in reversed(self.pieces):
            if piece in dropped:
                blank = DIRECTIVE.sub(
                    lambda found: found[1] or "", text[piece.start : piece.end]
                )
                text = text[: piece.start] + blank + text[piece.end :]
        return text
