import pyarrow as pa

from citelake.graph.index import index_works
from citelake.graph.tables import WORKS
from citelake.schema.arrow import conform
from citelake.schema.columns import STRINGS

_LISTED = pa.schema(one for one in WORKS.arrow_schema if one.name != "work_number")


def index_of(works, scratch):
    """Indexes works, as dicts or a table, that lack some columns."""
    table = works if isinstance(works, pa.Table) else pa.Table.from_pylist(works, _LISTED)
    listed = conform(table, _LISTED.append(pa.field("isbns", STRINGS)))
    return index_works(scratch.materialize_tables([listed]), scratch)
