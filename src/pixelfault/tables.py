"""Strict reading of the TOML that people type: case headers and stack files."""

import difflib
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from pixelfault.errors import SetupError
from pixelfault.units import parse_size

T = TypeVar("T")
_KINDS = {
    str: "a quoted string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a table",
}


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


class Table:
    """One TOML table, whose errors name the file and the key."""

    def __init__(self, values: dict[str, Any], where: str, manual: str) -> None:
        self.values = values
        self.where = where
        self.manual = manual

    @classmethod
    def parse(cls, text: str, where: str, manual: str) -> "Table":
        try:
            return cls(tomllib.loads(text), where, manual)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise cls({}, where, manual).error(f"not valid TOML: {error}.") from None

    @classmethod
    def load(cls, path: Path, manual: str) -> "Table":
        return cls.parse(path.read_text("utf-8-sig", errors="replace"), str(path), manual)

    def error(self, problem: str) -> SetupError:
        return SetupError(f"{self.where}: {problem} See {self.manual}.")

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                hint = suggestion(key, keys) or f" The keys are {', '.join(keys)}."
                raise self.error(f"unknown key {key!r}.{hint}")

    def check_format(self, newest: int) -> None:
        found = self.get("format", int, 1)
        if not 1 <= found <= newest:
            raise self.error(
                f"format {found} is unknown (the newest is {newest}). Upgrade pixelfault."
            )

    def optional(self, key: str, kind: type[T]) -> T | None:
        value = self.values.get(key)
        if kind is float and type(value) is int:
            value = float(value)
        if value is not None and type(value) is not kind:
            raise self.error(f"{key} must be {_KINDS[kind]}, not {value!r}.")
        return value

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """The key is required unless there is a default."""
        value = self.optional(key, kind)
        if value is not None:
            return value
        if default is None:
            raise self.error(f"{key} is missing. Add it as {_KINDS[kind]}.")
        return default

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        value = self.optional(key, str)
        if value is not None and value.lower() not in choices:
            raise self.error(f"{key} must be one of {', '.join(choices)}, not {value!r}.")
        return None if value is None else value.lower()

    def size(self, key: str, default: str) -> int:
        text = self.get(key, str, default)
        try:
            return parse_size(text)
        except SetupError as error:
            raise self.error(f"{key}: {error}") from None

    def strings(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list, [])
        if not all(isinstance(value, str) and value for value in values):
            raise self.error(f"{key} must be a list of quoted strings, not {values!r}.")
        return tuple(values)

    def table(self, key: str) -> "Table":
        return Table(self.get(key, dict, {}), self.where, self.manual)

    def tables(self, key: str) -> list["Table"]:
        values = self.values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
            raise self.error(f"{key} must be a list of tables. Write its heading in [[ ]].")
        return [
            Table(value, f"{self.where}, {key} entry {number}", self.manual)
            for number, value in enumerate(values, 1)
        ]
