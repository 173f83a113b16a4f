"""A model as a ZIP file of `model.json` and the `.npy` arrays that it names."""

import io
import json
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from vidrpca.core.blas import THREAD_PREFIX
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array
from vidrpca.core.stored import State

MODEL_FORMAT = 1
INDEX, ARRAY = "model.json", "$array"
LARGEST = 2 << 30
"""Bytes, unpacked. A model of 8K takes a fifth of that."""


def model_bytes(model: State, *, compact: bool = True) -> bytes:
    file, method = io.BytesIO(), zipfile.ZIP_DEFLATED if compact else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:

        def stored(value: Any) -> dict[str, str]:
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w") as member:
                npy.write_array(member, np.asarray(value), allow_pickle=False)
            return {ARRAY: name}

        index = json.dumps({"format_version": MODEL_FORMAT} | model, default=stored)
        with archive.open(INDEX, "w") as member:
            member.write(index.encode())
    return file.getvalue()


def read_model(path: Path) -> State:
    try:
        with path.open("rb") as file:
            return _read(file, path)
    except OSError as error:
        raise VidrpcaError(f"{path}: {error.strerror or error}") from error


def _read(file: BinaryIO, path: Path) -> State:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST:
                raise VidrpcaError(f"{path}: a model may have at most {LARGEST >> 30} GiB")
            index = archive.read(INDEX)
            if (version := json.loads(index)["format_version"]) != MODEL_FORMAT:
                raise VidrpcaError(
                    f"{path}: the model has format {version}, and this vidrpca reads "
                    f"format {MODEL_FORMAT}; upgrade vidrpca"
                )

            def array(name: str) -> Array:
                found = npy.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
                return found if found.ndim else found[()]

            names = [name for name in archive.namelist() if name != INDEX]
            with ThreadPoolExecutor(2, THREAD_PREFIX + "model") as pool:
                arrays = dict(zip(names, pool.map(array, names), strict=True))
            model: State = json.loads(
                index, object_hook=lambda entry: arrays[entry[ARRAY]] if ARRAY in entry else entry
            )
            return model
    except (
        zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TypeError,
        ValueError,
    ) as error:  # fmt: skip
        raise VidrpcaError(
            f"{path}: it is not a model that vidrpca saved, or is damaged"
        ) from error
