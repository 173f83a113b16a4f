"""Prints the pixels in a frame of each file named. It runs apart, as a bad file may crash it."""

import sys
from contextlib import suppress
from pathlib import Path

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.read.video.containers import open_file, pixels, video_streams


def main(paths: list[Path]) -> None:
    for path in paths:
        with suppress(VidrpcaError, OSError), path.open("rb") as file, open_file(path, file) as box:
            print(max(map(pixels, video_streams(path.name, box))), flush=True)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
