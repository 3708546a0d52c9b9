"""The commands that prepare a machine for Spark."""

from citelake.cli.arguments import Options
from citelake.cli.console import say
from citelake.cli.progress import showing_progress
from citelake.lake.jars import DELTA_SETTINGS, delta_jars
from citelake.lake.java import find_java


def setup(options: Options) -> int:
    java = find_java()
    with showing_progress():
        jars = delta_jars()
    say(f"Java is {java}, and Delta's jars are in {jars[0].parent}.")
    return 0


def flags(options: Options) -> int:
    jars = ",".join(jar.as_uri() for jar in delta_jars())
    settings = {**DELTA_SETTINGS, "spark.log.level": "ERROR"}
    say(" ".join(["--jars", jars, *(f"--conf {key}={value}" for key, value in settings.items())]))
    return 0
