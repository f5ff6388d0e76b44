"""Decides a Spark table of URLs against a table of robots.txt bodies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType, StringType, StructField, StructType

from .. import arrow
from .._native import Error

if TYPE_CHECKING:
    from .._native import _Engine

_ORIGIN, _BODY, _SLICE = "_maycrawl_origin", "_maycrawl_body", "_maycrawl_slice"
_ANSWERS = [
    StructField("verdict", StringType()),
    StructField("source", StringType()),
    StructField("line", IntegerType()),
]


def decide(
    urls: DataFrame,
    bodies: DataFrame,
    agent: str,
    *,
    url_column: str = "url",
    origin_column: str = "origin",
    body_column: str = "body",
    engine: _Engine = "google",
    exact: bool = False,
    slices: int = 1,
) -> DataFrame:
    """Returns the rows of `urls`, in no particular order, with `verdict`, `source` and `line`.

    `bodies` has one row for each origin, named by any of its URLs. As in a left join, a URL whose
    origin has no body gets nulls. Both tables are shuffled by origin and each body is sorted ahead
    of its URLs, so it travels once, and no origin has to fit in memory. `slices` spreads each
    origin over that many tasks, for tables where a few sites have most of the URLs.
    """
    arrow.decide(
        "", agent, "/", engine=engine, exact=exact
    )  # Bad arguments fail here, not in a task.
    if taken := {field.name for field in _ANSWERS} & {name.lower() for name in urls.columns}:
        raise Error(f"`urls` already has the columns {sorted(taken)}; rename them")
    if slices < 1:
        raise Error("`slices` must be 1 or more")

    bodies = bodies.select(
        bodies[origin_column].alias(_ORIGIN + "_text"),
        bodies[body_column].cast("binary").alias(_BODY),
    )
    bodies = _with_origin(bodies.dropna(), _ORIGIN + "_text").select(_ORIGIN, _BODY).dropna()
    bodies = bodies.withColumn(_SLICE, F.explode(F.sequence(F.lit(0), F.lit(slices - 1))))
    keyed = _with_origin(urls, url_column)
    keyed = keyed.withColumn(_SLICE, F.pmod(F.hash(keyed[url_column]), F.lit(slices)))
    merged = keyed.unionByName(bodies, allowMissingColumns=True).repartition(_ORIGIN, _SLICE)
    merged = merged.sortWithinPartitions(_ORIGIN, _SLICE, F.col(_BODY).isNull())
    kept = urls.columns

    def answer(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows, row_bodies in _pair_with_bodies(batches):
            # A row with no origin belongs to no file, even when it is a path.
            links = rows[url_column].cast("string")
            links = pc.if_else(
                pc.or_(rows[_ORIGIN].is_valid(), links.is_null()), links, None if exact else ""
            )
            found = pa.table(arrow.decide(row_bodies, agent, links, engine=engine, exact=exact))
            answers = [
                found[name].cast(kind).combine_chunks()
                for name, kind in zip(
                    found.column_names, ["string", "string", "int32"], strict=True
                )
            ]
            yield pa.record_batch(
                [rows[name] for name in kept] + answers, kept + found.column_names
            )

    return merged.mapInArrow(
        answer,
        StructType(
            [*(StructField(field.name, field.dataType) for field in urls.schema), *_ANSWERS]
        ),
    )


def _with_origin(table: DataFrame, url_column: str) -> DataFrame:
    def add(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            origins = (
                pa.chunked_array(arrow.origins(batch[url_column])).cast("string").combine_chunks()
            )
            yield pa.record_batch([*batch.columns, origins], [*batch.schema.names, _ORIGIN])

    return table.mapInArrow(add, StructType([*table.schema, StructField(_ORIGIN, StringType())]))


def _pair_with_bodies(
    batches: Iterable[pa.RecordBatch],
) -> Iterator[tuple[pa.RecordBatch, pa.DictionaryArray]]:
    """Each batch's URL rows, with the body that came last before each if it has the same origin."""
    # A URL without an origin sorts first. It gets an empty file, under which it is `invalid_url`.
    origins, bodies = pa.array([""]), pa.array([b""])
    for batch in batches:
        is_body, row_origins = batch[_BODY].is_valid(), batch[_ORIGIN].cast("string").fill_null("")
        origins = pa.concat_arrays([origins[-1:], row_origins.filter(is_body)])
        bodies = pa.concat_arrays([bodies[-1:], batch[_BODY].filter(is_body).cast("binary")])
        clashes = origins[1:].filter(
            pc.and_(pc.equal(origins[1:], origins[:-1]), pc.not_equal(bodies[1:], bodies[:-1]))
        )
        if len(clashes):
            raise Error(f"`bodies` has different files for {clashes[0]}; keep one for each origin")
        latest = pc.cumulative_sum(is_body.cast("int32"))
        own = pc.if_else(pc.equal(origins.take(latest), row_origins), latest, None)
        is_url = pc.invert(is_body)
        yield batch.filter(is_url), pa.DictionaryArray.from_arrays(own.filter(is_url), bodies)
