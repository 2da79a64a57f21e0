"""An earlier release, which runs its own benchmark beside ours."""

import os
import subprocess
import tempfile
from pathlib import Path

from catalog.common.errors import Problem

# Not our PYTHONPATH, under which it would run our code, nor any setting or key.
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR")


class EarlierRelease:
    def __init__(self, executable: Path) -> None:
        self._executable = executable.absolute()
        self.version = self.geo("--version").strip().rpartition(" ")[2]

    def geo(self, *arguments: str) -> str:
        """Run one of its commands in an empty data folder, and return what it printed."""
        with tempfile.TemporaryDirectory(prefix="geo-earlier-") as folder:
            inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
            environment = {**inherited, "GEO_HOME": folder}
            command = [str(self._executable), *arguments]
            try:
                done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
            except OSError as error:
                raise Problem(f"{self._executable} cannot be run: {error.strerror}.") from None
        if done.returncode:
            raise Problem(f"{' '.join(command)} failed: {done.stderr[-1000:]}")
        return done.stdout
