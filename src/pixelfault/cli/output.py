"""What commands print on stdout."""

import json
import sys
from collections.abc import Mapping

from pixelfault.errors import SetupError
from pixelfault.terminal import discard, printable_lines


def print_json(record: Mapping[str, object]) -> None:
    _print(json.dumps(record))


def print_text(text: str) -> None:
    _print(printable_lines(text))


def _print(line: str) -> None:
    try:
        print(line, flush=True)
    except BrokenPipeError:  # its reader has had enough, as `head` does
        raise
    except OSError as error:
        discard(sys.stdout)
        raise SetupError(f"Cannot write the output: {error.strerror}. Send it elsewhere.") from None
