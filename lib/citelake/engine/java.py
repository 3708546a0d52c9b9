"""Finds the Java that Spark will use, and says what to install if it will not do."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from citelake.errors import CitelakeError

MIN_JAVA_VERSION = 17
_REMEDY = (
    f"install Java {MIN_JAVA_VERSION} or 21 (apt install openjdk-17-jre-headless, "
    "or brew install openjdk@17) and put it on PATH or in JAVA_HOME"
)


@cache
def find_java() -> str:
    """Returns Java's path. Like Spark's launcher, it looks in JAVA_HOME before PATH."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home) / "bin") if home else None)
    if java is None:
        where = f"in JAVA_HOME ({home})" if home else "on PATH"
        raise CitelakeError(f"no Java found {where}: {_REMEDY}")

    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    # Java 8 calls itself 1.8.
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    if version is None:
        raise CitelakeError(f"{java} does not run: {_REMEDY}")
    if int(version[1]) < MIN_JAVA_VERSION:
        raise CitelakeError(f"{java} is Java {version[1]}, too old for Spark: {_REMEDY}")
    return java


def java_problem() -> str | None:
    """Says why Spark cannot run here, if it cannot."""
    try:
        find_java()
    except CitelakeError as error:
        return str(error)
    return None
