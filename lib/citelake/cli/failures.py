"""One line for a failure of the machine or of Spark. Our own bugs keep their tracebacks."""

import re
import traceback

_REMEDIES = {
    "No space left on device": "the disk is full: free some space, or set SPARK_LOCAL_DIRS to a "
    "larger disk, and run the same command again",
    "OutOfMemoryError": "Spark ran out of memory: give it more, with CITELAKE_MEMORY=16g in local "
    "mode or --executor-memory on a cluster, and run the same command again",
}
_CAUSE = re.compile(
    r"^(?:Caused by: |: )(.+)$|^([\w.]+(?:Error|Exception|Invalid): .+)$", re.MULTILINE
)
_LONGEST_CAUSE = 300


def describe_failure(error: Exception) -> str | None:
    is_from_spark = type(error).__module__.startswith(("py4j", "pyspark"))
    if not is_from_spark and not isinstance(error, OSError):
        return None
    text = str(error)
    for symptom, remedy in _REMEDIES.items():
        if symptom in text:
            return remedy
    if not is_from_spark:
        return text

    causes = ["".join(groups) for groups in _CAUSE.findall(text)]
    cause = (causes[-1] if causes else text.strip().partition("\n")[0])[:_LONGEST_CAUSE]
    return f"Spark failed ({cause}): {_keep_traceback(error)}"


def _keep_traceback(error: Exception) -> str:
    from citelake.lake.session import log_file

    with log_file().open("a") as log:
        traceback.print_exception(error, file=log)
    return f"see {log_file()}"
