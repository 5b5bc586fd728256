"""The relational part of the suite on DuckDB and Polars.

Usage: suite.py duckdb|polars WORKLOAD SCALE SEED WORDS REPEATS

Generated tables are loaded before the clock starts, so these engines do less work than the others.
"""

import json
import sys
import time
from collections.abc import Callable

import duckdb
import numpy as np
import polars as pl

U64 = np.uint64
Query = Callable[[], int]


def draw(seed: int, stream: int, rows: int) -> np.ndarray:
    z = np.arange(1, rows + 1, dtype=U64) * U64(0x9E3779B97F4A7C15)
    z += U64((seed + stream * 0x632BE59BD9B4E019) % 2**64)
    z = (z ^ (z >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U64(27))) * U64(0x94D049BB133111EB)
    drawn: np.ndarray = (z ^ (z >> U64(31))) >> U64(1)
    return drawn


def tables(workload: str, scale: float, seed: int) -> dict[str, pl.DataFrame]:
    if workload == "wordcount":
        return {}
    rows = int(scale * {"reduce_few": 2e8, "reduce_many": 4e7, "join": 2e7}[workload])
    keys = {"reduce_few": 1000, "reduce_many": rows // 4, "join": rows // 10}[workload]
    facts = pl.DataFrame({"k": draw(seed, 0, rows) % U64(keys), "a": np.arange(rows, dtype=U64) & U64(1023)})
    dimensions = pl.DataFrame({"k": np.arange(keys, dtype=U64), "b": draw(seed, 1, keys) & U64(1023)})
    return {"facts": facts, "dimensions": dimensions}


def on_duckdb(workload: str, frames: dict[str, pl.DataFrame], words: str) -> Query:
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    for name, frame in frames.items():
        db.register("frame", frame.cast(pl.Int64).to_arrow())
        db.execute(f"CREATE TABLE {name} AS FROM frame")
    if workload == "wordcount":
        sql = """SELECT sum(c::HUGEINT * c * strlen(w)) FROM (SELECT w, count(*) c FROM (
            SELECT unnest(string_split(line, ' ')) w FROM read_csv(?, header = false, delim = '|',
            quote = '', auto_detect = false, columns = {'line': 'VARCHAR'})) GROUP BY w)"""
        return lambda: db.execute(sql, [words]).fetchall()[0][0]
    sql = (
        "SELECT sum(a * b) FROM facts JOIN dimensions USING (k)"
        if workload == "join"
        else "SELECT sum((k + 1) * s * s) FROM (SELECT k, sum(a) s FROM facts GROUP BY k)"
    )
    return lambda: db.execute(sql).fetchall()[0][0]


def on_polars(workload: str, frames: dict[str, pl.DataFrame], words: str) -> Query:
    c = pl.col
    if workload == "wordcount":
        lines = pl.scan_csv(words, has_header=False, separator="|", quote_char=None, schema={"w": pl.String})
        counts = lines.select(c("w").str.split(" ").explode()).group_by("w").len()
        plan = counts.select(c("len").cast(pl.UInt64).pow(2) * c("w").str.len_bytes())
    elif workload == "join":
        plan = frames["facts"].lazy().join(frames["dimensions"].lazy(), on="k").select(c("a") * c("b"))
    else:
        plan = frames["facts"].lazy().group_by("k").agg(c("a").sum()).select((c("k") + 1) * c("a") * c("a"))
    return lambda: plan.sum().collect(engine="streaming").item()


def main() -> None:
    engine, workload, scale, seed, words, repeats = sys.argv[1:]
    if workload not in ("wordcount", "reduce_few", "reduce_many", "join"):
        return
    prepare = on_duckdb if engine == "duckdb" else on_polars
    query = prepare(workload, tables(workload, float(scale), int(seed)), words)
    for _ in range(int(repeats)):
        start = time.perf_counter()
        checksum = (int(query()) + 2**63) % 2**64 - 2**63
        print(json.dumps({"seconds": time.perf_counter() - start, "checksum": checksum}), flush=True)


if __name__ == "__main__":
    main()
