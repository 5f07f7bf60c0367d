"""What an install found in one file, so that an uninstall can put it back."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memsvc.config import user_config_path
from memsvc.errors import ConfigError
from memsvc.store.workspace.atomic import put_file

_VERSION = 1


@dataclass
class Receipt:
    file: str
    version: int = _VERSION
    # The file and the folders above it that the install made, innermost first.
    created: list[str] = field(default_factory=list)
    # The file's text, if it was only white space.
    blank: str | None = None
    # By place, the text of a switch, a name or an empty container; None where there was nothing. Never other values.
    before: dict[str, str | None] = field(default_factory=dict)
    # Places that the user had filled, and that therefore stay.
    theirs: list[str] = field(default_factory=list)

    def save(self) -> None:
        path = receipt_path(Path(self.file))
        path.parent.mkdir(parents=True, exist_ok=True)
        put_file(path, json.dumps(asdict(self), indent=2).encode() + b"\n")


def receipt_path(file: Path) -> Path:
    digest = hashlib.sha256(bytes(file)).hexdigest()[:12]
    return user_config_path().parent / "installs" / f"{file.stem.lstrip('.')}-{digest}.json"


def load_receipt(file: Path) -> Receipt:
    """An empty one if there is none."""
    path = receipt_path(file)
    try:
        receipt = Receipt(**json.loads(path.read_bytes()))
        if receipt.version != _VERSION:
            raise ValueError(f"it has version {receipt.version}")
        if not all(map(isinstance, (receipt.created, receipt.before, receipt.theirs), (list, dict, list))):
            raise ValueError("a field has the wrong type")
    except FileNotFoundError:
        return Receipt(str(file))
    except (OSError, ValueError, TypeError) as error:
        raise ConfigError(f"the install receipt {path} cannot be read ({error}); delete it and try again") from error
    return receipt
