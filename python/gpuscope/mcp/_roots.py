"""The folders that the server may read, and the profiles that it holds open.

The checks here give a clear message. The child enforces the roots itself, for each file that it
opens: see src/cli/shell/confinement.h.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .._child import Child
from .._errors import Error
from .._profile import Profile

_MOST_PROFILES, _MOST_NAMES, _MOST_DEPTH = 4, 60, 4

Stamp = tuple[str, int, int]


def _files(capture: str) -> Iterator[str]:
    yield capture
    for folder, subfolders, names in os.walk(capture):
        yield from (os.path.join(folder, name) for name in names)
        if len(Path(folder).relative_to(capture).parts) >= _MOST_DEPTH:
            subfolders.clear()


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return path, 0, 0
    return path, status.st_size, status.st_ctime_ns


class _ConfinedProfile(Profile):
    def __init__(self, roots: Roots, captures: tuple[str, ...]):
        self._confinement = [str(root) for root in roots.folders], roots.check
        self.stamps: set[Stamp] = set()
        super().__init__(*captures, nsys=roots.nsys)

    def _start(self, words: list[str]) -> Child:
        return Child(words, *self._confinement)


class Roots:
    """`check` is called during each wait, and may raise to cancel it."""

    def __init__(self, folders: list[Path], nsys: str | None, check: Callable[[], None]):
        self.folders, self.nsys, self.check = folders, nsys, check
        self._profiles: dict[tuple[str, ...], _ConfinedProfile] = {}  # the last used comes last

    def _holds(self, path: Path) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(root) for root in self.folders)

    def find(self, given: str) -> str:
        """Absolute, with its links kept, since a file's name can state its rank."""
        path = self.folders[0] / given
        if "\0" in given or not self._holds(path):
            roots = ", ".join(map(str, self.folders))
            raise Error(f"{given!r} is outside the folders that this server may read: {roots}")
        if os.path.exists(path):
            return str(path)
        parents = Path(os.path.realpath(path)).parents
        folder = next(folder for folder in parents if os.path.isdir(folder))
        entries = os.scandir(folder) if self._holds(folder) else ()
        names = sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        raise Error(f"{given!r} does not exist; {folder} holds {names[:_MOST_NAMES]}{more}")

    def open(self, captures: tuple[str, ...]) -> Profile:
        """It is loaded again if a file has changed, as when a program is recorded anew."""
        stamps = {_stamp(path) for capture in captures for path in _files(capture)}
        profile = self._profiles.pop(captures, None)
        if not profile or profile.closed or profile.stamps != stamps:
            if profile:
                profile.close()
            profile = _ConfinedProfile(self, captures)
            profile.stamps = stamps
        self._profiles[captures] = profile
        if len(self._profiles) > _MOST_PROFILES:
            self._profiles.pop(next(iter(self._profiles))).close()
        return profile
