"""No result leaves clinval unless statsmodels or lifelines agrees with its fit, however late that is checked."""

import pytest
from helpers import command, settings, write_study

import clinval
from clinval.procedures.learners.logistic import LogisticRegression

FAULTS = {
    "in a standardised coefficient": lambda fit: fit._replace(coefficients=fit.coefficients + 1e-4),
    "in a standard error": lambda fit: fit._replace(covariance=fit.covariance * 1.01),
}


@pytest.fixture(params=FAULTS)
def disagreement(request, monkeypatch):
    library_fit = LogisticRegression.library_fit
    fault = FAULTS[request.param]
    monkeypatch.setattr(LogisticRegression, "library_fit", lambda *arguments: fault(library_fit(*arguments)))
    return request.param


@pytest.mark.parametrize(("jobs", "with_patients"), [("1", False), ("2", False), ("2", True)])
def test_the_command_writes_nothing(jobs, with_patients, disagreement, tmp_path, births):
    path = write_study(tmp_path, births, settings("low", "~ age + lwt"))
    before = set(tmp_path.rglob("*"))
    patients = ["--patients", tmp_path / "patients.csv"] if with_patients else []
    done = command("run", path, "--jobs", jobs, "--formats", "html", "--out", tmp_path / "out", *patients)
    assert done.exit_code == 2
    assert disagreement in " ".join(done.stderr.split())
    assert set(tmp_path.rglob("*")) == before


def test_python_gets_no_results(disagreement, births):
    with pytest.raises(clinval.ClinvalError, match=disagreement):
        clinval.run(settings("low", "~ age + lwt"), births)
