"""Cut-outs and erased video."""

import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from scripts.baselines.codecs_alone import decode
from scripts.benchmarks.common.figures import at_least, at_most, show
from scripts.benchmarks.common.inputs import cached, decoded, remuxed, run_rows
from scripts.benchmarks.common.measure import VIDRPCA, run, seconds
from tests.support.scenes.encode import write_video
from tests.support.scenes.mattes import spinners
from tests.support.scores import grey_frames
from vidrpca.core.frames import Array
from vidrpca.core.options import Quality

FRAMES = 400
VP9 = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "20", "b": "0"}


def pngs(folder: Path) -> list[Array]:
    return [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.glob("*.png"))]


def alpha(args: Namespace) -> None:
    cutout, mask = args.work / "cutout", args.work / "mask"
    for size, seed in ((640, 360), 1), ((1280, 720), 2), ((1920, 1080), 3):
        shots = list(spinners(size, 75, seed))
        write = partial(write_video, pictures=(shot.picture for shot in shots), fps=25)
        clip = cached(args.work / f"spinners{size[1]}.mp4", write)
        run([*VIDRPCA, clip, "--overwrite", "--cutout", cutout, "--mask", mask])
        soft, hard = (
            sum(
                np.abs(found / 255 - shot.alpha).sum()
                for found, shot in zip(each, shots, strict=True)
            )
            for each in ([picture[..., 3] for picture in pngs(cutout)], pngs(mask))
        )
        at_most(f"Alpha error against the mask's, {size[1]}p", soft / hard, 0.5)


def canoe(args: Namespace) -> None:
    """As arrays in and out, so that an unchanged pixel is the same number."""
    clip, erased = args.data / "labelled/canoe.mp4", args.work / "erased.tif"
    frames = np.array(decoded(clip, "rgb24"))
    np.save(stack := args.work / "canoe.npy", frames)
    run([*VIDRPCA, stack, "--fps", "25", "--overwrite", "--erased", erased])
    results = cv2.imreadmulti(str(erased), flags=cv2.IMREAD_COLOR_RGB)[1]
    inside, around, same, last = [], [], [], results[0]
    for frame, result, truth in zip(
        frames, results, grey_frames(clip.with_suffix(".truth.mkv")), strict=True
    ):
        change, last = np.abs(result.astype(float) - last).mean(axis=2), result
        if (boat := truth > 191).sum() > 500:
            apart = cv2.distanceTransform((~boat).view(np.uint8), cv2.DIST_L2, 3)
            kept = (result == frame).all(axis=2)
            inside.append(change[boat].mean())
            around.append(change[kept & (apart < 20)].mean())
            same.append(kept[apart > 12].mean())
    show("Canoe: pixels over 12 from the boat that are the input's", f"{np.mean(same):.2%}")
    ratio = float(np.mean(inside) / np.mean(around))
    at_least("Canoe: change inside the patch, over that around it", ratio, 0.5)
    at_most("The same", ratio, 2)


def speed(args: Namespace) -> None:
    """The limit decodes the input and encodes the finished pictures, side by side."""
    plaza = args.data / "video/plaza_1080p.mp4"
    for kind, name, clip, codec, options in (
        (
            "cutout",
            "cutout.mov",
            remuxed(args.work, plaza, 1, FRAMES),
            "prores_aw",
            {"profile": "4"},
        ),
        ("cutout", "cutout.webm", remuxed(args.work, plaza, 1, FRAMES), "libvpx-vp9", VP9),
        ("erased", "erased.mp4", plaza, "libx264", Quality().x264_options(still=False)),
    ):
        out = args.work / name
        ours = min(run([*VIDRPCA, clip, "--overwrite", f"--{kind}", out]).seconds for _ in range(2))
        frames = _frames_of(out)
        alone = min(seconds(partial(_codecs, clip, out, frames, codec, options)) for _ in range(2))
        at_most(
            f"{name} against the codecs alone, 1080p", ours / alone, 1.5, detail=f"{ours:.1f} s"
        )


def _frames_of(path: Path) -> list[av.VideoFrame]:
    with av.open(str(path)) as container:
        if path.suffix == ".webm":  # FFmpeg's own decoder drops the alpha
            decoder = av.CodecContext.create("libvpx-vp9", "r")
            return [
                frame for packet in container.demux(video=0) for frame in decoder.decode(packet)
            ]
        stored = "yuva444p10le" if path.suffix == ".mov" else "yuv420p"
        return [frame.reformat(format=stored) for frame in container.decode(video=0)]


def _codecs(
    clip: Path, out: Path, frames: list[av.VideoFrame], codec: str, options: dict[str, str]
) -> None:
    with ThreadPoolExecutor(1) as pool, av.open(str(out), "w") as container:
        pool.submit(decode, str(clip))
        stream = container.add_stream(codec, 10, options, width=1920, height=1080)
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = frames[0].format.name, 1
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, 10), 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def main(argv: list[str]) -> None:
    run_rows(__doc__, (alpha, canoe, speed), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
