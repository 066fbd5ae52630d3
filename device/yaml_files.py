"""YAML files that people write, read into typed structures."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

import msgspec
import yaml

from models.errors import BadInput

MAX_BYTES = 2**20
MAX_DEPTH = 6  # deeper than any real file; also ends an alias that refers to itself
MAX_VALUES = 200_000  # aliases can make a small file enormous

Shape = TypeVar("Shape")

_PLAIN_WORDS = {
    "Object contains unknown field": "unknown key",
    "Object missing required field": "missing key",
    "Invalid enum value": "unknown value",
    "Expected": "expected",
    " | null`": "`",
    "`object`": "`key: value` (with an ordinary space after the colon)",
    "`array`": "a list",
    "`float`": "a number, such as 2.5",
    "`int`": "a whole number",
    "`str`": "text",
    "found character '\\t' that cannot start any token": "a tab; indent with spaces",
}


class Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a file, in which a misspelt key is an error."""


def read_yaml(path: Path, shape: type[Shape], verbatim: Collection[str] = ()) -> Shape:
    """Letter case is ignored, except in the values of the keys named in `verbatim`.

    Scalars stay text until `shape` gives their type, so YAML never reads pin 017 as octal.
    """
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"larger than {MAX_BYTES // 2**20} MiB")
        if not content:
            raise ValueError("the file is empty")
        root = yaml.compose(content, yaml.BaseLoader)
        tree = _Converter(verbatim).plain(root) if root else {}
        return msgspec.convert(tree, shape, strict=False)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{path}: line {line}: {_in_plain_words(str(error.problem))}") from None
    except (yaml.YAMLError, RecursionError):
        raise BadInput(f"{path}: not a YAML file; save it as UTF-8 text") from None
    except ValueError as error:
        raise BadInput(f"{path}: {_in_plain_words(str(error))}") from None


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise ValueError(f"{name} is {value:g}; set it between {low:g} and {high:g}")


class _Converter:
    def __init__(self, verbatim: Collection[str]) -> None:
        self._verbatim = verbatim
        self._values = 0

    def plain(self, node: yaml.Node, key: str = "", depth: int = 0) -> object:
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise ValueError(f"line {node.start_mark.line + 1}: too deeply nested or too long")
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, key, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if node.value.lower() in ("", "~", "null"):
            return None
        return node.value if key in self._verbatim else node.value.lower()

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, object]:
        entries: dict[str, object] = {}
        for key_node, value in node.value:
            key = str(self.plain(key_node, depth=depth + 1))
            if key in entries:
                raise ValueError(f"line {key_node.start_mark.line + 1}: {key} is given twice")
            entries[key] = self.plain(value, key, depth + 1)
        # A key with nothing after it, such as a section that is all comments, keeps its default.
        return {key: value for key, value in entries.items() if value is not None}


def _in_plain_words(message: str) -> str:
    problem, _, place = message.partition(" - at `$.")
    for jargon, words in _PLAIN_WORDS.items():
        problem = problem.replace(jargon, words)
    place = re.sub(r"steps\[(\d+)]\.?", lambda step: f"step {int(step[1]) + 1} ", place.rstrip("`"))
    return f"{place.strip()}: {problem}" if place and not problem.startswith(place) else problem
