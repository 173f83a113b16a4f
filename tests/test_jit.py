"""The kernels' cache."""

import subprocess
import sys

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
