import pytest
from pyspark.sql import functions as F

from citelake.engine.tasks import one_plan_per_partition


@pytest.mark.parametrize("count", [2, 16, 64])
def test_each_task_gets_one_plan(spark, count):
    plans = one_plan_per_partition(spark, list(range(count)))
    dealt = plans.select(F.spark_partition_id(), "plan").collect()
    assert [(task, bytes(plan)) for task, plan in dealt] == [(n, bytes([n])) for n in range(count)]
