"""The kernels' cache."""

import subprocess
import sys
from pathlib import Path

KERNEL = """
from borrowed import part
from vidrpca.core.jit import kernel

@kernel
def scaled(x):
    return part(x)

print(scaled(1.0), len(scaled.stats.cache_hits))
"""
BORROWED = """
from vidrpca.core.jit import inlined
FACTOR = {}

@inlined
def part(x):
    return FACTOR * x
"""
LISTED = """
import json, sys
from importlib import import_module
from vidrpca.cli.main import main
from vidrpca.workers.compiler import KERNELS, numba_type

assert main([sys.argv[1]]) == 0
for name, forms in json.loads(KERNELS.read_bytes()).items():
    module, _, function = name.rpartition(".")
    used = getattr(import_module(module), function).signatures
    assert {tuple(map(numba_type, form)) for form in forms} == set(used), name
"""
DEMO = Path(__file__).parents[1] / "assets/demo.mp4"


def test_a_kernel_is_cached_until_what_it_borrows_changes(tmp_path):
    (tmp_path / "own.py").write_text(KERNEL)

    def run(factor):
        (tmp_path / "borrowed.py").write_text(BORROWED.format(factor))
        return subprocess.check_output(
            [sys.executable, "-B", tmp_path / "own.py"], text=True
        ).split()

    assert run(2) == ["2.0", "0"]
    assert run(2) == ["2.0", "1"]
    assert run(3) == ["3.0", "0"]


def test_a_second_run_compiles_nothing(plain_clip, tmp_path):
    command = [sys.executable, "-m", "vidrpca", plain_clip, "--overwrite", "--denoised", "d.mp4"]
    for _ in range(2):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.startswith("vidrpca: wrote d.mp4")


def test_the_listed_kernels_are_those_that_the_demo_uses(tmp_path):
    """If not, run `python -m scripts.list_kernels`."""
    subprocess.run([sys.executable, "-c", LISTED, DEMO], cwd=tmp_path, check=True)
