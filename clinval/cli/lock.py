"""clinval lock"""

from pathlib import Path

from clinval.cli.terminal import say
from clinval.config.loading import load_config
from clinval.errors import ClinvalError
from clinval.workflows.folder import LOCK, write_file
from clinval.workflows.lock import Lock, make_lock, read_lock


def lock(config_path: Path, out: Path | None) -> int:

    config = load_config(config_path)
    locked = make_lock(config, config_path.parent)
    target = out or config_path.parent / (config.protocol.lock if config.protocol else LOCK)
    if not target.exists():
        write_file(target, locked.to_yaml().encode())
    elif not _holds(target, locked):
        raise ClinvalError(
            f"{target} exists already and does not hold this plan. A lock is never overwritten: name another with "
            "`--out`."
        )
    say(f"Wrote {target}. Cite this SHA-256 fingerprint in the registration:\n{locked.fingerprint}")
    return 0


def _holds(path: Path, wanted: Lock) -> bool:
    try:
        return read_lock(path).fingerprint == wanted.fingerprint
    except ClinvalError:
        return False
