"""The documents in JSON, JSON Lines and the lines that Ceilometer's file publisher prints."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from analytics.history.files.content import LARGEST_DOCUMENT, Block, Content
from analytics.history.files.table import Place
from ceilometer_tiered.core import FieldError, Location
from ceilometer_tiered.files import FileError, json_line

_START = re.compile(rb"""\s*+(?:(?://|#|```).*+\s*+)*+(?:\{\s*(?:["}]|u?')|\[\s*[\[\]{"\d])""")
_PYTHON = re.compile(r"\{u?'")
_BETWEEN = re.compile(r"(?:[\s,\x1e]++|(?://|#|```).*+)*+")
_LONGEST_PRINTED = 1 << 20
_CUT_SHORT = "the last line is cut short, as in a file that is being written, and is left out"


class Document(NamedTuple):
    value: Any
    line: int
    # The text that it is in, and where it starts.
    text: str
    start: int

    def place(self, at: Location) -> Place:
        is_json = at and not _PYTHON.match(self.text, self.start)
        line = self.line + (json_line(self.text[self.start :], at) - 1 if is_json else 0)
        # A whole document may be on one line.
        words = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:40]}" for part in at)
        return line, words and f"at {words}, "


def is_json(data: bytes) -> bool:
    return bool(_START.match(data))


def json_blocks(content: Content) -> Iterator[Block]:
    """A block at a time if each line is a document, and else the whole."""
    with suppress(FileError):
        first = next(content.blocks())
        lines = [line for line in first.data[: 1 << 22].split(b"\n", 9)[:-1] if line[:1] in b"{[ "]
        if first.is_last or (lines and re.fullmatch(rb"\{.*\}[\s,]*", lines[0])):
            return iter([first]) if first.is_last else content.blocks()
    return iter([Block(content.text(LARGEST_DOCUMENT).encode())])


def documents_in(content: Content, block: Block) -> Iterator[Document]:
    """JSON Lines, and what jq or a loop over curl prints, are many documents in one text."""
    text, decoder = block.data.decode(), json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, start, end = block.above + 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        parse = _printed if _PYTHON.match(text, start) else decoder.raw_decode
        try:
            value, end = parse(text, start)
        except (json.JSONDecodeError, SyntaxError) as error:
            if (end or block.above) and text[start] == "{" and text.find("\n", start) < 0:
                content.notify(_CUT_SHORT)
                return
            cause = "is neither JSON nor a sample from Ceilometer's file publisher"
            if isinstance(error, json.JSONDecodeError):
                cause = f"not valid JSON: {error.msg}"
                if text.count("\n", start, error.pos) > 1 or error.colno > 1:
                    line = block.above + error.lineno
            raise content.error(cause, "Mend that line", line) from None
        except FieldError as error:
            raise content.error(error.cause, error.remedy, line) from None
        except ValueError:
            raise content.error("holds a number too long to read", "Mend it", line) from None
        except RecursionError:
            raise content.error("is nested too deeply", "Flatten it", line) from None
        yield Document(value, line, text, start)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise FieldError((), f"{key[:40]!r} is given twice in one object", "Keep one of the two")
    return mapping


def _printed(text: str, start: int) -> tuple[object, int]:
    """The line that starts here, and its end."""
    end = len(text) if (found := text.find("\n", start)) < 0 else found
    line = text[start : min(end, start + _LONGEST_PRINTED)]
    try:
        with warnings.catch_warnings(action="ignore"):
            return _literal(ast.parse(line, mode="eval").body), end
    except (ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        raise SyntaxError from None


def _literal(node: Any) -> Any:
    """A value as Python printed it. Nothing is run: what is no literal, such as nan, is text."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items):
            return list(map(_literal, items))
        case ast.Call(ast.Attribute(attr="datetime"), arguments):
            return datetime(*map(_literal, arguments[:7])).isoformat()  # noqa: DTZ001
    return node and ast.unparse(node)
