"""Fetches ONNX Runtime and the default model, each checked against its pin: fetch_parts.py cpu|cuda FOLDER"""

import hashlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen
from zipfile import ZipFile

HERE = Path(__file__).resolve().parent
MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_PINS = HERE.parents[1] / "crates/stack/pins/model.sha256"


def fetch_runtime(device: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as wheels:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", wheels]
        kind = ["--python-version", "3.14", "--platform", f"manylinux_2_28_{platform.machine()}"]
        subprocess.run([*download, *kind, "--require-hashes", "-r", HERE / f"onnxruntime-{device}.txt"], check=True)
        with ZipFile(next(Path(wheels).iterdir())) as wheel:
            for path in wheel.namelist():
                if (name := Path(path).name).startswith("libonnxruntime"):
                    (folder / f"{name.partition('.')[0]}.so").write_bytes(wheel.read(path))


def fetch_model(folder: Path) -> None:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    for pinned, name in map(str.split, MODEL_PINS.read_text().splitlines()):
        with urlopen(f"{hub}/{MODEL}/resolve/main/{name}", timeout=300) as response:
            content = response.read()
        if (actual := hashlib.sha256(content).hexdigest()) != pinned:
            sys.exit(f"{name} has SHA-256 {actual}, not the pinned {pinned}")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    _, device, parts = sys.argv
    fetch_runtime(device, Path(parts, "lib"))
    fetch_model(Path(parts, "model"))
