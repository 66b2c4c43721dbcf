"""The programs that the suite times. Each is built or installed when it is first asked for."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

from suite.process import BENCHES, ROOT, BenchmarkError, Command, Figures, reported

PEERS = BENCHES / "peers"
JOBS = BENCHES / "jobs"
WORK = BENCHES / "target"
PYTORCH = "pytorch-cpu=2.13.0"


def build(folder: Path, arguments: Command, toolchain: Command = ()) -> dict[str, Path]:
    """Builds with `--release`, and returns the path of each program and shared library by name."""
    cargo = ["cargo", *toolchain, "build", "--release", "--message-format=json-render-diagnostics"]
    process = subprocess.run([*cargo, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE)
    built = {}
    for message in map(json.loads, process.stdout.splitlines()):
        if message.get("executable") or "cdylib" in message.get("target", {}).get("kind", []):
            built[message["target"]["name"]] = Path(message["filenames"][0])
    return built


def put_aside(program: Path, name: str) -> Path:
    """Returns a copy of a program, which a later build with other features cannot replace."""
    WORK.mkdir(exist_ok=True)
    return Path(shutil.copy(program, WORK / name))


def install(name: str, conda: Sequence[str], pip: Sequence[str]) -> Path:
    """Returns the Python of an environment with these packages from conda-forge and PyPI."""
    digest = hashlib.sha256(repr((conda, pip)).encode()).hexdigest()[:8]
    prefix = WORK / f"{name}-{digest}"
    python = prefix / "bin/python"
    if not (prefix / "installed").exists():
        print(f"installing {name}", file=sys.stderr)
        create: Command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, "pip", *conda], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *pip], check=True)
        (prefix / "installed").touch()
    return python


def requirements(file: Path) -> list[str]:
    """Returns the packages in a file of requirements."""
    return [line for line in file.read_text().splitlines() if not line.startswith("#")]


class Tools:
    """Our programs, the peers' and the data."""

    @cached_property
    def data(self) -> Path:
        """The folder of public models and tables."""
        if "POZZOLAN_DATA" not in os.environ:
            raise BenchmarkError("set POZZOLAN_DATA to the folder that docs/benchmarks.md lists")
        return Path(os.environ["POZZOLAN_DATA"]).resolve()

    @cached_property
    def pozzolan(self) -> Path:
        """The command, as users build it."""
        return put_aside(build(ROOT, ["--locked", "--bin=pozzolan"])["pozzolan"], "pozzolan")

    def bench(self, workload: str, threads: int = 1) -> Callable[[], Figures]:
        """Returns a call that runs one workload of `pozzolan bench`."""
        options = ["--json", "--device=cpu", f"--threads={threads}"]
        return partial(reported, [self.pozzolan, "bench", workload, *options], threads)

    @cached_property
    def workspace(self) -> dict[str, Path]:
        """The workspace's benchmarks, the command with MPI and the Python package's module."""
        packages = ["--package=pozzolan-cli", "--package=pozzolan-python"]
        features = "--features=pozzolan-cli/mpi,pozzolan-python/extension"
        targets = ["--bins", "--lib", "--bench=queries", "--bench=serve", "--bench=rust_side"]
        os.environ.setdefault("PYO3_PYTHON", sys.executable)
        os.environ["PYO3_BUILD_EXTENSION_MODULE"] = "1"
        built = build(ROOT, ["--locked", *packages, features, *targets])
        return built | {"pozzolan": put_aside(built["pozzolan"], "pozzolan-mpi")}

    @cached_property
    def package(self) -> Path:
        """A folder for PYTHONPATH that has the Python package."""
        package = WORK / "python/pozzolan"
        shutil.rmtree(package, ignore_errors=True)
        shutil.copytree(ROOT / "frontends/python/pozzolan", package)
        shutil.copy(self.workspace["pozzolan_python"], package / "_native.abi3.so")
        return package.parent

    @cached_property
    def python(self) -> Path:
        """The Python for the scripts in `jobs`."""
        return install("jobs", ["python=3.11", PYTORCH], requirements(JOBS / "requirements.txt"))

    @cached_property
    def tfhe_rs(self) -> Path:
        """The program that times tfhe-rs."""
        return build(PEERS, ["--target-dir=target"])["pozzolan-peers"]

    @cached_property
    def poulpy(self) -> Path:
        """The program that times Poulpy, with its fastest backend for this CPU."""
        features = ["--features=ifma"] if "avx512ifma" in Path("/proc/cpuinfo").read_text() else []
        built = build(PEERS / "poulpy", ["--target-dir=target", *features], ["+nightly"])
        return built["pozzolan-poulpy-peer"]

    @cached_property
    def seal(self) -> Path:
        """A Python that has SEAL."""
        return install("seal", ["python=3.12"], ["seal-python==4.4.0", "numpy"])

    @cached_property
    def openfhe(self) -> Path:
        """A Python that has OpenFHE."""
        return install("openfhe", ["python=3.10"], ["openfhe==1.6.1.0.22.4", "numpy"])

    @cached_property
    def orion(self) -> Path:
        """A Python that has Orion, whose wheel also has Lattigo."""
        conda = ["python=3.12", PYTORCH, "torchvision=*=cpu*"]
        return install("orion", conda, ["orion-fhe==1.0.2", "onnx"])

    @cached_property
    def tenseal(self) -> Path:
        """A Python that has TenSEAL."""
        return install("tenseal", ["python=3.12"], ["tenseal==0.3.16", "onnx", "onnxruntime"])

    @cached_property
    def concrete(self) -> Path:
        """A Python that has Concrete ML."""
        return install("concrete", ["python=3.11"], requirements(PEERS / "concrete_side.txt"))
