"""xlab where nothing can be written, and the two lists of what it needs."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_compiled_code_runs_from_a_read_only_install_and_home(tmp_path):
    """Permissions do not stop root, so a file stands where each cache's folder would go."""
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    (tmp_path / "double.py").write_text(
        "from xlab.threads import compiled\n@compiled()\ndef double(x): return 2 * x\n"
        "print(double(21), len(double.signatures))"
    )
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [sys.executable, tmp_path / "double.py"]
    assert subprocess.check_output(command, env=os.environ | places).split() == [b"42", b"1"]


def test_conda_is_asked_for_the_same_libraries_as_pip():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = re.findall(r"- (\S+)", (ROOT / "environment.yml").read_text("utf-8"))
    assert {need.replace("torch", "pytorch-cpu") for need in needed} <= set(listed)
