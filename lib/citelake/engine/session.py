"""Opens a SparkSession, the user's own or a local one, and gives it the settings of jobs."""

import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import psutil
from py4j.java_gateway import JavaGateway
from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from citelake.engine import embedded, machine
from citelake.engine.backend import is_embedded, task_slots
from citelake.engine.java import (
    DELTA_SETTINGS,
    SUBMIT_SETTINGS,
    cache_folder,
    delta_coordinates,
    find_java,
    local_jars,
)
from citelake.errors import CitelakeError, UsageError
from citelake.progress import following_steps, step
from citelake.storage import s3
from citelake.storage.location import Location

_LOGS_KEPT = 20
_LOCAL_MASTER = re.compile(r"local(\[.*\])?")
# In local mode, no other process has any business with Spark's ports.
_CLOSED_TO_OTHERS = {
    "spark.authenticate": "true",
    "spark.ui.enabled": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
}
_JAVA_OPTIONS = (
    # Batch jobs want throughput, not short pauses.
    "-XX:+UseParallelGC",
    # With Java's defaults, compiling takes more of the first minute's CPU time than the tasks do.
    *("-XX:MaxInlineLevel=5", "-XX:FreqInlineSize=120", "-XX:InlineSmallCode=1000"),
    *("-XX:Tier4InvocationThreshold=30000", "-XX:Tier4MinInvocationThreshold=4000"),
    "-XX:Tier4CompileThreshold=60000",
)

# Without it, the size of a null list is -1. No table's rows depend on any other setting.
_ANSI = "spark.sql.ansi.enabled"
JOB_SETTINGS = {
    _ANSI: "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.adaptive.enabled": "true",
    # A hash join saves sorting both sides, where each partition of one is this small.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",
    # Spark broadcasts what is small on disk, and a sorted table can unpack to gigabytes.
    "spark.sql.sources.fileCompressionFactor": "4",
    # Loading ICU's tables takes each JVM seconds, and Spark 3.5 does without them too.
    "spark.sql.icu.caseMappings.enabled": "false",
    # These tables have short logs, for which Delta's 50 partitions only cost seconds a commit.
    "spark.databricks.delta.snapshotPartitions": "1",
}

_DESCRIPTION = "spark.job.description"
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
# Compressed input grows several times over in a shuffle; Spark merges partitions that stay small.
_INPUT_BYTES_PER_PARTITION = 16 * 2**20
# A shuffle's blocks grow with the square of this, whereas a large partition only spills.
_MAX_PARTITIONS = 8000
# A serverless session lets few settings be changed, or even read.
_REFUSALS = (PySparkException, Py4JJavaError)


def get_session(*places: Location) -> SparkSession:
    """Returns the active session, or starts one that can reach these places."""
    if existing := SparkSession.getActiveSession():
        return existing
    if "SPARK_REMOTE" in os.environ:
        return SparkSession.builder.getOrCreate()
    if machine.is_submitted():
        return _submitted_session()
    return local_session(with_s3=any(place.scheme == "s3" for place in places))


def _submitted_session() -> SparkSession:
    """Opens spark-submit's session, with Delta's settings added where none are given."""
    SparkContext._ensure_initialized()
    conf = SparkConf()
    is_local = _LOCAL_MASTER.fullmatch(conf.get("spark.master") or "local")
    own = _CLOSED_TO_OTHERS if is_local else s3.executor_settings()
    for key, value in (SUBMIT_SETTINGS | own).items():
        conf.setIfMissing(key, value)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    _hide_shuffle_files(spark.sparkContext)
    return spark


def local_session(*, with_s3: bool = False) -> SparkSession:
    """Returns the active session, or starts one that is sized to this machine."""
    if existing := SparkSession.getActiveSession():
        return existing
    find_java()
    settings = _local_settings(local_jars(with_s3=with_s3))
    step("Starting Spark")
    os.environ.pop(embedded.CONNECT_MODE, None)  # inherited from a notebook, perhaps
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))

    gateway = _launch_jvm(conf)
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    context = SparkContext(conf=conf, gateway=gateway)
    _cancel_jobs_on_ctrl_c(context)
    _hide_shuffle_files(context)
    return SparkSession.builder.getOrCreate()


def _hide_shuffle_files(context: SparkContext) -> None:
    """Spark leaves its folders in the temporary one open to every user of the machine."""
    for folder in context._jsc.sc().env().blockManager().diskBlockManager().localDirs():
        Path(folder.getPath()).chmod(0o700)


def _cancel_jobs_on_ctrl_c(context: SparkContext) -> None:
    """PySpark 3.5's own handler loses the interrupt if it comes during a call to the JVM."""

    def interrupt(*_: object) -> None:
        try:
            context.cancelAllJobs()
        finally:
            raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)


def _launch_jvm(conf: SparkConf) -> JavaGateway:
    others = psutil.Process().children()
    # Spark logs to the JVM's standard error, so that is where the file goes.
    with log_file().open("ab") as log:
        try:
            return launch_gateway(conf, popen_kwargs={"stdout": log, "stderr": log})
        except PySparkException as error:
            raise CitelakeError(f"Spark did not start: see {log_file()}") from error
        except KeyboardInterrupt:
            # The JVM ignores Ctrl-C, and one that is still starting would stay for ever.
            for jvm in set(psutil.Process().children()).difference(others):
                jvm.kill()
            raise


def _local_settings(jars: list[Path]) -> dict[str, str]:
    memory, cores = machine.memory_bytes(), machine.core_count()
    slots = machine.task_slots(memory, cores)
    return {
        **DELTA_SETTINGS,
        **_CLOSED_TO_OTHERS,
        "spark.master": f"local[{slots}]",
        "spark.app.name": "citelake",
        "spark.driver.memory": os.environ.get("CITELAKE_MEMORY")
        or machine.heap_size(memory, slots),
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": " ".join(_JAVA_OPTIONS),
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.warehouse.dir": (cache_folder() / "warehouse").as_uri(),
        "spark.ui.showConsoleProgress": "false",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
    }


@cache
def log_file() -> Path:
    """Where this process's local Spark writes its log."""
    folder = cache_folder() / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    for old in sorted(folder.glob("spark-*.log"))[:-_LOGS_KEPT]:
        old.unlink(missing_ok=True)
    return folder / f"spark-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"


def require_delta(spark: SparkSession) -> None:
    if not is_embedded(spark) and not _has_delta(spark):
        settings = " ".join(f"--conf {key}={value}" for key, value in DELTA_SETTINGS.items())
        package = delta_coordinates(spark.version)[0]
        raise UsageError(
            f"this Spark session has no Delta Lake: start it with --packages {package} {settings}"
        )


def _has_delta(spark: SparkSession) -> bool:
    # Managed platforms build Delta in under other names, so try it, rather than read settings.
    try:
        spark.sql("DESCRIBE HISTORY citelake_probe.no_such_table")
    except (PySparkException, Py4JJavaError) as error:
        return "NOT_FOUND" in str(error) and "Cannot find catalog plugin" not in str(error)
    return True


def setting_of(spark: SparkSession, key: str) -> str | None:
    """Returns the value that was set, or None if there is none or the session keeps it secret."""
    try:
        return spark.conf.get(key, None)
    except _REFUSALS:
        return None


@contextmanager
def applied(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Changes those of the settings that the session allows, for a while."""
    with ExitStack() as restore:
        for key, value in settings.items():
            old_value = setting_of(spark, key)
            try:
                spark.conf.set(key, value)
            except _REFUSALS:
                if key == _ANSI:
                    _require_ansi_mode(spark)
                continue
            if old_value is None:
                restore.callback(spark.conf.unset, key)
            else:
                restore.callback(spark.conf.set, key, old_value)
        yield


def _require_ansi_mode(spark: SparkSession) -> None:
    if spark.sql("SELECT size(CAST(NULL AS array<int>))").collect()[0][0] is not None:
        raise UsageError(
            f"this Spark session refuses {_ANSI}=true, on which the results depend: start it "
            "with that setting"
        )


@contextmanager
def job_settings(spark: SparkSession, input_bytes: int) -> Iterator[None]:
    """Applies the jobs' settings, and sizes shuffles to the input unless the user has done so."""
    settings, slots = JOB_SETTINGS | s3.hadoop_settings(), task_slots(spark)
    # By default Spark starts a task for each file that it is given by name.
    settings["spark.sql.sources.parallelPartitionDiscovery.parallelism"] = str(slots)
    if setting_of(spark, _SHUFFLE_PARTITIONS) is None:
        settings[_SHUFFLE_PARTITIONS] = str(shuffle_partitions(input_bytes, slots))
    with applied(spark, settings), naming_jobs(spark, "Preparing"):
        yield


def shuffle_partitions(input_bytes: int, slots: int) -> int:
    return max(slots, min(input_bytes // _INPUT_BYTES_PER_PARTITION, _MAX_PARTITIONS))


@contextmanager
def naming_jobs(spark: SparkSession, first_step: str) -> Iterator[None]:
    """Names this thread's jobs in Spark's UI after our steps, for a while."""
    if not hasattr(spark, "_jsc"):  # Spark Connect has no descriptions
        yield
        return
    context = spark.sparkContext
    own = context.getLocalProperty(_DESCRIPTION)

    def describe(text: str) -> None:
        context.setJobDescription(f"citelake: {text}")

    try:
        describe(first_step)
        with following_steps(describe):
            yield
    finally:
        context.setLocalProperty(_DESCRIPTION, own)  # type: ignore[arg-type]  # None unsets it
