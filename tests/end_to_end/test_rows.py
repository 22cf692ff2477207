"""Every line of a file is a patient, a counted exclusion or a stated skip, and a column that is not used is idle."""

import csv
import datetime
import io
import uuid
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from helpers import PROJECT, close, command, estimates, example, liver, printed, refusal, run, settings, stored
from hypothesis import given
from hypothesis import strategies as st

import clinval
from clinval.config.loading import config_from_mapping
from clinval.study.prepare import prepare

FILES = PROJECT / "tests" / "files"
DATA = example("birthwt")[["bwt", "age", "lwt", "smoke"]][::4].reset_index(drop=True)
FORMULA = "~ age + lwt + smoke"
EXPECTED = np.linalg.lstsq(np.c_[np.ones(48), DATA.age, DATA.lwt, DATA.smoke == "yes"], DATA.bwt)[0].tolist()


def fitted(path, **dataset):
    return estimates(run(None, "bwt", FORMULA, 2, dataset={"path": path, **dataset}))


def refused(path, **dataset):
    return refusal(None, "bwt", FORMULA, dataset={"path": path, **dataset})


def as_read(path):
    return prepare(config_from_mapping(settings("bwt", FORMULA, dataset={"path": path})), Path()).data


NOTES = st.text(st.sampled_from('ab1 ,;"\n\t≥é'), max_size=12)


@given(
    notes=st.dictionaries(st.integers(0, 47), NOTES, max_size=6),
    escaped=st.booleans(),
    position=st.integers(0, 4),
    gaps=st.sets(st.integers(0, 47), max_size=4),
    blanks=st.sets(st.integers(1, 48), max_size=3),
)
def test_every_line_is_accounted_for(notes, escaped, position, gaps, blanks, tmp_path_factory):
    rows = [
        list(DATA.columns),
        *DATA.astype(str).mask(DATA.index.isin(gaps)[:, None] & (DATA.columns == "age"), "").to_numpy().tolist(),
    ]
    for number, row in enumerate(rows):
        note = notes.get(number - 1, "note")
        # A careless export writes a note's quotes as they are, but has no line break or separator in one.
        row.insert(position, note if escaped else note.replace("\n", "").replace(",", ""))
    text = io.StringIO()
    for number, row in enumerate(rows):
        text.write("\n" * (number in blanks))
        csv.writer(text, lineterminator="\n").writerow(row) if escaped else text.write(",".join(row) + "\n")
    (path := tmp_path_factory.getbasetemp() / "lines.csv").write_text(text.getvalue(), encoding="utf-8")
    try:
        data = as_read(path)
    except clinval.ClinvalError as error:
        assert not escaped
        assert "quote" in str(error) or "field" in str(error)
        return
    assert data.cohort.response.y.tolist() == DATA.bwt.drop(list(gaps)).tolist()
    assert [sum(data.cohort.flow.excluded.values()), sum(data.source.skipped.values())] == [len(gaps), len(blanks)]


CELLS = st.one_of(
    NOTES,
    st.sampled_from(
        ["999", "-1", "NULL", "1,5", "1.234", "inf", "#REF!", "2015-06", "20%", "Male", "male", "9999-12-31"]
    ),
)


@given(
    cells=st.lists(CELLS, min_size=1, max_size=5),
    name=st.sampled_from(["extra", "", "Unnamed: 0", "id"]),
    form=st.sampled_from(["csv", "semicolons", "parquet"]),
    position=st.integers(0, 4),
)
def test_an_unused_column_changes_nothing(cells, name, form, position, tmp_path_factory):
    path, found = tmp_path_factory.getbasetemp() / f"unused.{'parquet' if form == 'parquet' else 'csv'}", []
    wide = DATA.assign(lwt=DATA.lwt / 4)
    wide.insert(position, name, np.resize(cells, 48))
    for data in (wide.drop(columns=name), wide):
        european = {"sep": ";", "decimal": ","} if form == "semicolons" else {}
        data.to_parquet(path) if form == "parquet" else data.to_csv(path, index=False, **european)
        found.append(as_read(path).source.sha256)
    assert found[0] == found[1]


@pytest.mark.parametrize("closed", [False, True])
def test_a_stray_quote_is_refused_with_its_line(closed, tmp_path):
    lines = DATA.assign(note="ok").to_csv(index=False).splitlines()
    lines[10] = lines[10].replace("ok", '"big lump')
    lines[11] = lines[11].replace("ok", 'size 2"' if closed else "ok")
    (path := tmp_path / "d.csv").write_text("\n".join(lines))
    assert "a quote in line 11, field 5" in refused(path)
    assert fitted(path, **printed(refused(path))) == close(EXPECTED)


def test_a_quoted_field_keeps_its_spaces_and_line_breaks(tmp_path):
    data = DATA.assign(smoke=DATA.smoke.map({"no": 'said, "no"', "yes": "yes,\nheavily"}))
    data.to_csv(path := tmp_path / "d.csv", index=False)
    assert as_read(path).cohort.predictors["smoke"].levels == ('said, "no"', "yes, heavily")


@pytest.mark.parametrize("extension", ["xlsx", "csv"])
@pytest.mark.parametrize(
    "foot", [{"Mean": "mean", "SD": "std"}, {"": "sum"}, {"": "mean"}, {"n": "count", "Median": "median"}]
)
def test_rows_of_summaries_are_no_patients(foot, extension, tmp_path):
    numbers = DATA.drop(columns="smoke")
    summaries = pd.DataFrame([{"pid": label, **numbers.agg(statistic)} for label, statistic in foot.items()])
    data = pd.concat([DATA.set_axis([f"P{k}" for k in DATA.index]).reset_index(names="pid"), summaries])
    getattr(data, "to_excel" if extension == "xlsx" else "to_csv")(path := tmp_path / f"d.{extension}", index=False)
    line = printed(refused(path))
    assert line == {"skip_rows": [str(50 + k) for k in range(len(foot))]}
    assert fitted(path, **line) == close(EXPECTED)


@pytest.mark.parametrize("name", [".imp", "_mi_m", "_Imputation_", "Imputation_"])
def test_stacked_imputations_are_refused(name):
    data = pd.concat([DATA.assign(**{name: copy}, age=DATA.age + copy) for copy in range(3)])
    message = refusal(data, "bwt", FORMULA)
    assert "would count each patient 3 times" in message
    assert f"where: {{{name}: 0}}" in message
    assert estimates(run(data, "bwt", FORMULA, dataset={"where": {name: 0}})) == close(EXPECTED)


def test_redcaps_rows_for_each_event_are_refused():
    visits = [DATA.assign(redcap_event_name=event).reset_index(names="record_id") for event in ("baseline", "month_6")]
    assert "where: {redcap_event_name: baseline}" in refusal(pd.concat(visits), "bwt", FORMULA)
    assert (
        run(pd.concat(visits), "bwt", FORMULA, dataset={"cluster": "record_id"}).to_dict()["sample"]["clusters"] == 48
    )


class TestWorkbooks:
    def saved(self, tmp_path, rows, merged=()):
        sheet = (book := openpyxl.Workbook()).active
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        book.save(tmp_path / "d.xlsx")
        return tmp_path / "d.xlsx"

    def test_merged_cells_and_a_header_of_two_rows(self, tmp_path):
        data, never = DATA.sort_values("smoke"), (DATA.smoke == "no").sum()
        rows = [["bwt", "Mother", None, None], [None, "age", "lwt", "smoke"], *data.to_numpy().tolist()]
        merged = ["A1:A2", "B1:D1", f"D3:D{2 + never}", f"D{3 + never}:D50"]
        assert fitted(self.saved(tmp_path, rows, merged)) == close(EXPECTED)

    def test_an_error_cell_is_text_as_in_a_csv(self, tmp_path):
        rows = [list(DATA.columns), *DATA.to_numpy().tolist()]
        rows[3][2] = "#DIV/0!"
        assert "has text in row 4 (`#DIV/0!`)" in refused(self.saved(tmp_path, rows))

    def test_the_only_sheet_with_the_columns_is_read(self, tmp_path):
        with pd.ExcelWriter(path := tmp_path / "d.xlsx") as book:
            pd.DataFrame({"variable": DATA.columns}).to_excel(book, sheet_name="Read me")
            DATA.to_excel(book, sheet_name="Patients")
        assert fitted(path) == close(EXPECTED)

    def test_text_with_points_for_thousands_is_no_decimal(self, tmp_path):
        data = DATA.assign(bwt=[f"{grams:,}".replace(",", ".") for grams in DATA.bwt], age=DATA.age.astype(str) + ",0")
        path = self.saved(tmp_path, [list(DATA.columns), *data.to_numpy().tolist()])
        assert "could be a decimal mark or separate thousands" in refused(path)
        assert fitted(path, decimal=",") == close(EXPECTED)

    def test_a_range_of_cells(self, tmp_path):
        rows = [
            ["age"] * 6,
            ["age", *DATA.columns, "age"],
            *([1, *row, 2] for row in DATA.to_numpy().tolist()),
            ["x"] * 6,
        ]
        assert fitted(self.saved(tmp_path, rows), range="B2:E50") == close(EXPECTED)


START = pd.Timestamp("2011-01-01") + pd.to_timedelta(liver().id * 3, "D")
DAYS = (liver().years * 365.25).round()
DATED = {"column": "failure", "start_date": "entry", "end_date": "exit", "time_unit": "days", "horizon": 1000}


@pytest.fixture(scope="module")
def by_days():
    return run(liver().assign(days=DAYS), {"column": "failure", "time": "days", "horizon": 1000}, "~ age").patients


def with_dates():
    return liver()[["failure", "age"]].assign(entry=START, exit=START + pd.to_timedelta(DAYS, "D"))


@pytest.mark.parametrize(
    ("name", "shown_as", "first_day", "per_day"),
    [("d.dta", "%tdDD/NN/CCYY", "1960-01-01", 1), ("d.dta", "%tc", "1960-01-01", 864e5),
     ("d.sav", "EDATE10", "1582-10-14", 86400), ("d.xpt", "DDMMYY10", "1960-01-01", 1)],
)  # fmt: skip
def test_dates_in_any_display_format_and_a_far_one_in_an_unused_column(
    name, shown_as, first_day, per_day, by_days, tmp_path
):
    data = with_dates()
    for column in ("entry", "exit"):
        data[column] = (data[column].to_numpy("M8[D]") - np.datetime64(first_day)).astype(float) * per_day
    data["unused"] = 9e6 * per_day
    write = {"d.dta": pyreadstat.write_dta, "d.sav": pyreadstat.write_sav, "d.xpt": pyreadstat.write_xport}[name]
    write(data, str(tmp_path / name), variable_format=dict.fromkeys(("entry", "exit", "unused"), shown_as))
    assert run(None, DATED, "~ age", dataset={"path": tmp_path / name}).patients.equals(by_days)


def test_a_stata_date_stored_as_a_float(by_days, tmp_path):
    data = with_dates()
    for column in ("entry", "exit"):
        data[column] = (data[column] - pd.Timestamp("1960-01-01")).dt.days.astype("float32")
    data.to_stata(path := tmp_path / "d.dta", write_index=False)
    path.write_bytes(path.read_bytes().replace(b"%9.0g", b"%td\0\0"))
    assert run(None, DATED, "~ age", dataset={"path": path}).patients.equals(by_days)


def test_date_cells_beside_typed_dates(by_days, tmp_path):
    data = with_dates()
    data["exit"] = [day.strftime("%d/%m/%Y") if k % 3 else day for k, day in enumerate(data.exit)]
    data.to_excel(path := tmp_path / "d.xlsx", index=False)
    found = run(None, DATED, "~ age", dataset={"path": path, "date_format": "%d/%m/%Y"}).patients
    assert found.prediction.equals(by_days.prediction)


def test_dates_that_a_spreadsheet_half_swapped_are_refused():
    def opened(day):
        return day.strftime("%d/%m/%Y") if day.day > 12 else datetime.date(day.year, day.day, day.month)

    data = with_dates().assign(entry=lambda d: d.entry.map(opened), exit=lambda d: d.exit.map(opened))
    assert "swaps day and month" in refusal(data, DATED, "~ age")


@pytest.mark.parametrize(
    ("text", "fault"), [("2015", "not a whole date"), ("2015-06", "not a whole date"), ("1900-01-01", "")]
)
def test_a_partial_date_is_not_completed(text, fault):
    data = with_dates().astype({"entry": str})
    data.loc[4, "entry"] = text
    assert f"the date in row 5 (`{text}`) {fault and 'is ' + fault}" in refusal(data, DATED, "~ age")


@pytest.mark.parametrize(("name", "options"), [("births.rds", {}), ("births.RData", {"object": "d"})])
def test_rs_own_kinds_of_column(name, options, births):
    outcome, formula = {"column": "low", "time": "followed", "horizon": 25}, "~ lwt + race + smoke"
    found = run(None, outcome, formula, dataset={"path": FILES / name, **options})
    levels = {"race": {"levels": ["white", "black", "other"]}}
    assert estimates(found) == close(
        estimates(run(births[4:], outcome | {"time": "age", "followed_from_zero": True}, formula, variables=levels))
    )
    assert found.coefficients.index.tolist() == ["lwt", "raceblack", "raceNA", "smokesmoker"]
    assert "at 25 weeks" in found.statement
    assert "`both` cannot be read" in refusal(None, "low", "~ both", dataset={"path": FILES / name, **options})


def test_a_workspace_with_several_frames_needs_a_choice():
    assert "several data frames: `d`, `pilot`" in refused(FILES / "births.RData")


def test_durations_in_other_units_are_converted(births, tmp_path):
    births.assign(followed=pd.to_timedelta(births.age * 7, "D")).to_parquet(other := tmp_path / "other.parquet")
    outcome = {"column": "low", "time": "followed", "horizon": 25}
    found = run(None, outcome, "~ lwt", dataset={"path": FILES / "births.rds"}, external=[{"path": other}]).performance
    assert found["other", "estimate"]["brier"] == close(found["apparent", "estimate"]["brier"])


def test_more_kinds_of_file(tmp_path):
    pyreadstat.write_sav(DATA, str(tmp_path / "d.zsav"), compress=True)
    pyreadstat.write_por(DATA, str(tmp_path / "d.por"))
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("export/d.csv", DATA.to_csv())
        archive.writestr("__MACOSX/export/._d.csv", "")
    keys = pa.array([uuid.UUID(int=2**127 + k).bytes for k in DATA.index], pa.uuid())
    pyarrow.parquet.write_table(pa.table(DATA).append_column("key", keys), tmp_path / "d.parquet")
    pyreadstat.write_xport(DATA, str(xpt := tmp_path / "d.xpt"), column_labels={"lwt": "Weight (ug)"})
    xpt.write_bytes(xpt.read_bytes().replace(b"(ug)", b"(\xb5g)"))
    for extension in ("zsav", "por", "zip", "parquet", "xpt"):
        assert fitted(tmp_path / f"d.{extension}") == close(EXPECTED, 1e-6)
    assert as_read(xpt).source.labels == {"lwt": "Weight (µg)"}


@pytest.mark.parametrize("encoding", [None, "utf-8-sig"])
def test_valid_utf_8_is_utf_8(encoding, tmp_path):
    DATA.assign(smoke=DATA.smoke.map({"no": "≤2 cm", "yes": ">2 cm"})).to_csv(tmp_path / "d.csv", encoding=encoding)
    (tmp_path / "c.yaml").write_text(
        f"dataset: {{path: d.csv, encoding: {encoding or ''}}}\noutcome: {{column: bwt}}\nmodel: {{formula: ~ smoke}}\n"
        "bootstrap: {replicates: 2}\ntitle: Age ≥18",
        encoding="utf-8",
    )
    results = clinval.run(tmp_path / "c.yaml")
    assert [results.record.config.title, results.coefficients.index[1]] == ["Age ≥18", "smoke≤2 cm"]


@pytest.mark.parametrize(("kinds", "expected"), [(2, "cox"), (3, "cause_specific")])
def test_init_proposes_time_to_an_event(kinds, expected, tmp_path, monkeypatch):
    data = liver().assign(status=lambda d: d.failure * (1 + d.id % (kinds - 1)), time=lambda d: d.years)
    data[["age", "sex", "time", "status"]].to_csv(tmp_path / "d.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert command("init", "d.csv", "--outcome", "status").exit_code == 0
    Path("d.yaml").write_text(Path("d.yaml").read_text("utf-8").replace("500", "5"), "utf-8")
    assert command("run", "d.yaml", "--formats", "none").exit_code == 0
    model = stored(Path("reports/d"))["model"]
    assert [model["kind"], model["formula"]] == [expected, "age + sex"]


def test_init_writes_no_empty_formula(tmp_path):
    DATA[["smoke"]].assign(site="one").to_csv(tmp_path / "d.csv", index=False)
    found = command("init", tmp_path / "d.csv", "--outcome", "smoke", "--out", tmp_path / "d.yaml")
    assert (found.exit_code, (tmp_path / "d.yaml").exists()) == (2, False)
    assert "`site`: constant" in found.stderr
