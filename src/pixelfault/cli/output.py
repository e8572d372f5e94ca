"""What commands print on stdout."""

import json
from collections.abc import Mapping

from pixelfault.terminal import printable_lines


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record), flush=True)


def print_text(text: str) -> None:
    print(printable_lines(text), flush=True)
