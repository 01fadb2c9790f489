"""What tells finished work from work to do: a hash of everything but the input that decides a result."""

import argparse
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ...wct_core.storage import file_hash


def result_key(arguments: argparse.Namespace, facts: Any) -> str:
    """`facts` are JSON values, and paths, which count by their files' contents."""
    return hashed([arguments.command, arguments.quality, arguments.max_size, arguments.precision, facts])


def first_key(arguments: argparse.Namespace, facts: Any, files: Iterable[Path | None]) -> str:
    """The key in the records of release 1.0.0. It is read, and never written."""
    return hashed(["1.0.0", arguments.quality, arguments.max_size, arguments.precision, facts, list(files)])


def hashed(everything: Any) -> str:
    return hashlib.sha256(json.dumps(everything, sort_keys=True, default=cache(file_hash)).encode()).hexdigest()[:24]
