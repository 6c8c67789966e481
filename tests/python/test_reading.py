import csv
import gzip
import lzma
import pickle
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import varsplit
from varsplit.tables.read import read_table
from varsplit.tables.streamed import read_columns

CASES = Path(__file__).parent / "cases"
CLEAN = "model,sample,init,y\nA,1,1,0.5\nA,1,2,0.25\nA,2,1,0.75\nA,2,2,1.5\n"


def noted(*notes):
    rows = zip(CLEAN.splitlines(), ["note", *notes], strict=True)
    return "".join(f"{row},{note}\n" for row, note in rows)


def cells(path):
    return read_table(path, ["model", "sample", "init", "y"]).frame


def estimates(table):
    return varsplit.analyze(table, "y", pooled=False).estimates


@pytest.fixture
def clean(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN)
    return tmp_path / "clean.csv"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        "Results, spring\n\n" + CLEAN,
        CLEAN.replace("\nA,2,1", "\n\n,,,\nA,2,1") + ",,,\n",
        CLEAN.replace("model,sample,init,y", "MODEL,Sample,Init,Y"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\nA,2,1", "\nmodel,sample,init,y\nA,2,1"),
        CLEAN.replace("\nA,2,1", "\n\ufeffmodel,sample,init,y\nA,2,1"),
        noted("a", '"', "b", '"'),
        noted("a", "a", "a", '"'),
        CLEAN.replace("A,1,2", '",",2').replace("A,2,2", '"""",2,2'),
        noted('"\nlate, slow, 2 GPUs, hot, loud"', '"a,"', '""', '","'),
        "\x1b[1m" + CLEAN.replace(",", "\x1b[0m,\x1b[32m"),
        CLEAN + "Mean,,,0.75\nSource: our own runs\n",
        CLEAN.replace("0.5\n", "50%\n")
        .replace("0.25", "25%")
        .replace("0.75", "75%")
        .replace("1.5", "150%"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(text, clean, tmp_path):
    (tmp_path / "saved.csv").write_bytes(text.encode())
    found = estimates(tmp_path / "saved.csv").drop(columns="metric")
    pd.testing.assert_frame_equal(found, estimates(clean).drop(columns="metric"))


def test_frames_parquet_and_workbooks_give_the_clean_result(clean, tmp_path):
    frame = pd.read_csv(clean)
    frame.to_parquet(tmp_path / "runs.parquet")
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        pd.DataFrame({"About": ["our runs"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Runs", startrow=2, startcol=1, index=False)
    tables = [
        frame,
        frame.set_index(["model", "sample"]),
        frame.astype("category"),
        pl.read_csv(clean),
    ]
    for table in [*tables, tmp_path / "runs.parquet", tmp_path / "runs.xlsx"]:
        pd.testing.assert_frame_equal(estimates(table), estimates(clean))


def test_large_seeds_and_lookalike_labels_stay_distinct(tmp_path):
    seeds = [30123456789, 2**53, 2**53 + 1]
    frame = pd.DataFrame(
        {
            "model": "NA",
            "sample": ["1"] * 3 + ["01"] * 3,
            "init": seeds * 2,
            "y": [1, 2, 4, 3, 7, 5],
        }
    )
    frame.to_csv(tmp_path / "runs.csv", index=False)
    frame.to_parquet(tmp_path / "runs.parquet")
    for table in (frame, pl.from_pandas(frame), tmp_path / "runs.csv", tmp_path / "runs.parquet"):
        design = varsplit.analyze(table, "y").design
        assert design[["model", "samples", "runs"]].to_numpy().tolist() == [["NA", 2, 6]]


def test_a_categorical_amount_keeps_its_order(make_runs):
    runs = make_runs({"A": 0}, amounts=["large", "small"])
    runs["amount"] = pd.Categorical(runs.amount, ["small", "large"])
    assert list(varsplit.analyze(runs, "y").design.amount) == ["small", "large"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"\n\n", "no rows"),
        ("a.csv", b"model,init,y\n", "no rows"),
        ("a.csv", CLEAN.replace("A", "Модель").encode("cp1251"), "not text in UTF-8"),
        ("a.csv", CLEAN.replace("A", "模型").encode("gbk"), "not text in UTF-8"),
        ("a.csv", CLEAN.encode("utf-16-le"), "not text in UTF-8"),
        ("a.csv", noted('"approx', "", 'a 5" disk', "").encode(), "mark in row 2 is not closed"),
        ("a.csv", noted("", "", "", '"approx').encode(), "mark in row 5 is never closed"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3\0\4"), "R's own format.*readRDS"),
        ("a.pkl", pickle.dumps({}), "Python pickle"),
        ("a.csv.xz", lzma.compress(CLEAN.encode()), "Unpack it"),
        ("a.feather", b"ARROW1\0\0", "not a readable Feather"),
        ("a.jsonl", b'{"y": 1}\n\n{"y": 2', "starts in line 3 is cut short"),
        ("a.jsonl", b'{"init": 1, "y": 1}\n\n{"init": 2, "y": "OOM"}', '"OOM" in row 3'),
        ("a.json", b"[1, 2]", "Row 1 is not a JSON object"),
        ("a.csv", CLEAN.replace("0.25", "0,25").encode(), "Row 3 has more fields"),
        ("a.csv", CLEAN.replace("A,2,1", '"A,2,1').encode(), "quotation mark in row 4"),
        ("a.csv", ("Title\n\n" + CLEAN.replace("0.75", "OOM")).encode(), '"OOM" in row 6'),
        ("a.csv", CLEAN.replace(",y", ",z").encode(), 'no column "y".*"init" and "z"'),
        ("a.xlsx", CLEAN.encode(), "not a readable workbook"),
        ("a.parquet", CLEAN.encode(), "not a readable Parquet"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(varsplit.InputError, match=f"{name}: .*{message}"):
        varsplit.analyze(tmp_path / name, "y")


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *[(label, "utf-8") for label in ("Ä", "Модель", "β-VAE", "模型", "→", "🙂", "x²")],
        *[("Größe 5 µs", encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")],
    ],
)
@pytest.mark.parametrize("above", [0, 150_000])
def test_text_keeps_its_letters_however_short_the_file_or_late_they_come(
    label, encoding, above, tmp_path
):
    text = "model\tinit\ty\n" + "A\t1\t0.5\n" * above + f"{label}\t1\t0.5\n"
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert cells(tmp_path / "a.txt").model.iloc[-1] == label
    assert read_columns(tmp_path / "a.txt", "model", lambda _: True).model.iloc[-1] == label


def test_a_cell_of_200_kb_is_read_and_the_csv_modules_limit_is_put_back(tmp_path):
    limit, note = csv.field_size_limit(), "a, " * 70_000
    (tmp_path / "a.csv").write_text(noted(f'"{note}"', "", "", ""))
    assert cells(tmp_path / "a.csv").note.tolist() == [note, "", "", ""]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("notes", "message"),
    [(('"', "", '"', ""), "mark in row 2 is not closed"), (("", "a,b", "", ""), "Row 3 has more")],
)
def test_a_streamed_table_loses_no_row_and_shifts_no_field(notes, message, tmp_path):
    (tmp_path / "a.csv").write_text(noted(*notes))
    with pytest.raises(varsplit.InputError, match=message):
        read_columns(tmp_path / "a.csv", "model", lambda name: name == "y")


SAVERS = {
    "a.feather": pd.DataFrame.to_feather,
    "feather.csv": pd.DataFrame.to_feather,
    "polars.arrow": lambda frame, path: pl.from_pandas(frame).write_ipc(path, compression="zstd"),
    "a.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    **{
        f"{orient}.json": lambda frame, path, orient=orient: frame.to_json(
            path, orient=orient, indent=2
        )
        for orient in ("records", "columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", SAVERS)
def test_feather_and_json_give_the_clean_result(name, clean, tmp_path):
    SAVERS[name](pd.read_csv(clean), tmp_path / name)
    pd.testing.assert_frame_equal(estimates(tmp_path / name), estimates(clean))


def test_nested_json_keys_become_columns(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"config": {"seed": 9007199254740993}, "y": null}\n{"y": 1}')
    found = cells(tmp_path / "a.jsonl").fillna("").to_dict("list")
    assert found == {"config.seed": ["9007199254740993", ""], "y": ["", "1"]}


def test_merged_cells_stand_for_each_of_their_rows(clean, tmp_path):
    pd.read_csv(clean).set_index(["model", "sample", "init"]).to_excel(tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(cells(tmp_path / "a.xlsx"), cells(clean))


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return path


@pytest.mark.parametrize(
    "changed",
    [
        lambda runs: runs,
        lambda runs: runs.rename(columns={"init": "seed"}),
        lambda runs: runs.rename(columns={"y": "score"}).assign(model="B"),
        lambda runs: runs[["y"]],
        lambda runs: runs[["model", "y"]][:1].assign(model="B"),
    ],
)
def test_more_runs_on_a_second_sheet_are_refused_by_name(changed, clean, tmp_path):
    runs = pd.read_csv(clean)
    path = workbook(tmp_path / "runs.xlsx", May=runs, June=changed(runs))
    with pytest.raises(varsplit.InputError, match="'May', 'June'"):
        varsplit.analyze(path, "y")


def test_sheets_of_means_and_of_models_are_passed_over(clean, tmp_path):
    runs = pd.read_csv(clean)
    means = runs.groupby(["model", "sample"], as_index=False).y.mean()
    models = pd.DataFrame({"model": ["A", "B"], "layers": [18, 50]})
    path = workbook(tmp_path / "runs.xlsx", Means=means, Models=models, Runs=runs)
    pd.testing.assert_frame_equal(cells(path), cells(clean))


def test_a_run_that_failed_and_was_retried_is_one_lost_run():
    fit = varsplit.analyze(CASES / "retried_run.csv", "acc", pooled=False)
    means = fit.estimates.query("quantity == 'mean' and method == 'moment'").estimate
    assert means.tolist() == pytest.approx([0.8025, 0.8441], abs=5e-5)
    assert fit.design.lost.tolist() == [1, 0]


@pytest.mark.parametrize(
    "amounts", [["1k", "5k", "10k"], ["25% of data", "50% of data", "100% of data", "all"]]
)
def test_amounts_sorted_as_text_are_put_in_order_of_size(amounts, make_runs):
    runs = make_runs({"A": 0}, amounts=sorted(amounts))
    for table in (runs, runs.astype({"amount": "category"})):
        assert list(varsplit.analyze(table, "y", pooled=False).design.amount) == amounts
