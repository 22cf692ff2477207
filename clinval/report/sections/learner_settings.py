"""The table of a learner's settings, with how each came by its value."""

from clinval.report.blocks import Row, Table
from clinval.report.context import Context
from clinval.storage.findings import LearnerSummary, Setting


def settings_table(r: Context, name: str | None, summary: LearnerSummary) -> Table:
    """`name` is that of a compared model."""
    is_estimator = "estimator" in summary.settings
    rows = []
    for setting in summary.every_setting or _of_older_folder(summary):
        title = setting.name if is_estimator else r.text("learners.setting_title", key=setting.name)
        shares = {tried: share for tried, share in summary.tuned.get(setting.name, {}).items() if share}
        origin = r.text("learners.origin", origin=setting.origin, shares=shares)
        rows.append(Row([title, _value(r, setting), origin]))
    header = ["Setting", "Value", "How it was chosen"]
    stored = r.record.compared.get(name) if name else r.record.model
    note = r.text("learners.settings_note", summary=summary, is_estimator=is_estimator, line=stored and stored.line)
    return Table("learner-settings", r.text("learners.settings", name=name), header, rows, note, len(header))


def _of_older_folder(summary: LearnerSummary) -> list[Setting]:
    """It does not tell a default from the user's choice."""
    return [
        Setting(name=key, value=value, origin="tuned" if key in summary.tuned else None)
        for key, value in summary.settings.items()
    ]


def _value(r: Context, setting: Setting) -> str:
    if isinstance(setting.value, bool):
        return "Yes" if setting.value else "No"
    if setting.value == str(None):
        return "Not set"
    return setting.value if isinstance(setting.value, str) else r.style.short(setting.value, 6)
