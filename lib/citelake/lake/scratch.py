"""A folder for what a job computes once and reads several times."""

import re
import uuid

from pyspark.sql import DataFrame, SparkSession

from citelake.lake.location import Location


class Scratch:
    """Files, unlike Spark's caches, outlive a lost executor and let readers skip columns."""

    def __init__(self, spark: SparkSession, folder: Location | str) -> None:
        self.spark = spark
        self.folder = folder if isinstance(folder, Location) else Location.parse(folder)

    def new_folder(self) -> Location:
        return self.folder / uuid.uuid4().hex

    def keep(self, frame: DataFrame) -> DataFrame:
        uri = self.new_folder().spark_uri
        frame.write.parquet(uri, compression="snappy")
        # Spark takes the path that it reads for a glob pattern.
        return self.spark.read.schema(frame.schema).parquet(re.sub(r"[][{}*?\\]", r"\\\g<0>", uri))

    def clear(self) -> None:
        self.folder.remove_folder()
