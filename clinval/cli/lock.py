"""clinval lock"""

from pathlib import Path

from clinval.cli.terminal import say
from clinval.config.loading import load_config
from clinval.errors import ClinvalError
from clinval.workflows.folder import LOCK, write_file
from clinval.workflows.lock import make_lock


def lock(config_path: Path, out: Path | None) -> int:

    config = load_config(config_path)
    locked = make_lock(config, config_path.parent)
    target, content = (
        out or config_path.parent / (config.protocol.lock if config.protocol else LOCK),
        locked.to_yaml().encode(),
    )
    if target.exists() and (target.is_dir() or target.read_bytes() != content):
        raise ClinvalError(
            f"{target} exists already and does not hold this plan. A lock is never overwritten: name another with "
            "`--out`."
        )
    write_file(target, content)
    say(f"Wrote {target}. Cite this SHA-256 fingerprint in the registration:\n{locked.fingerprint}")
    return 0
