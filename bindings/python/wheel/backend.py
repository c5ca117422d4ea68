"""Makes the wheel: an install of tenon that is also a Python package. Usage: backend.py BUILD_FOLDER WHEEL_FOLDER

It is also the build backend that pyproject.toml names. pip then builds with the compiler and the libraries that CMake
finds, and with any options in CMAKE_ARGS.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from private_libraries import make_private
from wheel.wheelfile import WheelFile

ROOT = Path(__file__).resolve().parents[3]
VERSION = re.findall(r"project\(tenon VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
TAG = f"cp312-abi3-linux_{platform.machine()}"
FOR_CXX = ("include", "lib/cmake")  # nothing can link to libraries that have been renamed

METADATA = f"""\
Metadata-Version: 2.4
Name: tenon
Version: {VERSION}
Summary: Joins a main flow of rows to lookups of any size, and accounts for every row
License-Expression: MIT
Requires-Python: >=3.12
Description-Content-Type: text/markdown

"""


def replace_links(folder: Path) -> None:
    """A wheel holds no links. Each library moves to the name by which it is loaded, which ends with a version."""
    links = {link: link.resolve() for link in folder.rglob("*") if link.is_symlink()}
    for link, target in links.items():
        link.unlink()
        if link.suffix != ".so":
            target.rename(link)


def pack(build: Path, folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as stage:
        package, info = Path(stage, "tenon"), Path(stage, f"tenon-{VERSION}.dist-info")
        for component in ([], ["--component", "python"]):
            install = ["cmake", "--install", str(build), "--prefix", str(package), *component]
            subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        for unused in FOR_CXX:
            shutil.rmtree(package / unused)
        replace_links(package)
        make_private(package)

        info.mkdir()
        shutil.copy(ROOT / "LICENSE", info)
        (info / "METADATA").write_text(METADATA + (ROOT / "README.md").read_text())
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: tenon\nRoot-Is-Purelib: false\nTag: {TAG}\n")
        (info / "entry_points.txt").write_text("[console_scripts]\ntenon = tenon.__main__:main\n")
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"tenon-{VERSION}-{TAG}.whl"
        with WheelFile(path, "w") as wheel:
            wheel.write_files(stage)
    return path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    build = ROOT / "build/pip"
    options = ["-DTENON_TESTS=OFF", f"-DTENON_PYTHON={sys.executable}", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
    subprocess.run(["cmake", "-S", str(ROOT), "-B", str(build), "--preset", "release", *options], check=True)
    subprocess.run(["cmake", "--build", str(build), "--target", "tenon_python"], check=True)
    return pack(build, Path(wheel_directory)).name


if __name__ == "__main__":
    print(pack(Path(sys.argv[1]), Path(sys.argv[2])))
