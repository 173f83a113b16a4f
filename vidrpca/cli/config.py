"""`--config`: options from a TOML file, which the command line's own replace."""

import argparse
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.addresses import redact

LARGEST = 1 << 20
REPEATED = ("roi", "ignore")
BESIDE_THE_FILE = (*REPEATED, "ca-file", "scene")
RIVALS = (
    {"scene", "model"},
    {"ca-file", "insecure"},
    {"jobs", "scheduler"},
    {"write", "events-only"},
)
NOT_IN_FILES = ("config", "help", "version")


def parse_with_config(
    parser: argparse.ArgumentParser, argv: list[str], inputs: str
) -> argparse.Namespace:
    """`inputs` names the positional argument, which the file may give too."""
    args = parser.parse_intermixed_args(argv)
    if args.config is not None:
        path = Path(args.config)
        options = _read(path)
        named = options.pop(inputs, None)
        args = parser.parse_intermixed_args([*_arguments(parser, path, options, argv), *argv])
        if named and not getattr(args, inputs):
            listed = named if isinstance(named, list) else [named]
            found = parser.parse_args(["--", *map(str, listed)])
            setattr(args, inputs, getattr(found, inputs))
    if getattr(args, inputs) in (None, []):
        parser.error("the following arguments are required: INPUT")
    return args


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST + 1)
        if len(text) > LARGEST:
            raise VidrpcaError(f"{path}: a config file may have at most {LARGEST >> 20} MiB")
        options = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise VidrpcaError(f"{path}: it is not UTF-8 text; save it as that") from error
    except tomllib.TOMLDecodeError as error:
        raise VidrpcaError(f"{path}: it is not valid TOML: {error}") from error
    return {key.replace("_", "-"): value for key, value in options.items()}


def _arguments(
    parser: argparse.ArgumentParser, path: Path, options: dict[str, Any], argv: list[str]
) -> list[str]:
    """The file's options as arguments, but for those that `argv` replaces."""
    words = argv[: argv.index("--")] if "--" in argv else argv
    given = {word[2:].partition("=")[0] for word in words if word.startswith("--")}
    given = given.union(*(group for group in RIVALS if group & given))
    arguments, program = [], parser.prog
    for key, value in options.items():
        if key in NOT_IN_FILES or not key.replace("-", "").isalnum() or isinstance(value, dict):
            raise _unknown(path, key)
        own = _words(key, value, path.parent)
        parser.prog = f"{program}: {path}"  # a bad value's message then names the file
        _, rest = parser.parse_known_args(own or [f"--{key}"] * (value is False))
        parser.prog = program
        if rest:
            raise _unknown(path, key)
        arguments += own * (key not in given)
    return arguments


def _unknown(path: Path, key: str) -> VidrpcaError:
    return VidrpcaError(
        f"{path}: unknown key {redact(key)!r}; keys are options without their dashes"
    )


def _words(key: str, value: Any, folder: Path) -> list[str]:
    if isinstance(value, bool):
        return [f"--{key}"] * value
    if isinstance(value, list) and key == "out":
        return ["--out", *map(str, value)]
    if isinstance(value, list) and key in REPEATED:
        if not _is_polygon(value):
            return [word for region in value for word in _words(key, region, folder)]
        value = " ".join(f"{x},{y}" for x, y in value)
    elif isinstance(value, list):
        value = ",".join(map(str, value))
    if key in BESIDE_THE_FILE and os.path.isfile(folder / str(value)):  # noqa: PTH113 (too long)
        value = folder / str(value)
    return [f"--{key}={value}"]


def _is_polygon(value: Sequence[Any]) -> bool:
    return bool(value) and all(
        isinstance(point, list) and len(point) == 2 and isinstance(point[0], int | float)
        for point in value
    )
