"""Makes sure that Numba has somewhere to keep its compiled kernels."""

import os
from pathlib import Path


def ensure_kernel_cache() -> None:
    """Numba tries the package's folder and then the user's cache, and fails if both are read-only.

    That is the case in a container run as a user with no home. A private temporary folder serves.
    """
    if "NUMBA_CACHE_DIR" in os.environ or os.name != "posix" or _can_create(Path(__file__).parent):
        return
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if _can_create(Path(user_cache, "numba")):
        return
    import tempfile

    folder = Path(tempfile.gettempdir(), f"vidrpca-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    ours = folder.lstat().st_uid == os.getuid()  # cached kernels are code: trust nobody else's
    os.environ["NUMBA_CACHE_DIR"] = str(folder) if ours else tempfile.mkdtemp(prefix="vidrpca-")


def _can_create(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return os.access(nearest, os.W_OK)
