"""Format rows as lines of CSV, with Spark's built-in functions."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType, StructField, StructType

from citelake.export.writing import Content
from citelake.lists.cells import FORMULA_START, HARMLESS


def csv_content(
    rows: DataFrame, order: Sequence[str] = (), *, trusted: tuple[str, ...] = ()
) -> Content:
    """Format rows as CSV by RFC 4180. Lists and structs become JSON, and null an empty cell."""
    cells = [_cell(field, is_trusted=field.name in trusted) for field in rows.schema]
    lines = rows.select(*order, F.concat_ws(",", *cells).alias("line"))
    return Content(lines, order, header=",".join(rows.columns) + "\r\n", line_end="\r\n")


def _cell(field: StructField, *, is_trusted: bool) -> Column:
    value = F.col(field.name)
    is_nested = isinstance(field.dataType, ArrayType | StructType)
    text = F.to_json(value) if is_nested else value.cast("string")
    if isinstance(field.dataType, StringType) and not is_trusted:
        # (?U) makes \s Unicode in Java. In Rust it already is, and the flag does no harm.
        is_formula = text.rlike(f"(?U)^{FORMULA_START}") & ~text.rlike(rf"(?U)^{HARMLESS}\z")
        text = F.when(is_formula, F.concat(F.lit("'"), text)).otherwise(text)
    quoted = F.concat(F.lit('"'), F.replace(text, F.lit('"'), F.lit('""')), F.lit('"'))
    # A spreadsheet that splits at semicolons or tabs would find a formula after one.
    return F.coalesce(F.when(text.rlike('[",;\t\r\n]'), quoted).otherwise(text), F.lit(""))
