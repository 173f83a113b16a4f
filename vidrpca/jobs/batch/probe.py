"""Prints the pixels in a frame of each file named. It runs apart, as a bad file may crash it."""

import sys
from contextlib import suppress
from pathlib import Path

from vidrpca.errors import VidrpcaError
from vidrpca.media.containers import open_file, video_stream


def main(paths: list[Path]) -> None:
    for path in paths:
        with suppress(VidrpcaError, OSError), path.open("rb") as file, open_file(path, file) as box:
            stream = video_stream(path.name, box)
            print(stream.width * stream.height, flush=True)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
