"""Prints the pixels in a frame of each file named. It runs apart, as a bad file may crash it."""

import sys
from contextlib import suppress
from pathlib import Path

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.read.stills.folder import list_images, read_header
from vidrpca.media.read.video.containers import open_file, pixels, video_streams


def main(paths: list[Path]) -> None:
    for path in paths:
        with suppress(VidrpcaError, OSError):
            print(_pixels_of_photos(path) if path.is_dir() else _pixels_of_video(path), flush=True)


def _pixels_of_video(path: Path) -> int:
    with path.open("rb") as file, open_file(path, file) as container:
        return max(map(pixels, video_streams(path.name, container)))


def _pixels_of_photos(folder: Path) -> int:
    header = next(filter(None, map(read_header, list_images(folder))), None)
    return header.size[0] * header.size[1] if header else 0


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
