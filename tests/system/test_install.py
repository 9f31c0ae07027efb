"""The distribution as users install it, away from the checkout."""

import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.harness import Process

ROOT = Path(__file__).parents[2]


def test_the_wheel_adds_only_its_own_packages_and_serves_the_demo(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert all(name.startswith("ripplecast") for name in wheel.namelist())
        page = {
            f"ripplecast_api/desk/{file.name}"
            for file in (ROOT / "services/api/ripplecast_api/desk").iterdir()
        }
        assert page <= set(wheel.namelist())
        wheel.extractall(tmp_path / "installed")

    # With -S no .pth file is read, so the checkout cannot stand in for a file that the wheel lacks.
    paths = [str(tmp_path / "installed"), sysconfig.get_path("purelib")]
    script = f"import sys; sys.path += {paths!r}; from ripplecast_cli.main import main; main()"
    with Process(tmp_path, "demo", command=[sys.executable, "-S", "-c", script]) as demo:
        assert demo.ready().http.get("/cascades").json()["cascades"]
        assert demo.http.get("/predict/users").json()["users"]
        assert "desk/main.js" in demo.http.get("/").text and demo.http.get("/desk/main.js").is_success
        assert demo.stop() == 0
