"""Times Spark, Polars or DuckDB on the files that the `formats` benchmark left in a folder.

    peers.py FOLDER spark|polars|duckdb

As there, a reader computes a sum over every column, and a writer starts from a table in memory. They do not sync.
"""

import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

FORMATS = ["csv", "jsonl", "parquet", "txt"]
REPEATS = 2
WEIGHT = (
    "sum(id + length(city) + coalesce(length(note), 0) + cast(floor(price) as bigint) + quantity + cast(paid as int))"
)

Reader = Callable[[str, str], object]
Writer = Callable[[str, str], object]


def weight(kind: str) -> str:
    return "sum(length(value))" if kind == "txt" else WEIGHT


def duckdb_peer(folder: Path) -> tuple[Reader, Writer]:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    bare = "header false, quote '', escape '', delim '\x01'"

    def source(kind: str, path: str) -> str:
        lines = f"read_csv('{path}', header = false, quote = '', delim = '\x01', columns = {{value: varchar}})"
        return lines if kind == "txt" else f"'{path}'"

    def read(kind: str, path: str) -> object:
        return db.sql(f"select {weight(kind)} from {source(kind, path)}").fetchall()[0][0]

    def write(kind: str, path: str) -> object:
        options = {"txt": f"format csv, {bare}", "jsonl": "format json"}.get(kind, f"format {kind}")
        return db.execute(f"copy {'lines' if kind == 'txt' else 'sales'} to '{path}' ({options})")

    db.execute(f"create table sales as from '{folder}/sales.parquet'")
    db.execute(f"create table lines as from {source('txt', f'{folder}/sales.txt')}")
    return read, write


def polars_peer(folder: Path) -> tuple[Reader, Writer]:
    import polars as pl

    def scan(kind: str, path: str) -> pl.LazyFrame:
        if kind == "txt":
            return pl.scan_csv(path, has_header=False, separator="\x01", quote_char=None, new_columns=["value"])
        return (
            pl.scan_csv(path) if kind == "csv" else pl.scan_ndjson(path) if kind == "jsonl" else pl.scan_parquet(path)
        )

    def read(kind: str, path: str) -> object:
        return scan(kind, path).select(pl.sql_expr(weight(kind))).collect(engine="streaming").item()

    sales = scan("parquet", f"{folder}/sales.parquet").collect()
    lines = scan("txt", f"{folder}/sales.txt").collect()
    writers: dict[str, Callable[[str], object]] = {
        "csv": sales.write_csv,
        "jsonl": sales.write_ndjson,
        "parquet": partial(sales.write_parquet, compression="snappy"),
        "txt": partial(lines.write_csv, include_header=False, quote_style="never"),
    }
    return read, lambda kind, path: writers[kind](path)


def spark_peer(folder: Path) -> tuple[Reader, Writer]:
    from pyspark.sql import DataFrame, SparkSession

    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", False)
    spark = builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.memory", "6g").getOrCreate()
    names = {"txt": "text", "jsonl": "json"}
    columns = "id long, city string, price double, quantity long, paid boolean, note string"

    def scan(kind: str, path: str) -> DataFrame:
        reader = spark.read.format(names.get(kind, kind)).options(header=True, escape='"')
        return (reader.schema(columns) if kind in ["csv", "jsonl"] else reader).load(path)

    def read(kind: str, path: str) -> object:
        return scan(kind, path).selectExpr(weight(kind)).collect()[0][0]

    def write(kind: str, path: str) -> None:
        # The first repeat fills the cache, which the timed read of the same file must not see.
        table = scan("txt", f"{folder}/sales.txt") if kind == "txt" else sales
        table.cache().write.format(names.get(kind, kind)).options(header=True, escape='"').save(path)

    sales = scan("parquet", f"{folder}/saved-parquet").selectExpr(
        "cast(id as long)", "city", "price", "quantity", "paid", "note"
    )
    return read, write


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def main(folder: Path, peer: str) -> None:
    read, write = {"spark": spark_peer, "polars": polars_peer, "duckdb": duckdb_peer}[peer](folder)
    output = folder / "saved-by-peer"
    for kind in FORMATS:
        for action, work, path in [("read", read, folder / f"sales.{kind}"), ("write", write, output)]:
            seconds = []
            for _ in range(REPEATS):
                start = time.perf_counter()
                result = work(kind, str(path))
                seconds.append(time.perf_counter() - start)
                remove(output)
            total = f"   sum {result}" if action == "read" else ""
            print(f"{kind:8} {action:6} {peer} {min(seconds):.3f} s{total}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
