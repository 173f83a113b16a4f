"""Write one synthetic scene in the awkward forms real footage arrives in.

Usage: python -m tests.support.awkward OUTDIR   (OUTDIR must be new or empty)

OUTDIR/inputs holds the cases, OUTDIR/truth the clean background and per-frame masks, and
OUTDIR/expected.json one entry per case:

  outcome "process": width and height as displayed (after rotation and pixel aspect), frames,
      duration in seconds (null if the input carries no timing) and background, the truth image
      to compare with (crop it from the top left to the displayed size; null if not comparable).
      tolerance bounds the mean absolute error between it and the decoded input's median.
      Damaged inputs give min_frames too: any count from min_frames to frames is right.
      warn lists words of which a warning must contain at least one.
  outcome "refuse": cause, and mention, words of which the message must contain at least one.
"""

import argparse
import io
import json
import random
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
WIDTH, HEIGHT, FRAMES, FPS, SIDE, GOP = 96, 64, 48, 24, 12, 12
CLOCK = 24_000  # ticks per second
STEP = CLOCK // FPS
MATRIX_TAGS = {"ITU709": 1, "ITU601": 6}
CODEC_OPTIONS = {
    "libx264": {"crf": "14", "sc_threshold": "0"},
    "libx265": {"crf": "12", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"crf": "12", "b": "0", "cpu-used": "5"},
    "mjpeg": {"qmin": "2", "qmax": "2"},
}


def make_scene() -> tuple[Pixels, NDArray[np.bool_], list[Pixels]]:
    """Return background, masks and frames; no pixel is covered in half of the frames."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    colour = np.dstack([40 + 1.8 * x, 200 - 2.4 * y, 110 + 60 * np.sin(x / 17 + y / 13)])
    grain = np.random.default_rng(0).uniform(-14, 14, (HEIGHT // 2, WIDTH // 2))
    background = (colour + grain[y // 2, x // 2, None]).round().astype(np.uint8)
    masks = np.zeros((FRAMES, HEIGHT, WIDTH), dtype=bool)
    for i, mask in enumerate(masks):
        top, left = 6 + i * 40 // FRAMES, 2 + i * 80 // FRAMES
        mask[top : top + SIDE, left : left + SIDE] = True
    return background, masks, [np.where(m[..., None], np.uint8(250), background) for m in masks]


def add_silence(container: av.container.OutputContainer, stream: av.AudioStream) -> None:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0  # 3 s: outlasts the video
    container.mux(stream.encode(frame) + stream.encode(None))


def encode(
    frames: Sequence[Pixels], muxer: str = "mp4", codec: str = "libx264", pix_fmt: str = "yuv420p",
    *, ticks: Sequence[int] = (), matrix: str = "ITU601", full_range: bool = False,
    rotation: int = 0, squeeze: Fraction = Fraction(1), b_frames: int = 2,
    audio: bool = False, cover: bool = False, movflags: str = "",
) -> bytes:  # fmt: skip
    """Encode RGB frames; ticks holds each frame's start and then the end of the last one."""
    ticks = ticks or range(0, (len(frames) + 1) * STEP, STEP)
    steady = all(tick % STEP == 0 for tick in ticks)
    lengths = {ticks[i]: ticks[i + 1] - ticks[i] for i in range(len(frames))}
    frames = [np.ascontiguousarray(np.rot90(f, -rotation // 90)) for f in frames]
    buffer = io.BytesIO()
    flags = {"fflags": "+bitexact"} | ({"movflags": movflags} if movflags else {})
    with av.open(buffer, "w", format=muxer, container_options=flags) as out:
        sound = out.add_stream("aac", rate=8000, layout="mono") if audio else None
        video: Any = out.add_stream(codec, rate=FPS, options=dict(CODEC_OPTIONS.get(codec, {})))
        context = video.codec_context
        context.height, context.width = len(frames[0]), int(frames[0].shape[1] / squeeze)
        context.pix_fmt, context.gop_size, context.thread_count = pix_fmt, GOP, 1
        context.max_b_frames = b_frames if codec in ("libx264", "libx265") else 0
        context.time_base = Fraction(1, FPS if steady else CLOCK)
        context.sample_aspect_ratio = squeeze
        context.colorspace, context.color_range = MATRIX_TAGS[matrix], 2 if full_range else 1
        if rotation:
            video.set_display_rotation(rotation)
        if cover:
            art = out.add_stream("mjpeg", width=32, height=32, pix_fmt="yuvj420p")
            art.disposition = av.stream.Disposition.attached_pic
            out.mux(art.encode(av.VideoFrame.from_ndarray(frames[0])) + art.encode(None))
        packets = []
        for pixels, tick in zip(frames, ticks, strict=False):
            frame = av.VideoFrame.from_ndarray(pixels).reformat(
                context.width, context.height, pix_fmt, dst_colorspace=matrix,
                dst_color_range=context.color_range, threads=1,
            )  # fmt: skip
            frame.pts, frame.time_base = tick, Fraction(1, CLOCK)
            packets += video.encode(frame)
        for packet in packets + video.encode(None):
            scale = packet.time_base * CLOCK
            packet.duration = int(lengths[int(packet.pts * scale)] / scale)
            out.mux(packet)
        if sound:
            add_silence(out, sound)
    return buffer.getvalue()


def spoil(data: bytes, rng: random.Random) -> bytes:
    """Cut, flip, blank, remove or repeat bytes. Headers sit at the ends, so those get more."""

    def place() -> int:
        near_end = rng.randrange(min(len(data), 1500))
        return rng.choice([near_end, len(data) - 1 - near_end, *rng.choices(range(len(data)), k=2)])

    start, length = place(), rng.choice([4, 64, 1024, 4096])
    match rng.randrange(6):
        case 0:
            return data[:start]
        case 1:
            return data[:start] + data[start + length :]
        case 2:
            return data[: start + length] + data[start:]
        case 3:
            filler = rng.choice([bytes(length), b"\xff" * length, rng.randbytes(length)])
            return (data[:start] + filler + data[start + length :])[: len(data)]
    flipped = bytearray(data)
    for _ in range(rng.choice([1, 5, 40])):
        flipped[place()] ^= 1 << rng.randrange(8)
    return bytes(flipped)


def audio_only() -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as out:
        add_silence(out, out.add_stream("aac", rate=8000, layout="mono"))
    return buffer.getvalue()


def cover_first(mp4: bytes) -> bytes:
    """Move the trailing metadata box ahead of the tracks, making the cover stream 0."""
    tracks = mp4.index(b"trak", mp4.rindex(b"moov")) - 4
    metadata = mp4.rindex(b"udta") - 4
    return mp4[:tracks] + mp4[metadata:] + mp4[tracks:metadata]


def packet_spans(data: bytes) -> list[tuple[int, int]]:
    with av.open(io.BytesIO(data), "r") as source:
        return [(p.pos or 0, p.size) for p in source.demux(video=0) if p.size]


def cut_inside(data: bytes, index: int) -> bytes:
    start, size = packet_spans(data)[index]
    return data[: start + size // 2]


def blank_packets(data: bytes, first: int, stop: int) -> bytes:
    damaged = bytearray(data)
    for start, size in packet_spans(data)[first:stop]:
        damaged[start : start + size] = bytes(size)
    return bytes(damaged)


def still(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


class Suite:
    """Writes cases and collects what is expected of each."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.expected: dict[str, dict[str, Any]] = {}

    def write(self, name: str, content: bytes | dict[str, bytes]) -> None:
        path = self.root / name
        if isinstance(content, bytes):
            path.write_bytes(content)
            return
        path.mkdir()
        for child, data in content.items():
            (path / child).write_bytes(data)

    def process(self, name: str, content: bytes | dict[str, bytes], **expect: Any) -> None:
        self.write(name, content)
        duration = expect.get("frames", FRAMES) / FPS if isinstance(content, bytes) else None
        self.expected[name] = {
            "outcome": "process", "width": WIDTH, "height": HEIGHT, "frames": FRAMES,
            "duration": duration, "background": "background.png", "tolerance": 3, **expect,
        }  # fmt: skip

    def refuse(self, name: str, content: bytes | dict[str, bytes], cause: str, *words: str) -> None:
        self.write(name, content)
        self.expected[name] = {"outcome": "refuse", "cause": cause, "mention": words}


def add_videos(suite: Suite, scene: list[Pixels], background: Pixels) -> None:
    ok, plain = suite.process, encode(scene)
    for name in ("plain.mp4", "with spaces.mp4", "caméra_入口.mp4", "-dash.mp4", "UPPER.MP4",
                 "100%_%03d.mp4", "cam1-12:30:00.mp4"):  # fmt: skip
        try:
            ok(name, plain)
        except OSError:  # some file systems forbid a colon
            if ":" not in name:
                raise
    odd = [f[:-1, :-1] for f in scene]
    ok("odd_444.mp4", encode(odd, pix_fmt="yuv444p"), width=WIDTH - 1, height=HEIGHT - 1)
    ok("odd_420.webm", encode(odd, "webm", "libvpx-vp9"), width=WIDTH - 1, height=HEIGHT - 1)
    for angle in (90, 180, 270):  # counter-clockwise, as ffprobe reports it
        ok(f"rotate_{angle}.mp4", encode(scene, rotation=angle), rotation=angle)
    ticks = np.cumsum([0] + [STEP] * 16 + [STEP * 7 // 2] * 16 + [STEP // 2] * 16).tolist()
    ok("vfr.mp4", encode(scene, ticks=ticks, b_frames=0), duration=ticks[-1] / CLOCK,
       times=[round(t / CLOCK, 6) for t in ticks[:-1]])  # fmt: skip
    late = [10 * CLOCK + i * STEP for i in range(FRAMES + 1)]
    ok("starts_at_10s.mp4", encode(scene, ticks=late), start=10.0)
    ok("starts_at_10s.ts", encode(scene, "mpegts", ticks=late), start=10.0)
    ok("transport.ts", encode(scene, "mpegts"))
    ok("raw.h264", encode(scene, "h264"), duration=None)
    ok("matroska.mkv", encode(scene, "matroska"))
    ok("vp9.webm", encode(scene, "webm", "libvpx-vp9"))
    ok("mjpeg_full_range.avi", encode(scene, "avi", "mjpeg", "yuvj422p", full_range=True))
    ok("h264_full_range.mp4", encode(scene, full_range=True))
    ok("hevc.mp4", encode(scene, codec="libx265"))
    ok("hevc_10bit.mp4", encode(scene, codec="libx265", pix_fmt="yuv420p10le"), bits=10)
    ok("chroma_444.mp4", encode(scene, pix_fmt="yuv444p"))
    ok("grey.mkv", encode(scene, "matroska", "ffv1", "gray", full_range=True),
       background="background_grey.png")  # fmt: skip
    ok("bt601.mp4", plain, matrix="bt601")
    ok("bt709.mp4", encode(scene, matrix="ITU709"), matrix="bt709")
    squeezed = encode(scene, squeeze=Fraction(4, 3))
    ok("non_square.mp4", squeezed, stored_width=WIDTH * 3 // 4, pixel_aspect="4:3", tolerance=4)
    ok("audio_first.mp4", encode(scene, audio=True))
    ok("cover_art_first.mp4", cover_first(encode(scene, cover=True)))
    half = FRAMES // 2
    small = [np.asarray(Image.fromarray(f).reduce(2)) for f in scene[half:]]
    ok("resolution_change.ts", start=10.0, warn=["size", "resolution"],
       content=encode(scene[:half], "mpegts", ticks=late, b_frames=0)
       + encode(small, "mpegts", ticks=late[half:], b_frames=0))  # fmt: skip
    ok("one_frame.mp4", encode(scene[:1]), frames=1, background=None)
    ok("two_frames.mp4", encode(scene[:2]), frames=2, background=None)
    ok("all_black.mp4", encode([0 * background] * FRAMES), background="black.png", static=True)
    ok("static.mp4", encode([background] * FRAMES), static=True)

    damage = ["truncat", "corrupt", "damage", "incomplete"]
    indexed = encode(scene, b_frames=0, movflags="frag_keyframe+empty_moov")
    ok("truncated.mp4", cut_inside(indexed, 36), frames=37, min_frames=36, warn=damage)
    matroska = encode(scene, "matroska", b_frames=0)
    ok("truncated.mkv", cut_inside(matroska, 36), frames=37, min_frames=36, warn=damage)
    broken = blank_packets(encode(scene, b_frames=0), 20, 23)  # next key frame is 24
    ok("corrupt_middle.mp4", broken, min_frames=FRAMES - 4, warn=damage)
    suite.refuse("truncated_no_index.mp4", cut_inside(plain, 36), "no index", "moov", *damage)
    suite.refuse("empty.mp4", b"", "empty file", "empty")
    suite.refuse("text.mp4", b"Gate camera notes.\n" * 40, "not a video", "not a video")
    suite.refuse("audio_only.mp4", audio_only(), "no video stream", "no video")


def add_images(suite: Suite, scene: list[Pixels], thermal: list[Image.Image]) -> None:
    ok, images = suite.process, [Image.fromarray(f) for f in scene]
    palette = images[0].quantize(256)
    indexed = [im.quantize(palette=palette, dither=Image.Dither.NONE) for im in images]
    gif = still(indexed[0], "GIF", save_all=True, append_images=indexed[1:], duration=40, loop=0)
    ok("animated.gif", gif, duration=FRAMES * 0.04, tolerance=5)
    stack = still(thermal[0], "TIFF", save_all=True, append_images=thermal[1:])
    ok("thermal_16bit.tif", stack, duration=None, bits=16, background="background_16bit.png")

    pngs = {f"{i:03}.png": still(im) for i, im in enumerate(images)}
    ok("dir_unpadded", {f"{i}.png": data for i, data in enumerate(pngs.values(), 1)})
    strays = ("Thumbs.db", ".DS_Store", "._000.png", "notes.txt")
    ok("dir_stray_files", pngs | dict.fromkeys(strays, b"not an image\n"))
    ok("dir_rgba", {n: still(im.convert("RGBA")) for n, im in zip(pngs, images, strict=True)})
    ok("dir_palette", {n: still(im) for n, im in zip(pngs, indexed, strict=True)}, tolerance=5)
    ok("dir_pgm", {f"{i:03}.pgm": still(im.convert("L"), "PPM") for i, im in enumerate(images)},
       background="background_grey.png")  # fmt: skip
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: turn clockwise to display
    turned = [still(im.rotate(90, expand=True), "JPEG", quality=95, exif=exif) for im in images]
    ok("dir_exif_rotated", {f"IMG_{i:04}.JPG": data for i, data in enumerate(turned)})
    mixed = pngs | {"030.png": still(images[30].reduce(2))}
    suite.refuse("dir_mixed_sizes", mixed, "one image differs in size", "030.png")
    suite.refuse("dir_empty", {}, "no images", "no image", "empty")


def to_thermal(pixels: Pixels) -> Image.Image:
    """Sensor-like 16-bit counts in a narrow band, which clipping to 8 bits destroys."""
    grey = np.asarray(Image.fromarray(pixels).convert("L"), dtype=np.uint16)
    return Image.fromarray(7000 + 4 * grey)


def write_cases(outdir: Path) -> dict[str, dict[str, Any]]:
    background, masks, scene = make_scene()
    suite, truth = Suite(outdir / "inputs"), outdir / "truth"
    suite.root.mkdir(parents=True)
    truth.mkdir()
    Image.fromarray(background).save(truth / "background.png")
    Image.fromarray(background).convert("L").save(truth / "background_grey.png")
    Image.fromarray(0 * background).save(truth / "black.png")
    to_thermal(background).save(truth / "background_16bit.png")
    np.save(truth / "masks.npy", masks)
    add_videos(suite, scene, background)
    add_images(suite, scene, [to_thermal(f) for f in scene])
    text = json.dumps(suite.expected, indent=1, ensure_ascii=False)
    (outdir / "expected.json").write_text(text + "\n", encoding="utf-8")
    return suite.expected


def main() -> None:
    parser = argparse.ArgumentParser(description="Write awkward video inputs with known truth.")
    parser.add_argument("outdir", type=Path)
    outdir: Path = parser.parse_args().outdir
    if outdir.exists() and (not outdir.is_dir() or any(outdir.iterdir())):
        parser.error(f"{outdir} exists and is not an empty folder")
    print(f"wrote {len(write_cases(outdir))} cases to {outdir}")


if __name__ == "__main__":
    main()
