"""Everything that a run stores, and that a report is made from."""

from dataclasses import dataclass, field
from typing import Any

from clinval.config.schema import Config
from clinval.storage.findings import Findings
from clinval.storage.model_file import ModelFile
from clinval.storage.stored import Count, Stored, StoredFile

MODEL = "model.json"


class Source(Stored):
    """A data set, as it was read."""

    file: str | None
    reading: tuple[str, ...]
    rows: int | None
    skipped: dict[str, Count]
    """Rows that are not patients: `empty`, listed in `skip_rows`, or not matching `where`."""
    sha256: str
    """Of the columns that were used, whatever the file's format."""
    columns: dict[str, str]
    """The check digits of each."""
    labels: dict[str, str]
    units: dict[str, str]
    dialect: dict[str, str]
    headers: dict[str, str]
    """The file's spelling of each column that the config spells otherwise."""
    positions: dict[str, int]
    """Of the columns that were used, counted from 1."""


class Provenance(StoredFile):
    description = "a provenance.json of clinval"

    date: str
    versions: dict[str, str]
    plan: dict[str, str]
    """The settings that decide the numbers."""
    config_sha256: str
    """Of the plan."""
    data: Source
    external: dict[str, Source]
    not_exact_in_r: tuple[str, ...]
    """The steps that replicate.R can only approximate."""
    seconds: dict[str, float]
    files: dict[str, str]
    """The SHA-256 of each file that clinval last wrote into the folder."""

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        for source in (content["data"], *content["external"].values()):
            source.update({"skipped": {}, "units": {}, "positions": {}} | source)
        return content


@dataclass(frozen=True)
class Record:
    config: Config
    findings: Findings
    model: ModelFile | None
    provenance: Provenance
    lock: str | None = None
    """The text of the protocol's lock file."""
    compared: dict[str, ModelFile] = field(default_factory=dict)
    """The compared models that have a stored form, by name."""

    def model_files(self) -> dict[str, ModelFile]:
        each = [self.model, *map(self.compared.get, self.config.compare)]
        return {name: model for name, model in zip(model_names(self.config), each, strict=True) if model}


def model_names(config: Config) -> list[str]:
    """Of the file for each model. A compared one goes by its number, since its name may be any text."""
    return [MODEL, *(f"compared-{number + 1}.json" for number in range(len(config.compare)))]
