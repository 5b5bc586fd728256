"""The other side of the interchange tests: other tools write the table of data/orders.json, or check Firesteel's.

peers.py write FOLDER    pyarrow and DuckDB write it as Parquet and CSV
peers.py check FOLDER    they read what Firesteel saved there
peers.py spark FOLDER    Spark writes it, which is how data/spark was made
"""

import json
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "name": pa.string(),
        "score": pa.float64(),
        "paid": pa.bool_(),
        "day": pa.date32(),
        "at": pa.timestamp("us", "UTC"),
        "local": pa.timestamp("us"),
        "price": pa.decimal128(20, 2),
        "tags": pa.list_(pa.string()),
        "lines": pa.list_(pa.struct({"sku": pa.string(), "sizes": pa.list_(pa.int32())})),
        "address": pa.struct({"city": pa.string(), "zip": pa.int32()}),
        "counts": pa.map_(pa.string(), pa.int32()),
    }
)
FLAT = ["id", "name", "score", "paid", "day", "price"]


def orders():
    rows = json.loads((Path(__file__).parent / "data/orders.json").read_text())
    parsers = {
        "day": date.fromisoformat,
        "at": datetime.fromisoformat,
        "local": datetime.fromisoformat,
        "price": Decimal,
    }
    for row in rows:
        row.update({name: parse(row[name]) for name, parse in parsers.items() if row[name] is not None})
    return pa.Table.from_pylist(rows, SCHEMA)


def database():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set TimeZone = 'UTC'")
    return connection


def write(folder):
    table, db = orders(), database()
    db.register("orders", table)
    for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]:
        pq.write_table(table, folder / f"pyarrow-{codec}.parquet", compression=codec, row_group_size=2)
        db.execute(
            f"copy orders to '{folder}/duckdb-{codec}.parquet' (compression {codec.replace('none', 'uncompressed')})"
        )
    pq.write_table(table, folder / "pyarrow-v2.parquet", data_page_version="2.0", use_dictionary=False)
    pq.write_to_dataset(table, folder / "pyarrow-partitioned.parquet", partition_cols=["paid", "day"])
    db.execute(f"copy orders to '{folder}/duckdb-partitioned.parquet' (format parquet, partition_by (paid, day))")
    pyarrow.csv.write_csv(table.select(FLAT), folder / "pyarrow.csv")
    for name in ["duckdb.csv", "duckdb.csv.gz", "duckdb.csv.zst"]:
        db.execute(f"copy (select {', '.join(FLAT)} from orders) to '{folder}/{name}' (format csv)")


def check(folder):
    expected, db = orders(), database()

    def same(table, columns=SCHEMA.names):
        assert table.sort_by("id").select(columns).to_pylist() == expected.select(columns).to_pylist(), table

    for codec in ["default", "None", "Gzip", "Zstd"]:
        same(pq.read_table(folder / f"parquet-{codec}"))
        same(pa.table(db.sql(f"from '{folder}/parquet-{codec}/*.parquet'")))
    same(pyarrow.dataset.dataset(folder / "partitioned", partitioning="hive").to_table())
    by_folder = db.sql(f"from read_parquet('{folder}/partitioned/*/*.parquet', hive_partitioning = true)")
    same(pa.table(by_folder))
    assert set(by_folder.select("label").fetchall()) == {("a/b = ü%",), (None,)}

    conversion = pyarrow.csv.ConvertOptions(
        column_types=SCHEMA, strings_can_be_null=True, quoted_strings_can_be_null=False
    )
    for codec in ["None", "Gzip", "Zstd", "Bzip2"]:
        [file] = (folder / f"csv-{codec}").glob("part-*")
        same(pyarrow.csv.read_csv(file, convert_options=conversion), FLAT)
        if codec != "Bzip2":
            query = f"from read_csv('{file}', allow_quoted_nulls = false, types = {{price: 'decimal(20, 2)'}})"
            same(pa.table(db.sql(query)), FLAT)


def spark(folder):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
    session = builder.config("spark.driver.host", "127.0.0.1").config("spark.sql.session.timeZone", "UTC").getOrCreate()
    pq.write_table(orders(), folder / "source.parquet")
    table = session.read.parquet(str(folder / "source.parquet"))
    for codec in ["snappy", "gzip", "zstd", "lz4"]:
        table.write.parquet(str(folder / codec), compression=codec)
    table.write.partitionBy("paid").parquet(str(folder / "partitioned"))
    table.select(FLAT).write.csv(str(folder / "csv"), header=True)
    session.conf.set("spark.sql.parquet.writeLegacyFormat", True)
    table.write.parquet(str(folder / "legacy"))
    for spare in [folder / "source.parquet", *folder.rglob("*.crc")]:
        spare.unlink()


if __name__ == "__main__":
    {"write": write, "check": check, "spark": spark}[sys.argv[1]](Path(sys.argv[2]))
