"""Errors of L and S on 250 frames of a lobby whose lamps switch, under added noise."""

from scripts.papers import presentation
from scripts.papers.yale import errors
from tests.support.planted import luma

SIGMAS = (0, 30, 60, 90, 120)
FIRST_FRAME = 300  # the lamps switch within the 250 frames from here


def main() -> None:
    args = presentation.arguments(__doc__, data=True)
    found = errors(luma(args.data / "video/lobby_lights.mp4", FIRST_FRAME, 250), SIGMAS)
    figure, (axis,) = presentation.panels(1)
    for row in "√PCP, L", "StablePCP, L":
        axis.plot(SIGMAS, found[row], marker=".", label=row)
    axis.set(xlabel="σ", ylabel="relative error")
    axis.legend()
    header = ["Error", *(f"σ = {sigma}" for sigma in SIGMAS)]
    presentation.table(header, ([row, *values] for row, values in found.items()))
    presentation.save(figure, args.plots, "lobby")


if __name__ == "__main__":
    main()
