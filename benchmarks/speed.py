"""Times clinval beside R, on the same data in the same run: python benchmarks/speed.py [SUITE ...]

It needs Linux or macOS, and for the suites `resample` and `whole`, Rscript with rms, glmnet, mice and ranger.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cohorts
import pandas as pd
import workloads
from harness import PROJECT, Bench, heading, in_turns, row
from workloads import (
    BINARY,
    COMPETING,
    COX,
    CURVES,
    FEATURES,
    GAPS,
    KILLIP,
    LASSO,
    LINEAR,
    MFP,
    MULTIPLE,
    SIMPLE,
    SPLINES,
    SURVIVAL,
    TEN,
    settings,
)

ROTTERDAM = PROJECT / "configs" / "data" / "rotterdam.csv"
RECURRENCE = {"column": "rfs", "time": "years", "horizon": 5}
FEATURE_RESAMPLES = 100
IN_PYTHON = """
import json, sys, time, clinval
for config in json.load(open(sys.argv[1])):
    started = time.perf_counter()
    clinval.run(config)
    print("seconds", time.perf_counter() - started)
"""


def peer(task, path, formula, resamples):
    return ["Rscript", str(PROJECT / "benchmarks" / "peer.R"), task, str(path), formula, str(resamples)]


def trial_files(bench, gusto):
    if gusto:
        return gusto.resolve() / "gusto_3134.csv", gusto.resolve() / "gusto.csv"
    return bench.save(cohorts.infarction(3134), "small.csv"), bench.save(cohorts.infarction(40830), "large.csv")


def whole(bench, gusto):
    small = trial_files(bench, gusto)[0]
    config = settings(small, {"column": "day30"}, SIMPLE, thresholds=[0.1])
    cox = settings(ROTTERDAM, RECURRENCE, COX)
    sides = (bench, bench.release)

    def report(config, rounds):
        return in_turns([partial(side.run, config, formats="pdf,html") for side in sides], rounds)

    def first_and_later(config):
        for side in sides:
            side.forget_compiled_code()
        return report(config, 1), report(config, 3)

    cold_cox, warm_cox = first_and_later(cox)
    cold, warm = first_and_later(config)
    in_r = bench.time(*peer("whole", small, SIMPLE, 500)).seconds
    heading("Command", "Now", "0.2.0")
    row("`clinval run`: logistic, 3,134 patients, 500 resamples, PDF and HTML", *(f"{each:.1f} s" for each in warm))
    row(f"`Rscript` with `validate` and `calibrate` takes {in_r:.1f} s", *(f"{in_r / each:.1f} times" for each in warm))
    row("The same for Cox, 2,982 patients", *(f"{each:.1f} s" for each in warm_cox))
    for name, first, later in (("logistic", cold, warm), ("Cox", cold_cox, warm_cox)):
        row(
            f"The first {name} run after installing takes longer by",
            *(f"{a - b:.1f} s" for a, b in zip(first, later, strict=True)),
        )
    for name, arguments in (("check", [bench.config(config)]), ("--help", [])):
        seconds = in_turns([partial(side.clinval, name, *arguments) for side in sides])
        row(f"`clinval {name}`", *(f"{each:.2f} s" for each in seconds))


def release(bench, gusto):
    small, large = (bench.save(cohorts.registry(size), f"registry{size}.csv") for size in (1000, 20_000))
    logistic = settings(trial_files(bench, gusto)[0], {"column": "day30"}, SIMPLE, thresholds=[0.1])
    horizons = RECURRENCE | {"horizon": [1, 3, 5]}
    curves_with_gaps = f"{CURVES} + gappy + gappy_class"
    cases = {
        "Logistic, 3,134 patients": (logistic, 5000),
        "Cox, 2,982 patients": (settings(ROTTERDAM, RECURRENCE, COX), 3000),
        "The same at three horizons": (settings(ROTTERDAM, horizons, COX), 3000),
        "The gallery's fractional polynomials": (workloads.of_gallery("fractional"), 500),
        "Fractional polynomials, 1,000 patients": (settings(small, BINARY, CURVES, MFP), 500),
        "The same with 10 imputations": (settings(small, BINARY, curves_with_gaps, MFP, missing=MULTIPLE), 100),
        "Tuned Cox lasso, 20,000 patients": (settings(large, SURVIVAL, TEN, LASSO), 100),
        "10 imputations, 1,000 patients": (settings(small, BINARY, GAPS, missing=MULTIPLE), 500),
        "10 imputations, 20,000 patients": (settings(large, BINARY, GAPS, missing=MULTIPLE), 100),
        "The gallery's score": (workloads.of_gallery("score"), 200),
    }
    pairs = {name: (config, config, replicates) for name, (config, replicates) in cases.items()}
    pairs["The gallery's learners, with equal settings"] = (
        workloads.learners(recalibrate=False),
        workloads.learners(),
        60,
    )
    heading("Whole command, no report", "Resamples", "Now, s", "0.2.0, s", "Ratio")
    for name, (*configs, replicates) in pairs.items():
        sides = list(zip((bench, bench.release), configs, strict=True))
        for side, config in sides:
            side.run(config, 2)  # compiles what this work needs
        now, then = in_turns([partial(side.run, config, replicates) for side, config in sides], 1)
        row(name, f"{replicates:,}", f"{now:.1f}", f"{then:.1f}", f"{then / now:.1f}")


def resample(bench, gusto):
    small, large = trial_files(bench, gusto)
    death = {"column": "day30"}
    backward, lasso = {"selection": {"rule": "aic"}}, {"penalty": {"type": "lasso"}}
    killip, levels = {"type": "ordinal", "column": "Killip"}, {"Killip": {"levels": ["I", "II", "III", "IV"]}}
    weibull, forest, halves = {"baseline": "weibull"}, {"learner": "random_forest"}, {"folds": 2, "repeats": 1}
    cases = [
        (
            "Logistic, 3,134 patients",
            "`rms::validate`",
            "logistic",
            settings(small, death, SIMPLE, thresholds=[0.1]),
            200,
            10_000,
        ),
        ("Logistic, 40,830 patients", "`rms::validate`", "logistic", settings(large, death, SIMPLE), 15, 1000),
        ("Logistic, 27 coefficients", "`rms::validate`", "splines", settings(small, death, SPLINES), 100, 6000),
        ("Cox, 2,982 patients", "`rms::validate`", "cox", settings(ROTTERDAM, RECURRENCE, COX), 500, 6000),
        (
            "Linear, 40,830 patients",
            "`rms::validate`",
            "linear",
            settings(large, {"column": "weight"}, LINEAR),
            100,
            1500,
        ),
        (
            "Ordinal, 3,134 patients",
            "`rms::validate`",
            "ordinal",
            settings(small, killip, KILLIP, variables=levels),
            80,
            2500,
        ),
        (
            "Weibull, 2,982 patients",
            "`rms::validate`",
            "weibull",
            settings(ROTTERDAM, RECURRENCE, COX, weibull),
            150,
            4000,
        ),
        (
            "Forest of 500 trees, 3,134 patients",
            "`ranger`",
            "forest",
            settings(small, death, SIMPLE, forest, validation=halves),
            4,
            100,
        ),
        ("Backward AIC, 27 coefficients", "`step`", "step", settings(small, death, SPLINES, backward), 3, 800),
        ("Tuned lasso, 27 coefficients", "`cv.glmnet`", "lasso", settings(small, death, SPLINES, lasso), 3, 150),
    ]
    wide, gaps = bench.save(cohorts.registry(20_000), "registry.csv"), f"y {TEN} + gappy + gappy_class"
    cox_lasso = settings(wide, SURVIVAL, f"Surv(time, died) {TEN}", lasso)
    imputed = settings(wide, BINARY, gaps, missing={"method": "multiple"})
    cases += [
        ("Tuned Cox lasso, 20,000 patients", "`cv.glmnet`", "cox_lasso", cox_lasso, 2, 50),
        ("10 imputations, 20,000 patients", "`mice` and `glm`", "mice", imputed, 1, 50),
    ]
    heading("One resample", "Peer", "Peer, ms", "clinval, ms", "Ratio")
    for name, rival, task, config, in_r, many in cases:
        command = peer(task, config["dataset"]["path"], config["model"]["formula"], in_r)
        theirs = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1]) / in_r
        ours = bench.per_resample(config, many // 10, many)
        row(name, rival, f"{1000 * theirs:.1f}", f"{1000 * ours:.2f}", f"{theirs / ours:.0f}")


def spawning(bench, gusto):
    """The path of macOS and Windows, on any system."""
    config = settings(trial_files(bench, gusto)[0], {"column": "day30"}, SIMPLE)
    script = (
        "import sys, clinval, clinval.resampling.local_workers as local; local.can_fork = lambda: False; "
        "clinval.run(sys.argv[1], jobs=int(sys.argv[2]))"
    )
    heading("Without forking: logistic, 3,134 patients; seconds", "One core", "Two cores", "Ratio")
    for name, steps, replicates in (("Plain", {}, 20_000), ("Tuned lasso", LASSO, 1000)):
        bench.run(config | {"model": config["model"] | steps}, 2)  # compiles what this work needs
        path = bench.config(config | {"model": config["model"] | steps}, replicates)
        one, two = in_turns([partial(bench.time, sys.executable, "-c", script, path, jobs) for jobs in "12"], 1)
        row(f"{name}, {replicates:,} resamples", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}")


def scale(bench, gusto):
    paths = [bench.save(cohorts.registry(size), f"registry{size}.csv") for size in (2000, 100_000, 1_000_000)]
    heading(
        "10 predictors, 100 resamples, with the report", "100,000", "1,000,000", "Ratio", "Peak memory", "PDF", "HTML"
    )
    for name, outcome in (("Logistic", BINARY), ("Cox", SURVIVAL), ("Cause-specific Cox", COMPETING)):
        _, tenth, full = (bench.run(settings(path, outcome, TEN), 100, "pdf,html") for path in paths)
        sizes = [
            f"{(bench.folder / 'out' / file).stat().st_size / 1e6:.2f} MB" for file in ("report.pdf", "report.html")
        ]
        row(
            name,
            f"{tenth.seconds:.0f} s",
            f"{full.seconds:.0f} s",
            f"{full.seconds / tenth.seconds:.1f}",
            f"{full.gigabytes:.2f} GB",
            *sizes,
        )
    heading("A million rows", "Seconds", "Peak memory")
    for name, outcome in (("logistic", BINARY), ("Cox", SURVIVAL)):
        timing = bench.run(settings(paths[0], outcome, TEN, external=[{"path": paths[2]}]), formats="pdf,html")
        row(f"External validation, {name}, with the report", f"{timing.seconds:.1f}", f"{timing.gigabytes:.2f} GB")
    every_column = settings(paths[2], BINARY, "~ .")
    every_column["variables"] = {"gappy_class": {"levels": ["a", "b", "c"]}}
    for name, timing in {
        "`clinval predict`": bench.clinval("predict", "out/model.json", paths[2], "--out", "predicted.csv"),
        "`clinval check`, using all 20 columns": bench.clinval("check", bench.config(every_column), repeats=3),
        "A script that only calls `pandas.read_csv`": bench.time(
            sys.executable, "-c", f"import pandas; pandas.read_csv({str(paths[2])!r})", repeats=3
        ),
    }.items():
        row(name, f"{timing.seconds:.1f}", f"{timing.gigabytes:.2f} GB")


def features(bench, gusto):
    paths = [bench.save(cohorts.registry(size, 99), f"wide{size}.csv") for size in (1000, 20_000)]
    usual = {"bootstrap": {"replicates": FEATURE_RESAMPLES}}
    configs = {
        name: [usual | settings(path, outcome, formula, model, **others) for path in paths]
        for name, (outcome, formula, model, others) in FEATURES.items()
    }
    warm_ups = [small | {"bootstrap": {"replicates": 2}} for small, _ in configs.values()]
    in_one_process = in_python(bench, warm_ups + [config for pair in configs.values() for config in pair])
    timed = iter(in_one_process[len(warm_ups) :])
    heading("No report; seconds", "1,000, command", "1,000, Python", "20,000, command", "20,000, Python")
    for name, pair in configs.items():
        by_command = [bench.run(config, config["bootstrap"]["replicates"]).seconds for config in pair]
        row(name, *(f"{seconds:.1f}" for command in by_command for seconds in (command, next(timed))))


def commands(bench, gusto):
    paths = [bench.save(cohorts.registry(size), f"registry{size}.csv") for size in (1000, 20_000)]
    bench.run(settings(paths[0], BINARY, TEN), 2)  # compiles what this work needs
    heading("Other commands; seconds", "1,000", "20,000")
    small, large = (other_work(bench, path) for path in paths)
    for name in small:
        row(name, f"{small[name].seconds:.1f}", f"{large[name].seconds:.1f}")


def in_python(bench, configs):
    (bench.folder / "configs.json").write_text(json.dumps(configs, default=str))
    bench.time(sys.executable, "-c", IN_PYTHON, "configs.json")
    lines = (bench.folder / "log").read_text().splitlines()
    return [float(line.split()[1]) for line in lines if line.startswith("seconds")]


def other_work(bench, path):
    import pyreadstat

    config, data = settings(path, BINARY, TEN), pd.read_csv(path, usecols=[*TEN[2:].split(" + "), "y"])
    timings = {"500 resamples": bench.run(config)}
    timings["`verify`"] = bench.clinval("verify", "out")
    c = json.loads((bench.folder / "out" / "results.json").read_text())["performance"]["corrected"]["c"]["estimate"]
    (bench.folder / "paper.md").write_text(f"The optimism-corrected C statistic was {c:.2f}.\n\n" * 200)
    timings["`verify --without-data` of a manuscript of 200 paragraphs"] = bench.clinval(
        "verify", "out", "--without-data", "--manuscript", "paper.md"
    )
    plan = {
        "outcome": BINARY,
        "model": {"formula": TEN},
        "planning": {"prevalence": 0.2, "c": 0.77, "patients": len(data) // 10},
    }
    timings["`plan` for a tenth as many patients"] = bench.clinval("plan", bench.config(plan), "--out", "plan")
    timings |= {f"`render` to {name}": bench.clinval("render", "out", "--formats", name) for name in ("pdf", "docx")}
    timings["`predict`"] = bench.clinval("predict", "out/model.json", path)
    writers = {
        "csv.gz": lambda file: data.to_csv(file, index=False),
        "xlsx": lambda file: data.to_excel(file, index=False),
        "parquet": data.to_parquet,
        "dta": lambda file: pyreadstat.write_dta(data, file),
        "sav": lambda file: pyreadstat.write_sav(data, file),
        "xpt": lambda file: pyreadstat.write_xport(data, file),
        "rds": lambda file: __import__("rdata").write_rds(file, data),
    }
    for extension, write in writers.items():
        write(file := str(bench.folder / f"saved.{extension}"))
        timings[f"`check` of .{extension}"] = bench.clinval("check", bench.config(settings(file, BINARY, TEN)))
    return timings


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (whole, release, resample, spawning, features, commands, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(suites), help=f"some of: {', '.join(suites)}")
    parser.add_argument(
        "--gusto", type=Path, help="a folder with gusto.csv and gusto_3134.csv, in place of made-up data"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for name in (name for name in suites if name in arguments.suites):
            suites[name](bench, arguments.gusto)
