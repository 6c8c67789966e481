import gzip
import re
import zipfile

import pyarrow as pa
import pytest
import varsplit
from pyarrow import parquet
from varsplit.tables import limits
from varsplit.tables.read import read_table


def refusal(path):
    with pytest.raises(varsplit.InputError) as error:
        read_table(path, ["y"])
    return str(error.value)


def ods(path, rows):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office><table:table table:name="Runs">{rows}</table:table></office>',
        )
    return path


def ods_row(*cells, repeated=1):
    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def ods_cell(text, more=""):
    start = f'<table:table-cell office:value-type="string" {more}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def write_columns(path, table, copies):
    if path.suffix == ".parquet":
        writer = parquet.ParquetWriter(path, table.schema, store_schema=False)
    else:
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        writer = pa.ipc.new_file(path, table.schema, options=options)
    with writer:
        for _ in range(copies):
            writer.write_table(table)
    return path


def test_a_file_beyond_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**9 + 1)
    assert "at most 1 GB" in refusal(tmp_path / "huge.csv")


def test_a_stray_cell_far_from_the_table_is_named(root, tmp_path):
    assert "row 1,048,576 and column XFD" in refusal(root / "tests/python/cases/stray_far.xlsx")
    wide = ods_cell("x", 'table:number-columns-repeated="28"')
    assert "row 900,000 and column AB" in refusal(
        ods(tmp_path / "a.ods", ods_row(wide, repeated=900_000))
    )


def test_an_ods_sheet_is_read_with_its_merged_cells_and_without_its_empty_rest(tmp_path):
    rows = [
        ods_row(ods_cell("model"), ods_cell("y")),
        ods_row(ods_cell("A", 'table:number-rows-spanned="2"'), ods_cell("1")),
        ods_row("<table:covered-table-cell/>", ods_cell("2")),
        ods_row('<table:table-cell table:number-columns-repeated="1024"/>', repeated=1_048_000),
    ]
    table = read_table(ods(tmp_path / "a.ods", "".join(rows)), ["y"]).frame
    assert table.to_dict("list") == {"model": ["A", "A"], "y": ["1", "2"]}


@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
def test_columnar_files_are_measured_unpacked(name, tmp_path):
    rows = pa.table({"y": pa.repeat(True, 10**6)})
    assert "has 11,000,000" in refusal(write_columns(tmp_path / name, rows, 11))
    repeated = pa.DictionaryArray.from_arrays(pa.repeat(0, 20_000), ["a" * 10**5])
    assert "1 GB, unpacked" in refusal(write_columns(tmp_path / name, pa.table({"y": repeated}), 1))


def test_a_cut_gzip_file_that_ends_in_a_large_number_is_called_cut(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"y\n1\n" * 999, 0)[:2000] + b"zzzz")
    assert "cut short" in refusal(tmp_path / "a.csv.gz")


def test_gzip_and_zip_are_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 10**5)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"y\n" * 10**5))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 10**6)
    for name in ("a.csv.gz", "a.xlsx"):
        assert "unpacked" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (lambda: "y\n" * 10_001_000, "10,000,000 rows"),
        (lambda: "y" + ",x" * 10**6, "20,000 columns"),
        (lambda: '"y"' + ',"x"' * 30_000, "20,000 columns"),
        (lambda: "y\n1" + "," * 19_000 + "\n1" * 20_000, "200,000,000 values"),
    ],
)
def test_text_with_too_many_rows_or_columns_is_refused(text, limit, tmp_path):
    (tmp_path / "a.csv").write_text(text())
    assert f"at most {limit}" in refusal(tmp_path / "a.csv")


def test_r_and_python_allow_the_same_rows(root):
    in_r = re.search(r"rows = (\w+)", (root / "R/input_limits.R").read_text())[1]
    assert float(in_r) == limits.MOST_ROWS
