"""The `citelake` command: exit 0 is done, 1 is done in part or failed, 2 is a wrong call."""

import logging
import os
import re
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from citelake.cli.parser import build_parser
from citelake.console import warn
from citelake.errors import CitelakeError, is_interrupt

_INTERRUPTED = 130
_REMEDIES = {
    "No space left on device": "the disk is full: free some space, or set SPARK_LOCAL_DIRS to a "
    "larger disk, and run the same command again",
    "OutOfMemoryError": "Spark ran out of memory: give it more, with CITELAKE_MEMORY=16g in local "
    "mode or --executor-memory on a cluster, and run the same command again",
}
_CAUSE = re.compile(
    r"^(?:Caused by: |: )(.+)$|^([\w.]+(?:Error|Exception|Invalid): .+)$", re.MULTILINE
)
_MAX_CAUSE_LENGTH = 300


def main(arguments: Sequence[str] | None = None) -> int:
    logging.getLogger().addFilter(is_not_from_py4j)
    try:
        words = sys.argv[1:] if arguments is None else list(arguments)
        options = build_parser(only_papers=words[:1] == ["papers"]).parse_args(words)
        return int(options.command(options))
    except BrokenPipeError:
        # A reader such as `head` has had enough; Python must not flush into the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Exception, KeyboardInterrupt) as error:
        if is_interrupt(error):
            warn("interrupted: what was committed stays, and the same command does the rest")
            return _INTERRUPTED
        message = str(error) if isinstance(error, CitelakeError) else describe_failure(error)
        if message is None:
            raise
        warn(message)
        return error.exit_code if isinstance(error, CitelakeError) else 1


def is_not_from_py4j(record: logging.LogRecord) -> bool:
    """A filter for the root logger. py4j logs each error there, Ctrl-C too, and also raises it."""
    return Path(record.pathname).parent.name != "py4j"


def describe_failure(error: BaseException) -> str | None:
    is_from_spark = type(error).__module__.startswith(("py4j", "pyspark"))
    if not is_from_spark and not isinstance(error, OSError):
        return None
    text = str(error)
    for symptom, remedy in _REMEDIES.items():
        if symptom in text:
            return remedy
    if not is_from_spark:
        return text

    from citelake.engine.session import log_file

    with log_file().open("a") as log:
        traceback.print_exception(error, file=log)
    causes = ["".join(groups) for groups in _CAUSE.findall(text)]
    cause = (causes[-1] if causes else text.strip().partition("\n")[0])[:_MAX_CAUSE_LENGTH]
    return f"the engine failed ({cause}): see {log_file()}"
