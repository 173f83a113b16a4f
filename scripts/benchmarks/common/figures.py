"""Prints figures beside their targets, a line each."""


def show(figure: str, value: str, target: str = "", detail: str = "") -> None:
    print(f"{figure:<58} {value:>11}  {target:<26} {detail}".rstrip(), flush=True)


def at_least(figure: str, value: float, target: float, unit: str = "×", detail: str = "") -> None:
    show(figure, f"{value:.2f}{unit}", _verdict(value >= target, f"≥ {target:g}{unit}"), detail)


def at_most(figure: str, value: float, target: float, unit: str = "×", detail: str = "") -> None:
    show(figure, f"{value:.2f}{unit}", _verdict(value <= target, f"≤ {target:g}{unit}"), detail)


def holds(figure: str, true: bool, detail: str = "") -> None:
    show(figure, "yes" if true else "no", _verdict(true, "yes"), detail)


def _verdict(met: bool, target: str) -> str:
    return f"{'met' if met else 'MISSED'}: {target}"
