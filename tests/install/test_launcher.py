"""`./geo` in a project of one small package, which pip takes from a folder."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

WHEEL = {
    "small.py": "print('ran')",
    "small-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: small\nVersion: 1\n",
    "small-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "small-1.dist-info/RECORD": "",
}


@pytest.mark.slow
@pytest.mark.long
def test_an_install_that_was_cut_short_is_made_whole(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "geo", tmp_path)
    (tmp_path / "geo_site.py").write_text("import small")
    with zipfile.ZipFile(tmp_path / "small-1-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    os.environ.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(tmp_path))

    def output_with(lock):
        (tmp_path / "requirements.txt").write_text(lock)
        return subprocess.run([tmp_path / "geo"], capture_output=True, text=True).stdout

    assert output_with("small==1") == "ran\n"
    assert output_with("small==2") == ""
    next(tmp_path.glob(".venv/lib/*/site-packages/small.py")).unlink()
    assert output_with("small") == "ran\n"
