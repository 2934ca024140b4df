"""It runs outside the checkout, installed from a wheel or a git URL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, arguments), "-q", "--no-deps"], check=True
    )


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed(tmp_path, origin):
    if origin == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site = tmp_path / "site"
    pip("install", package, "--target", site)
    shutil.copy(ROOT / "examples" / "loans.csv", tmp_path)

    def run(*command):
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert str(site) in run(sys.executable, "-c", "import roughsql; print(roughsql.__file__)")
    assert (site / "roughsql" / "py.typed").exists()
    table = "loans.csv", "-d", "default", "--exclude", "id"
    assert json.loads(run(site / "bin" / "roughsql", "summary", *table, "--json"))["rows"] == 400
    run(site / "bin" / "roughsql", "report", *table, "--output", "loans.html")
    assert "employment" in (tmp_path / "loans.html").read_text()
