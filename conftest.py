"""Fixtures that tests in several directories share."""

import os
import sys

import pytest


@pytest.fixture(scope="session")
def cpython():
    """Path of the interpreter whose `urllib.robotparser` the manual describes."""
    interpreter = os.environ.get("MAYCRAWL_CPYTHON")
    if not interpreter:
        pytest.skip("set MAYCRAWL_CPYTHON to the output of tests/adapters/install_cpython")
    return interpreter


@pytest.fixture(scope="session")
def spark():
    """A real local cluster: a master and two worker processes."""
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=pyspark.__path__[0],
        SPARK_SCALA_VERSION="2.13",
    )
    settings = {
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.adaptive.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "777",
    }
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    )
    yield session
    session.stop()
