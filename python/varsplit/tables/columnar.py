"""Read Parquet and Feather files, whose size on disk says little of their size in memory."""

import io
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from varsplit.errors import InputError
from varsplit.tables.limits import check_bytes, check_shape


def read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(pa.BufferReader(content))
        _check_schema(about.schema.to_arrow_schema(), about.num_rows)
        check_bytes(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)))
        # A text that is stored once for a million rows is measured without being repeated.
        texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        file = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
        _check_batches(file.iter_batches(use_threads=False))
        return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
    except pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError:
        raise InputError("This is not a readable Parquet file.") from None


def read_feather(content: bytes) -> pd.DataFrame:
    from pyarrow import dataset

    try:
        file = pa.ipc.open_file(content, options=pa.ipc.IpcReadOptions(use_threads=False))
        rows = dataset.IpcFileFormat().make_fragment(pa.py_buffer(content)).count_rows()
        _check_schema(file.schema, rows)
        _check_batches(map(file.get_batch, range(file.num_record_batches)))
        return pd.read_feather(io.BytesIO(content), dtype_backend="numpy_nullable")
    except pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError:
        raise InputError("This is not a readable Feather file of version 2.") from None


def _check_schema(schema: pa.Schema, rows: int) -> None:
    check_shape(rows, len(schema))
    bits = sum(
        kind.bit_width for kind in schema.types if pa.types.is_primitive(kind) and kind != "null"
    )
    check_bytes(rows * bits // 8)


def _check_batches(batches: Iterable[pa.RecordBatch]) -> None:
    size = 0
    for batch in batches:
        size += sum(map(_unpacked_size, batch.columns))
        check_bytes(size)


def _unpacked_size(column: pa.Array) -> int:
    from pyarrow import compute

    if pa.types.is_dictionary(column.type) and column.dictionary.type in ("string", "binary"):
        lengths = compute.binary_length(column.dictionary).take(column.indices)
        return int(compute.sum(lengths, min_count=0).as_py())
    return int(column.nbytes)
