"""Groups of options that the commands share, and the settings that they stand for."""

import argparse
import math
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any, NoReturn, get_args

from vidrpca.core.options import (
    DEFAULT_FPS,
    STANDARD_PRESET,
    X264_CRF,
    EventOptions,
    Quality,
    ReadOptions,
)
from vidrpca.core.settings import ABSORB_SECONDS, Device, Foreground, Method, Settings
from vidrpca.media.addresses import redact

X264_PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow")
ENCODER_HELP = "--crf or --preset replaces the tuned fast settings with x264's standard ones."
UNITS = {"s": 1, "m": 60, "h": 3600}


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and never repeats a password."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {redact(message)} (see {self.prog} --help)\n")


def seconds(text: str) -> float:
    """A time such as 90, 1:30, 0:01:30.5, 90s, 15m or 2h."""
    if match := re.fullmatch(r"(\d+\.?\d*|\.\d+)([smh]?)", text):
        return float(match[1]) * UNITS.get(match[2], 1)
    if re.fullmatch(r"\d+(:[0-5]?\d){1,2}(\.\d*)?", text):
        return sum(float(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))
    raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 1:30, 15m or 2h")


def number(kind: Callable[[str], float], least: float, inclusive: bool = False) -> Any:
    """An argument type for finite numbers above `least`."""

    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (least <= value < math.inf) or (value == least and not inclusive):
            noun = "a whole number" if kind is int else "a number"
            bound = f"of at least {least}" if inclusive else f"above {least}"
            raise argparse.ArgumentTypeError(f"{text!r} is not {noun} {bound}")
        return value

    return parse


positive = number(float, 0)
non_negative = number(float, 0, inclusive=True)
count = number(int, 1, inclusive=True)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The fields of `ReadOptions`, but for those of the network."""
    add = parser.add_argument_group("input").add_argument
    add("--start", type=seconds, metavar="TIME", help="skip to here: 90, 1:30, 15m or 2h")
    add("--end", type=seconds, metavar="TIME", help="stop here")
    add("--scale", type=positive, metavar="FACTOR", help="resize first; 0.5 halves each side")
    add(
        "--fps",
        type=positive,
        help=f"frame rate of images and arrays (default {DEFAULT_FPS}); replaces a video's timing",
    )
    index = number(int, 0, inclusive=True)
    add("--stream", type=index, metavar="N", help="which video track or TIFF series, from 0")
    add("--channel", type=index, metavar="N", help="which channel of a TIFF, from 0 (default 0)")
    add("--skim", action="store_true", help="for events: decode key frames, and around changes")
    add(
        "--clock",
        metavar="TIME",
        help="when the input starts, as 2027-01-31T22:00:00, or a pattern for that in its name, "
        "as %%d%%m%%Y_%%H%%M%%S (default: what the input says)",
    )


def add_config_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="read options from TOML; those here win")


def add_event_options(parser: argparse.ArgumentParser) -> None:
    """The fields of `EventOptions`."""
    add = parser.add_argument_group("events").add_argument
    for name, help in {
        "min_event": "leave out objects that are seen for less",
        "event_gap": "an event ends after this long without objects",
        "pad": "what a clip shows before and after its event",
    }.items():
        help += f" (default {getattr(EventOptions, name):g})"
        add(f"--{name.replace('_', '-')}", type=seconds, metavar="TIME", help=help)


def add_object_options(parser: argparse.ArgumentParser) -> None:
    """What counts as an object. `args.roi` and `args.ignore` are lists for the `VideoJob`."""
    add = parser.add_argument_group("objects").add_argument
    add(
        "--sensitivity",
        type=positive,
        metavar="FACTOR",
        help="above 1 finds fainter objects, below 1 raises fewer false alarms (default 1)",
    )
    add(
        "--min-area",
        type=non_negative,
        metavar="PIXELS",
        help="ignore smaller objects (default: no least size)",
    )
    add(
        "--absorb",
        type=seconds,
        metavar="TIME",
        help=f"a parked object joins the background after this long (default {ABSORB_SECONDS:g})",
    )
    add(
        "--roi",
        action="append",
        default=[],
        metavar="REGION",
        help='watch only here: a mask image, or a polygon "x,y x,y x,y"; may be repeated',
    )
    add("--ignore", action="append", default=[], metavar="REGION", help="watch all but this")
    add(
        "--foreground",
        choices=get_args(Foreground),
        help="draw the objects in their own colours on black (default), or |D - L|; "
        "with --exact, the default is the solver's S",
    )


def add_weight_options(add: Callable[..., object]) -> None:
    add("--sigma", type=non_negative, help="stable-pcp's noise level (default: estimated)")
    add("--lam", type=positive, help="the weight of the sparse part (default: the paper's)")
    add("--mu", type=positive, help="the weight of the noise (default: the paper's)")


def add_solver_options(parser: argparse.ArgumentParser) -> None:
    """The model and how far it is solved."""
    add = parser.add_argument_group("solver").add_argument
    add("--method", choices=get_args(Method), help=f"the model (default {Settings.method})")
    add_weight_options(add)
    add("--exact", action="store_true", help="solve every pixel of every window; much slower")
    add("--tol", type=positive, metavar="GAP", help="relative duality gap at which a solve stops")
    add(
        "--window",
        type=number(int, 2, inclusive=True),
        metavar="FRAMES",
        help=f"frames between solves (default {Settings.window})",
    )
    add("--device", choices=get_args(Device), help="where --exact solves (default cpu)")


def add_encoder_options(parser: argparse.ArgumentParser) -> None:
    """The fields of `Quality`."""
    add = parser.add_argument_group("encoder", ENCODER_HELP).add_argument
    add("--crf", type=positive, help=f"quality, 1 (best) to 51 ({X264_CRF:g} with --preset alone)")
    add(
        "--preset",
        choices=X264_PRESETS,
        metavar="NAME",
        help=f"ultrafast to slow ({STANDARD_PRESET} with --crf alone)",
    )
    add("--prores", action="store_true", help="write .mov pictures as ProRes 422 HQ, in 10 bits")
    add("--bits", type=int, choices=(8, 10), help="10 keeps a deep input's levels (default 8)")


def from_args[Options: (Settings, ReadOptions, Quality, EventOptions)](
    kind: type[Options], args: argparse.Namespace
) -> Options:
    """A group of options, with its own defaults for what was not given."""
    given = {field.name: getattr(args, field.name, None) for field in fields(kind)}
    given.pop("roi", None)  # it belongs to the job until the picture's size is known
    return kind(**{name: value for name, value in given.items() if value is not None})
