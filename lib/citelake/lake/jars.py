"""Delta's jars: fetched from Maven once, then taken from a cache."""

import os
import subprocess
import tempfile
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import quoteattr

from citelake.errors import CitelakeError
from citelake.lake.java import find_java
from citelake.progress import step

DELTA_SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
_DELTA_FOR_SPARK = {"3.5": "3.3.3", "4.0": "4.4.1", "4.1": "4.4.1", "4.2": "4.4.1"}
_KERNEL = ["delta-kernel-api", "delta-kernel-defaults", "delta-kernel-unitycatalog"]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "citelake"


def delta_coordinates(spark_version: str) -> list[str]:
    """Delta's own artifacts, the main one first. Spark already has all that they depend on."""
    minor = ".".join(spark_version.split(".")[:2])
    if minor not in _DELTA_FOR_SPARK:
        known = ", ".join(_DELTA_FOR_SPARK)
        raise CitelakeError(f"no Delta is known for Spark {spark_version}: use Spark {known}")
    if minor == "3.5":
        artifacts = ["delta-spark_2.12", "delta-storage"]
    else:
        artifacts = [f"delta-spark_{minor}_2.13", "delta-storage", *_KERNEL]
    return [f"io.delta:{artifact}:{_DELTA_FOR_SPARK[minor]}" for artifact in artifacts]


def delta_jars() -> list[Path]:
    """The jars for the installed PySpark."""
    if own_folder := os.environ.get("CITELAKE_JARS"):
        jars = sorted(Path(own_folder).resolve().glob("*.jar"))
        if not jars:
            raise CitelakeError(f"no jars in CITELAKE_JARS ({own_folder}): put Delta's there")
        return jars
    return [cached_jar(coordinate) for coordinate in delta_coordinates(version("pyspark"))]


def cached_jar(coordinate: str) -> Path:
    _, artifact, release = coordinate.split(":")
    jar = cache_folder() / "jars" / f"{artifact}-{release}.jar"
    if not jar.exists():
        step(f"Fetching {artifact} from Maven, once")
        jar.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jar.parent) as workspace:
            _fetch(coordinate, Path(workspace)).replace(jar)
    return jar


def _fetch(coordinate: str, workspace: Path) -> Path:
    """Ivy comes with Spark, knows where Maven Central is, and verifies checksums."""
    mirror = os.environ.get("CITELAKE_MAVEN_REPOSITORY")
    root = f"root={quoteattr(mirror)}" if mirror else ""
    (workspace / "settings.xml").write_text(
        '<ivysettings><settings defaultResolver="maven"/><resolvers>'
        f'<ibiblio name="maven" m2compatible="true" usepoms="false" {root}/>'
        "</resolvers></ivysettings>"
    )
    command = [find_java(), "-jar", str(_ivy_jar()), "-settings", "settings.xml", "-cache", "ivy"]
    command += ["-dependency", *coordinate.split(":")]
    subprocess.run(command, cwd=workspace, capture_output=True, check=False)

    fetched = next(workspace.rglob("*.jar"), None)
    if fetched is None:
        raise CitelakeError(
            f"could not fetch {coordinate} from Maven: check the network, name a mirror in "
            "CITELAKE_MAVEN_REPOSITORY, or name a folder of Delta's jars in CITELAKE_JARS"
        )
    return fetched


def _ivy_jar() -> Path:
    pyspark = find_spec("pyspark")
    assert pyspark is not None
    home = os.environ.get("SPARK_HOME") or Path(str(pyspark.origin)).parent
    return next((Path(home) / "jars").glob("ivy-*.jar"))
