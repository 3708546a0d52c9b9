"""The commands that prepare a machine for Spark."""

import os

from citelake.cli.arguments import Options
from citelake.cli.console import say
from citelake.cli.progress import showing_progress
from citelake.engine.jars import SUBMIT_SETTINGS, local_jars
from citelake.engine.java import find_java


def setup(options: Options) -> int:
    java = find_java()
    with showing_progress():
        jars = local_jars(with_s3=options.s3)
    say(f"Java is {java}, and Delta's jars are in {os.path.commonpath(jars)}.")
    return 0


def flags(options: Options) -> int:
    jars = ",".join(jar.as_uri() for jar in local_jars(with_s3=options.s3))
    say(
        " ".join(
            ["--jars", jars, *(f"--conf {key}={value}" for key, value in SUBMIT_SETTINGS.items())]
        )
    )
    return 0
