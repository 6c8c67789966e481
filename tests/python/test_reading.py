import pandas as pd
import polars as pl
import pytest
import varsplit

CLEAN = "model,sample,init,y\nA,1,1,0.5\nA,1,2,0.25\nA,2,1,0.75\nA,2,2,1.5\n"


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
        ("a.csv", CLEAN.replace("A", "Ä").encode("cp1252"), "Line 2 is not UTF-8"),
        ("a.csv", CLEAN.encode("utf-16-le"), "not UTF-8"),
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


def test_two_sheets_that_both_fit_are_refused(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        for sheet in ("May", "June"):
            pd.read_csv(clean).to_excel(book, sheet_name=sheet)
    with pytest.raises(varsplit.InputError, match="'May', 'June'"):
        varsplit.analyze(tmp_path / "runs.xlsx", "y")


def test_a_file_beyond_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**9 + 1)
    with pytest.raises(varsplit.InputError, match="at most 1 GB"):
        varsplit.analyze(tmp_path / "huge.csv", "y")
