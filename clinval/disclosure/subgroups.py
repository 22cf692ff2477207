"""Reaches the subgroups of every model, each beside the sample that they divide."""

from collections.abc import Callable
from typing import Any, cast

from clinval.storage.findings import Findings, Sample, Subgroups


def with_subgroups(findings: Findings, change: Callable[[Subgroups, Sample], Subgroups]) -> Findings:
    def changed(of_model: Any, sample: Sample) -> Any:
        of_model = of_model.replace(subgroups=of_model.subgroups and change(of_model.subgroups, sample))
        if compared := getattr(of_model, "comparison", None):
            return of_model.replace(comparison={name: changed(other, sample) for name, other in compared.items()})
        return of_model

    external = {name: changed(data, data.sample) for name, data in findings.external.items()}
    return cast(Findings, changed(findings.replace(external=external), findings.sample))
