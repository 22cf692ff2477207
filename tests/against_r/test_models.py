"""Fits, stability and performance equal R's. tests/reference holds the R code for each expected value."""

import numpy as np
import pytest
from helpers import LIVER, MGUS, R, close, estimates, example, limits, liver, run

from clinval.measures.observed import incidence_of


def assert_table(results, expected, rel=1e-6):
    assert results.coefficients.index.tolist() == np.atleast_1d(expected["term"]).tolist()
    assert estimates(results) == close(np.atleast_1d(expected["estimate"]).tolist(), rel)
    assert results.coefficients.se.tolist() == close(np.atleast_1d(expected["se"]).tolist(), rel)


def assert_measures(found, expected, rel=1e-6):
    assert {key: found[key]["estimate"] for key in expected} == close(expected, rel)


def assert_validate(performance, expected):
    for key, values in expected.items():
        assert [performance["apparent"][key]["estimate"], *limits(performance["corrected"][key])] == close(values, 1e-6)


def family(size, clusters):
    return np.arange(1, size + 1) * 7 % clusters


class TestBinary:
    expected = R["binary"]

    @pytest.fixture(scope="class")
    @staticmethod
    def results():
        return run(
            example("nwtco"),
            "relapse",
            "relapse ~ histology + stage + rcs(age, 4)",
            100,
            123,
            thresholds=[0.2],
            interval="rms",
        )

    def test_model(self, results):
        assert_table(results, self.expected["model"])
        tests = results.to_dict()["diagnostics"]["term_tests"]
        assert [test["statistic"] for test in tests] == close(self.expected["term_tests"], 1e-5)

    def test_equals_rms_validate(self, results):
        assert_validate(results.to_dict()["performance"], self.expected["validate"])

    def test_other_measures(self, results):
        performance = results.to_dict()["performance"]
        assert_measures(performance["corrected"] | performance["thresholds"][0]["measures"], self.expected["corrected"])
        assert performance["apparent"]["ici"]["estimate"] == close(self.expected["apparent"]["ici"])
        assert performance["apparent"]["c"]["se"] == close(self.expected["c_se"])

    def test_stability(self, results):
        found = results.to_dict()["stability"]
        assert [*limits(found["mape_overlap"]), found["mape_overlap"]["mc_se"]] == close(self.expected["mape_overlap"])
        assert_measures(found, {key: self.expected[key] for key in ("mape_all", "mape_out_of_bag")})
        assert found["classification"][0]["instability"] == close(self.expected["classification"])
        curve = found["classification_by_threshold"]
        assert np.interp(0.2, curve["x"], curve["middle"]) == close(self.expected["classification"], 0.1)

    def test_patients_and_coefficients_over_refits(self, results):
        assert results.patients.iloc[:5, 1:].to_numpy() == close(np.array(self.expected["patients"]))
        spreads = [row["bootstrap"]["se"] for row in results.to_dict()["model"]["coefficients"]]
        assert spreads == close(self.expected["coefficient_sd"])

    def test_a_reference_level_held_by_two_patients(self, births):
        births["group"] = np.where(births.ptl > 1, "c", "b")
        births.loc[[4, 149], "group"] = "a"
        found = run(births, "low", "~ age + ht + group", 200, 7).to_dict()
        assert found["bootstrap"]["used"] == 200
        assert found["bootstrap"]["deficient_terms"] == {"group": self.expected["sparse"]["lacking"]}
        assert found["bootstrap"]["separated_terms"]["group"] > 50
        assert found["stability"]["mape_all"]["estimate"] == close(self.expected["sparse"]["mape_all"], 1e-5)
        assert sum("`group`" in warning for warning in found["warnings"]) == 2

    def test_cluster_robust_errors(self, births):
        results = run(births.assign(family=family(189, 40)), "low", "~ age + smoke", dataset={"cluster": "family"})
        assert_table(results, self.expected["clustered"])
        age = results.coefficients.loc["age"]
        assert (age.upper - age.estimate) / age.se == close(2.02269092, 1e-8)  # t on 39 degrees of freedom


class TestContinuous:
    expected = R["continuous"]
    formula = "bwt ~ rcs(age, 3) + log(lwt) + race * smoke"

    def test_model_and_performance(self, births):
        results = run(births, "bwt", self.formula, 100, 5, interval="rms")
        found = results.to_dict()
        assert_table(results, self.expected["model"])
        assert results.coefficients.lower.tolist() == close(self.expected["model"]["lower"])
        assert results.coefficients.p.tolist() == close(self.expected["model"]["p"])
        assert found["diagnostics"]["term_tests"][-1]["p"] == close(self.expected["interaction_p"])
        assert_validate(found["performance"], self.expected["validate"])
        assert_measures(found["performance"]["corrected"], self.expected["corrected"])

    def test_cluster_robust_errors(self, births):
        results = run(births.assign(family=family(189, 40)), "bwt", self.formula, dataset={"cluster": "family"})
        assert_table(results, self.expected["clustered"])


class TestSurvival:
    expected = R["survival"]

    @pytest.mark.parametrize(("case", "last"), [("plain", "oedema"), ("stratified", "strata(oedema)")])
    def test_heavy_ties(self, case, last):
        results, expected = (
            run(liver(), LIVER, f"~ age + log(bili) + {last}", 30, 11, thresholds=[0.3], interval="rms"),
            self.expected[case],
        )
        performance = results.to_dict()["performance"]
        assert_table(results, expected["model"])
        assert_measures(performance["apparent"], {k: v for k, v in expected["apparent"].items() if k != "net_benefit"})
        assert_measures(performance["corrected"] | performance["thresholds"][0]["measures"], expected["corrected"])
        assert results.stability.estimate["mape_all"] == close(expected["mape_all"])
        assert performance["apparent"]["c"]["se"] == close(expected["c_se"])
        assert results.to_dict()["sample"]["median_follow_up"] == self.expected["median_follow_up"]

    @pytest.mark.parametrize(
        ("case", "formula", "model", "outcome"),
        [
            ("breslow", "~ age + log(bili) + strata(sex, oedema)", {"ties": "breslow"}, {"horizon": 3.1}),
            ("interaction", "~ log(bili) + age * strata(oedema)", {}, {}),
            ("offset", "~ age + offset(log(bili))", {}, {}),
            ("censored", "~ age + log(bili)", {}, {"horizon": 5, "censor_at_horizon": True}),
        ],
    )
    def test_variants(self, case, formula, model, outcome):
        results, expected = run(liver(), LIVER | outcome, formula, model=model), self.expected[case]
        assert_table(results, expected["model"])
        if "risks" in expected:
            assert results.patients.prediction[:5].tolist() == close(expected["risks"])

    def test_cluster_robust_errors(self):
        data = liver().assign(family=family(418, 60))
        results = run(data, LIVER, "~ age + log(bili) + strata(sex)", dataset={"cluster": "family"})
        assert_table(results, self.expected["clustered"])

    @pytest.mark.parametrize(("case", "last"), [("trend", "oedema"), ("stratified_trend", "strata(oedema)")])
    def test_proportional_hazards(self, case, last):
        found = run(liver(), LIVER | {"time": "years"}, f"~ age + log(bili) + {last}").to_dict()["diagnostics"]
        assert [test["statistic"] for test in found["proportional_hazards"]] == close(self.expected[case], 1e-6)

    def test_observed_risk_has_greenwoods_variance(self):
        data, (risk, error) = liver(), self.expected["observed"]
        status = (data.failure * (data.tied <= 5.1)).to_numpy()
        observed, influence = incidence_of(np.minimum(data.tied, 5.1).to_numpy(), status, np.ones(len(data)))
        assert (observed, influence @ influence) == close((risk, error**2))


class TestCompetingRisks:
    expected = R["competing"]

    @pytest.mark.parametrize("model", ["cause_specific", "fine_gray"])
    def test_model_and_performance(self, model):
        results = run(
            example("mgus2").dropna(), MGUS, "~ age + sex + mspike", model={"competing": model}, thresholds=[0.1]
        )
        expected, performance = self.expected[model], results.to_dict()["performance"]
        assert estimates(results) == close(expected["estimate"], 1e-6)
        assert results.coefficients.se.tolist() == close(expected["se"], 1e-5)
        assert results.patients.prediction[:5].tolist() == close(expected["risks"], 1e-6)
        benefit = performance["curves"]["net_benefit"]
        at_threshold = {"net_benefit": {"estimate": benefit["middle"][benefit["x"].index(0.1)]}}
        assert_measures(performance["apparent"] | at_threshold, expected["apparent"])

    def test_wolbers_c_and_slope(self):
        data = example("mgus2").dropna()
        data["risk"] = run(data, MGUS, "~ age + sex + mspike").patients.prediction.round(4).to_numpy()
        data["months"] += np.arange(1, len(data) + 1) / 1e4
        found = run(data, MGUS, None, model={"predictions": "risk"}).to_dict()
        assert_measures(found["external"]["data"]["performance"], self.expected["untied"])

    def test_observed_risk(self):
        data, (risk, error) = example("mgus2").dropna(), self.expected["observed"]
        status = data.status.map({"censored": 0, "progression": 1, "death": 2}) * (data.months <= 120.5)
        observed, influence = incidence_of(
            np.minimum(data.months, 120.5).to_numpy(), status.to_numpy(), np.ones(len(data))
        )
        assert (observed, influence @ influence) == close((risk, error**2), 1e-5)
