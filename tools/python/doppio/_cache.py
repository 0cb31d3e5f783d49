"""Compiled libraries on disk, by content.

An entry is a folder, named by its job's key, with a library, its header and a record. It comes and
goes by a rename and never changes, so processes need no lock. Its time is that of its last use.
"""

import contextlib
import errno
import json
import os
import shutil
import tempfile
import time
import uuid
import warnings
from pathlib import Path

from doppio._errors import CompileError, RunError
from doppio._job import LIBRARY, Job, file_digest
from doppio._library import Library

_RECORD = "record.json"
_DRAFT = "draft-"
_DEFAULT_MEGABYTES = 4096
_LONGEST_COMPILATION = 24 * 3600  # seconds; an older draft is what a killed process left
_TRIMS_PER_FILL = 64
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


def load_or_compile(job: Job) -> tuple[Library, list[str]]:
    """The job's library, and the compiler's warnings."""
    limit = _limit()
    cache = _open() if limit else None
    key = job.key() if cache else None
    if cache and key:
        if found := _load(cache / key):
            return found
        if draft := _make_draft(cache):
            try:
                messages = job.run(draft)
                library = Library(draft / LIBRARY)
                if job.key() == key:  # Otherwise a file changed while it was compiled.
                    _store(draft, cache / key, messages, limit)
                return library, messages
            except (OSError, RunError):
                pass  # The cache's disk is full, or its files may not be executed.
            except CompileError as error:
                if not any(os.strerror(code) in str(error) for code in _DISK_FULL):
                    raise
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    with tempfile.TemporaryDirectory(prefix="doppio-") as folder:
        messages = job.run(Path(folder).absolute())
        return Library(Path(folder, LIBRARY)), messages


def _limit() -> int:
    text = os.environ.get("DOPPIO_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise ValueError(f"DOPPIO_CACHE_MB must be a whole number of megabytes, not {text!r}")
    return int(text) * 2**20


def _open() -> Path | None:
    """The cache's folder, if it can be made and no other user can put code there."""
    try:
        shared = Path(os.environ.get("XDG_CACHE_HOME", ""))
        root = os.environ.get("DOPPIO_CACHE") or (
            (shared if shared.is_absolute() else Path.home() / ".cache") / "doppio"
        )
        folder = Path(root, "libraries").absolute()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        message = f"doppio does not use its cache, since another user can write to {folder}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None
    return folder


def _digests(entry: Path) -> list[str]:
    return [file_digest(entry / LIBRARY), file_digest((entry / LIBRARY).with_suffix(".h"))]


def _load(entry: Path) -> tuple[Library, list[str]] | None:
    if not os.path.lexists(entry):
        return None
    with contextlib.suppress(OSError, RunError, ValueError, KeyError, TypeError):
        record = json.loads((entry / _RECORD).read_bytes())
        if record["key"] == entry.name and record["digests"] == _digests(entry):
            _mark_used(entry)
            return Library(entry / LIBRARY), list(record["warnings"])
    _remove(entry)
    return None


def _mark_used(entry: Path) -> None:
    # The file system's own clock ticks too slowly to order two uses.
    now = time.time_ns()
    with contextlib.suppress(OSError):
        os.utime(entry, ns=(now, now))


def _make_draft(cache: Path) -> Path | None:
    try:
        return Path(tempfile.mkdtemp(prefix=_DRAFT, dir=cache))
    except OSError:
        return None


def _store(draft: Path, entry: Path, messages: list[str], limit: int) -> None:
    # The rename fails if another process was first.
    with contextlib.suppress(OSError):
        size = _size(draft)
        if size > limit:
            return
        record = {"key": entry.name, "digests": _digests(draft), "warnings": messages}
        (draft / _RECORD).write_text(json.dumps(record))
        draft.rename(entry)
        _mark_used(entry)
        # Trimming reads every entry, so it is done by chance, for which the key is the dice.
        if int(entry.name, 16) % limit < size * _TRIMS_PER_FILL:
            _trim(entry.parent, limit)


def _size(entry: Path) -> int:
    return sum(file.stat().st_size for file in entry.iterdir())


def _trim(cache: Path, limit: int) -> None:
    """Removes the entries that were used longest ago. A loaded library stays mapped."""
    entries = []
    for entry in cache.iterdir():
        with contextlib.suppress(OSError):
            used = entry.stat().st_mtime
            if not entry.name.startswith(_DRAFT):
                entries.append((used, _size(entry), entry))
            elif used < time.time() - _LONGEST_COMPILATION:
                _remove(entry)
    total = 0
    for _, size, entry in sorted(entries, reverse=True):
        total += size
        if total > limit:
            _remove(entry)


def _remove(entry: Path) -> None:
    with contextlib.suppress(OSError):
        removed = entry.rename(entry.with_name(_DRAFT + uuid.uuid4().hex))
        shutil.rmtree(removed) if removed.is_dir() else removed.unlink()
