"""Spark MLlib and dask-ml on a folder of Parquet, for `benchmarks.sources`. It imports nothing of
ours, so that it can run in an environment of its own.

Each gets all cores and the memory to keep the data, and is timed from reading the files to its
fitted centroids, without its start. Both stop after 20 iterations, which is Spark's default.
"""

import json
import os
import sys
import time
from typing import Any

ITERATIONS = 20


def spark(folder: str, k: int) -> tuple[float, Any]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    settings = {"spark.driver.memory": "10g", "spark.ui.enabled": "false"}
    settings |= {"spark.driver.host": "127.0.0.1", "spark.ui.showConsoleProgress": "false"}
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as session:
        started = time.perf_counter()
        frame = session.read.parquet(folder)
        rows = VectorAssembler(inputCols=frame.columns, outputCol="features").transform(frame)
        model = KMeans(k=k, seed=0, maxIter=ITERATIONS).fit(rows.select("features"))
        return time.perf_counter() - started, model.clusterCenters()


def dask_ml(folder: str, k: int) -> tuple[float, Any]:
    import dask.dataframe as dd
    from dask_ml.cluster import KMeans

    started = time.perf_counter()
    rows = dd.read_parquet(f"{folder}/*.parquet").to_dask_array(lengths=True)
    rows = rows.rechunk((250_000, -1)).persist()
    model = KMeans(n_clusters=k, random_state=0, max_iter=ITERATIONS).fit(rows)
    return time.perf_counter() - started, model.cluster_centers_


if __name__ == "__main__":
    name, folder, k = sys.argv[1:]
    seconds, centroids = {"spark": spark, "dask-ml": dask_ml}[name](folder, int(k))
    print(json.dumps({"seconds": seconds, "centroids": [list(map(float, c)) for c in centroids]}))
