"""The same data gives the same numbers in each form, or a message that names the cause."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import xlwt
from helpers import PROJECT, close, command, estimates, liver, refusal, run, settings, stored

import clinval

FILES = PROJECT / "tests" / "files"
FORMULA = "~ age + sex + log(bili) + ascites"
CONFIG = settings("failure", FORMULA)
DATA = liver()[["id", "failure", "age", "sex", "bili", "ascites"]][::3].replace({"sex": {"male": "mâle"}})
CSV = DATA.to_csv(index=False, lineterminator="\n")
EUROPEAN = DATA.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


def numbers(path, config=CONFIG, **dataset):
    return clinval.run(config | {"dataset": {"path": path, "name": "data", **dataset}}, jobs=1)


def refused(path, config=CONFIG, **dataset):
    with pytest.raises(clinval.ClinvalError) as caught:
        numbers(path, config, **dataset)
    return str(caught.value)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    (path := tmp_path_factory.mktemp("clean") / "data.csv").write_text(CSV, encoding="utf-8")
    return numbers(path)


def assert_same(results, clean):
    assert results.to_dict() == clean.to_dict()
    assert results.record.provenance.data.sha256 == clean.record.provenance.data.sha256


def write_xls(path):
    sheet = (book := xlwt.Workbook()).add_sheet("one")
    for row, cells in enumerate([DATA.columns, *DATA.fillna("").to_numpy()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(str(path))


WRITERS = {
    "tsv": lambda path: DATA.to_csv(path, sep="\t", index=False),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "xlsx": lambda path: DATA.to_excel(path, index=False, startrow=2, startcol=1),
    "xls": write_xls,
    "dta": lambda path: (
        DATA.fillna({"ascites": ""}).astype({"age": "float32"}).to_stata(path, write_index=False, version=118)
    ),
    "sav": lambda path: pyreadstat.write_sav(DATA.fillna({"ascites": ""}), str(path)),
    "xpt": lambda path: pyreadstat.write_xport(DATA.fillna({"ascites": ""}), str(path)),
    "parquet": lambda path: DATA.astype({"sex": "category"}).to_parquet(path),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_each_format_gives_the_csvs_numbers(extension, clean, tmp_path):
    WRITERS[extension](path := tmp_path / f"data.{extension}")
    assert_same(numbers(path), clean)


@pytest.mark.parametrize("name", ["liver.rds", "liver.sas7bdat"])
def test_files_that_r_wrote_give_the_csvs_numbers(name, clean):
    results = numbers(FILES / name)
    assert_same(results, clean)
    assert results.record.provenance.data.labels == {"age": "Age at entry"}


SAVED = {
    "semicolons and decimal commas": EUROPEAN.encode(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "Windows-1252 and CRLF": CSV.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16 and tabs": CSV.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CSV.replace("\n", "\r").encode(),
    "title rows": f"Export of 1 May, 2020;;\n\nOutcome;failure\n{EUROPEAN}".encode(),
    "empty rows": (CSV.replace("\n4,", "\n\n   \n,,,,,\n4,") + ",,,,,\n\n").encode(),
    "spaces": CSV.replace(",", " , ").encode(),
    "spaces before quotes": DATA.to_csv(index=False, quoting=1).replace(",", ", ").encode(),
    "write.csv's row names": DATA.to_csv().encode(),
    "write.table's row names": DATA.set_axis(DATA.index.astype(str))
    .to_csv(index_label=False, quoting=2, sep="\t")
    .encode(),
    "header in capitals": DATA.rename(columns=str.upper).to_csv(index=False).encode(),
    "decomposed accents": CSV.replace("â", "a\u0302").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them(how, clean, tmp_path):
    (path := tmp_path / "data.CSV").write_bytes(SAVED[how])
    assert_same(numbers(path), clean)


def test_the_report_says_how_the_file_was_read(tmp_path):
    (path := tmp_path / "data.csv").write_bytes(f"Title\n{EUROPEAN}\n".encode("cp1252"))
    page = (numbers(path).write(tmp_path / "out", "html") / "report.html").read_text(encoding="utf-8")
    assert "Windows-1252 text, separated by semicolons, header in row 2, decimal commas, 1 row skipped as empty" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("id,", "age,", 1), "2 columns are called `age`, `age`"),
        (CSV + "Total,60,7000,,400,\n", "row 142 (`Total`) looks like a row of totals"),
        (CSV.replace("\n4,", "\n4,,"), "row 3 has 7 fields, but the header has 6"),
        (CSV[:-12], "row 141 has"),
        (
            DATA.assign(bili=[f"1,{200 + k}" for k in range(140)]).to_csv(),
            "could be a decimal mark or separate thousands",
        ),
        (
            DATA.assign(bili=[f"1.{200 + k}" for k in range(140)]).to_csv(sep=";", decimal=","),
            "could be a decimal mark",
        ),
        (DATA.assign(age=50, bili=[f"2.{200 + k}" for k in range(140)]).to_csv(sep=";"), "could be a decimal mark"),
        (CSV.replace("female", "female.", 1), "`female`, `female.` differ only in"),
        (EUROPEAN.replace("14,5", "14.5"), "its decimal marks disagree: see row 2 (`14.5`)"),
        (CSV.splitlines()[0], "no rows of data"),
        ("", "it is empty"),
    ],
    ids=range(11),
)
def test_an_ambiguous_or_broken_file_is_refused(text, message, tmp_path):
    (path := tmp_path / "data.csv").write_text(text, encoding="utf-8")
    assert message in refused(path)


def test_the_decimal_mark_settles_thousands(tmp_path):
    DATA.assign(bili=[f"1,{200 + k}" for k in range(140)]).to_csv(path := tmp_path / "data.csv")
    found = numbers(path, decimal=".").to_dict()["sample"]["characteristics"]["bili"]["all"]
    assert 1200 < found["quartiles"][1] < 1340


@pytest.mark.parametrize("extension", ["xlsx", "dta", "sav", "rds", "parquet", "csv.gz", "sas7bdat"])
def test_a_damaged_file_is_refused(extension, tmp_path):
    (path := tmp_path / f"data.{extension}").write_bytes(b"not what it says")
    assert "cannot be read as" in refused(path)


def test_several_sheets_need_a_choice(clean, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        DATA[:9].to_excel(book, sheet_name="pilot")
        DATA.to_excel(book, sheet_name="main")
    assert "several sheets: `pilot`, `main`" in refused(path)
    assert_same(numbers(path, sheet="main"), clean)


@pytest.mark.parametrize("event", [None, "1", "Died"])
@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_labels_levels_and_declared_missing_codes(extension, event, tmp_path):
    coded = DATA.assign(sex=DATA.sex.map({"mâle": 1, "female": 2}), ascites=DATA.ascites.map({"no": 0, "yes": 1}))
    labels = {"failure": {0: "Alive", 1: "Died"}, "sex": {1: "man", 2: "a woman"}, "age": {55: "typical"}}
    if extension == "sav":
        write, coded, options = pyreadstat.write_sav, coded.fillna(9), {"missing_ranges": {"ascites": [9]}}
    else:
        coded["ascites"] = [value if value == value else "a" for value in coded.ascites]
        write, options = pyreadstat.write_dta, {"missing_user_values": {"ascites": ["a"]}}
    write(
        coded,
        str(path := tmp_path / f"data.{extension}"),
        column_labels={"sex": "Sex at birth"},
        variable_value_labels=labels,
        **options,
    )
    results = numbers(path, settings({"column": "failure", "event": event}, FORMULA))
    expected = run(DATA, "failure", FORMULA, variables={"sex": {"levels": ["mâle", "female"]}})
    assert results.coefficients.estimate.to_dict() == close(
        dict(zip(["(Intercept)", "age", "sexa woman", "log(bili)", "ascites"], estimates(expected), strict=True))
    )
    assert "Sex at birth" in (results.write(tmp_path / "out", "html") / "report.html").read_text(encoding="utf-8")
    # New patients may come as bare codes.
    assert results.predict(coded[:5]).prediction.tolist() == close(expected.patients.prediction[:5].tolist())


def test_a_factors_order_gives_the_levels():
    ordered = DATA.assign(sex=pd.Categorical(DATA.sex, ["unused", "mâle", "female"]))
    assert run(ordered, "failure", "~ sex").coefficients.index[1] == "sexfemale"
    assert numbers(FILES / "liver.rds", settings("failure", "~ reversed")).coefficients.index[1] == "reversedfemale"


def test_rs_scaled_column_is_a_number():
    found = numbers(FILES / "liver.rds", settings("failure", "~ scaled"))
    assert estimates(found) == close(estimates(run(DATA, "failure", "~ scale(bili)")))


def test_unusual_pandas_types():
    data = DATA.assign(
        band=pd.cut(DATA.age, [0, 50, 100]),
        wait=pd.to_timedelta(DATA.bili, "D"),
        sparse=pd.arrays.SparseArray(DATA.id % 2),
        failure=DATA.failure.astype("boolean"),
    )
    expected = run(DATA.assign(odd=DATA.id % 2), "failure", "~ I(age > 50) + bili + odd")
    assert estimates(run(data, "failure", "~ band + wait + sparse")) == close(estimates(expected))


def test_a_stray_code_is_not_taken_for_a_measurement(tmp_path):
    assert "holds `9` in rows 1, 2, 3," in refusal(
        DATA.assign(failure=DATA.failure.mask(DATA.id < 9, 9)), "failure", "~ age"
    )
    data = DATA[["failure"]].assign(stage=(DATA.id % 2).mask(DATA.id == 1, 4))
    pyreadstat.write_dta(
        data, str(path := tmp_path / "d.dta"), variable_value_labels={"stage": {0: "early", 1: "late"}}
    )
    assert "column `stage`: it holds `4` in row 1," in refused(path, settings("failure", "~ stage"))


DATED = {"column": "failure", "start_date": "entry", "end_date": "exit", "time_unit": "years", "horizon": 5}


def dated(layout, days_apart=1):
    data = liver().assign(days=lambda d: (d.years * 365.25).round())
    entry = pd.Timestamp("1990-01-01") + pd.to_timedelta(data.id * days_apart, "D")
    dates = {"entry": entry, "exit": entry + pd.to_timedelta(data.days, "D")}
    return data.assign(
        years=data.days / 365.25, **{name: d.dt.strftime(layout) if layout else d for name, d in dates.items()}
    )


@pytest.mark.parametrize("layout", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d%b%Y"])
def test_follow_up_from_dates(layout):
    expected = run(dated(None), {"column": "failure", "time": "years", "horizon": 5}, "~ age")
    assert run(dated(layout), DATED, "~ age").to_dict()["performance"] == expected.to_dict()["performance"]


def test_dates_that_could_be_swapped_need_a_format():
    data = liver().assign(entry="01/02/2000", exit=lambda d: [f"{k % 12 + 1:02}/03/{2001 + k % 9}" for k in d.id])
    assert "day and month could be swapped" in refusal(data, DATED, "~ age")
    assert run(data, DATED, "~ age", dataset={"date_format": "%d/%m/%Y"}).to_dict()["sample"]["n"] == 418
    assert "`exit` is before `entry`" in refusal(data.assign(entry="2005-01-01", exit="2004-01-01"), DATED, "~ age")


def test_a_config_saved_on_windows(clean, tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data" / "data.csv").write_text(CSV, encoding="utf-8")
    text = (
        "dataset:\n  path: my data\\data.csv\noutcome:\n  type: Binary\n  column: failure\nmodel:\n  formula: "
        f"{FORMULA}\nbootstrap:\n  replicates: 10\n"
    )
    (tmp_path / "c.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert_same(clinval.run(tmp_path / "c.yaml"), clean)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("outcome", ["failure", "bili"])
def test_init_writes_a_config_that_runs(outcome, named, tmp_path, monkeypatch):
    awkward = {
        "seen on": "2020-01-01",
        "notes": DATA.id.astype(str) + " said: x",
        "weight (kg)": DATA.id % 17,
        "site": "one",
        "kilograms": DATA.id % 17 / 2.2,
        "mrn": DATA.id * 7919,
    }
    DATA.assign(**awkward).to_csv(tmp_path / "study.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert command("init", "study.csv", *(["--outcome", outcome] if named else [])).exit_code == 0
    config = Path("study.yaml")
    config.write_text(
        config.read_text("utf-8").replace("column:  #", f"column: {outcome}  #").replace("500", "5"), "utf-8"
    )
    assert command("run", config, "--formats", "none").exit_code == 0
    terms = stored(Path("reports/study"))["model"]["terms"]
    assert terms.keys() >= {"age", "sex", "`weight (kg)`"}
    assert not terms.keys() & {"id", "notes", "kilograms", "mrn", outcome}
    assert "exists already" in command("init", "study.csv").stderr


def test_the_published_schema_is_current():
    assert json.loads(command("schema").stdout) == json.loads(
        (PROJECT / "docs" / "config.schema.json").read_text("utf-8")
    )
