"""Connects each kind of output to its part of a split and to the writer for its kind of file."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, Protocol

from vidrpca.core.frames import WHOLE_INPUT, Frame, Planes, Split
from vidrpca.core.job import VideoJob
from vidrpca.core.runlog import RunLog
from vidrpca.media.formats import PictureFormat, cut_out
from vidrpca.media.read.rereading import Rereader
from vidrpca.media.read.source import Source
from vidrpca.media.write.encoding import MUXERS, PIPE_MUXER, VideoWriter, codec_for, stored_format
from vidrpca.media.write.lossless import NpyWriter, PngWriter, TiffWriter
from vidrpca.media.write.track import Behind, Track, Writer, value_range
from vidrpca.outputs.destinations import Destination, foreground_is_residual, is_cut_out
from vidrpca.outputs.events.annotated import Annotated
from vidrpca.outputs.events.digest import Digest, digest_writer
from vidrpca.outputs.events.tables import EventLines, EventTable
from vidrpca.outputs.events.track_files import CocoTracks, CsvTracks, MotTracks
from vidrpca.outputs.preview import Preview
from vidrpca.outputs.sound import Sound, WithSound
from vidrpca.outputs.staging import StagedFile, StagedFolder, StandardOutput

Pick = Callable[[Split], Planes]
Staged = StagedFile | StagedFolder | StandardOutput
OpenVideo = Callable[[str, BinaryIO, str, Track], VideoWriter]
"""From an output's kind, file, muxer and track."""
RANGE_SAMPLE_FRAMES = 12


class Sink(Protocol):
    def write(self, split: Split) -> None: ...

    def close(self) -> None: ...


class _PictureSink:
    def __init__(self, pick: Pick, writer: Writer) -> None:
        self._pick, self._writer = pick, writer

    def write(self, split: Split) -> None:
        # A split from a part has no pictures: its writer has them, encoded.
        self._writer.write(split.frame.planes and self._pick(split), split.frame)

    def close(self) -> None:
        self._writer.close()


class SinkMaker:
    """Opens the sinks of one job, and leaves remarks on what a file cannot hold in `notes`."""

    def __init__(self, job: VideoJob, source: Source, log: RunLog, threads: int) -> None:
        self._job, self._source, self._log = job, source, log
        self.streaming = source.live or job.settings.live
        self.notes: dict[str, None] = {}
        self.open_video: OpenVideo = lambda kind, *target: VideoWriter(*target)
        self.is_threaded = threads > 1
        self._threads = min(max(threads // 2, 1), 8)
        self._shown = source.format.shown
        self._sound = Sound(source.packets["erased"])

    def prepare(self, destinations: list[Destination]) -> None:
        """Measure the input's range if an output needs it, before other threads use the source."""
        if not self._shown and any(self._stretches(destination) for destination in destinations):
            start = self._source.options.start
            if frames := self._source.sample_ahead(start, WHOLE_INPUT, RANGE_SAMPLE_FRAMES):
                self._shown = value_range(frames)

    def open(self, destination: Destination, staged: Staged, first: Frame) -> Sink:
        if destination.kind in ("events", "tracks", "digest"):
            assert not isinstance(staged, StagedFolder)
            return self._event_sink(destination, staged.file, first)
        if destination.kind == "annotated":
            track = self.input_track(first)
            annotated = Annotated(track.format, track.shown_range)
            track = replace(track, format=annotated.format, calibration=None)
            return _PictureSink(annotated, self._writer(destination, staged, track))
        if destination.kind == "cutout":
            return self._cutout_sink(destination, staged, first)
        signed = destination.kind == "foreground" and foreground_is_residual(self._job.settings)
        track = replace(self._track, signed=signed)
        if track.calibration and (signed or destination.kind == "mask"):
            track = replace(track, calibration=replace(track.calibration, values=()))
        if self._stretches(destination):
            low, high = self._shown_range(first)
            track = replace(track, shown_range=(0.0, high - low) if signed else (low, high))
        pick, track = self._content(destination, track)
        writer = self._writer(destination, staged, track)
        if destination.kind == "erased":
            writer = self._behind(destination, WithSound(writer, self._sound, first))
        return _PictureSink(pick, writer)

    def input_track(self, first: Frame) -> Track:
        """For a video of the input's own pictures, which any player shows."""
        track = replace(self._track, quality=replace(self._job.quality, prores=False, bits=8))
        if self._source.format.layout.white is not None:
            return track
        return replace(track, shown_range=self._shown_range(first))

    def _cutout_sink(self, destination: Destination, staged: Staged, first: Frame) -> Sink:
        from vidrpca.outputs.cutout import Cutout

        source = self._source.format
        format = PictureFormat(
            source.width, source.height, "rgb", 8 if source.bits == 8 else 16, alpha=True
        )
        track = replace(self._track, format=format)
        if destination.form == "video":
            codec = codec_for(MUXERS[destination.path.suffix.lower()], track)
            tags = source.colour._replace(matrix=1, full_range=False)  # primaries stay the input's
            stored = stored_format(format, codec, 8)
            track = replace(
                track, format=replace(stored, colour=tags) if source.space == "yuv" else stored
            )
        cutout = Cutout(source, self.input_track(first).shown_range, track.format)
        return _PictureSink(
            cutout, self._behind(destination, self._writer(destination, staged, track))
        )

    def _behind(self, destination: Destination, writer: Writer) -> Writer:
        """For pictures that take as long to make as to encode. A pipe may block for ever."""
        return Behind(writer) if self.is_threaded and destination.form != "pipe" else writer

    def _event_sink(self, destination: Destination, file: BinaryIO, first: Frame) -> Sink:
        source, options, suffix = self._source, self._job.events, destination.path.suffix.lower()
        is_pipe = destination.form == "pipe"
        if destination.kind == "digest":
            muxer = PIPE_MUXER if is_pipe else MUXERS[suffix]
            writer = digest_writer(file, muxer, streaming=self.streaming or is_pipe)
            name = self._job.caption or (source.name if source.live else Path(source.name).name)
            track, starts = self.input_track(first), self._log.digest_starts
            photos = source.clock_source == "exif"
            return Digest(writer, track, name, options, starts, Rereader(source), photos=photos)
        if destination.kind == "tracks":
            if suffix == ".json":
                return CocoTracks(file, source.format)
            return CsvTracks(file) if suffix == ".csv" else MotTracks(file)
        if is_pipe:
            return EventLines(file, options, source.clock_source)
        return EventTable(file, suffix, options, source.clock_source)

    def _content(self, destination: Destination, track: Track) -> tuple[Pick, Track]:
        """How the output's picture is taken from a split, and the track that such pictures make."""
        kind, format = destination.kind, track.format
        if kind == "mask":
            grey = PictureFormat(format.width, format.height, "grey")
            return _mask, replace(track, format=grey, lossless=True)
        if kind == "erased":
            from vidrpca.stream.erasing import erased

            return erased, track
        if kind == "preview":
            preview = Preview(format)
            return preview, replace(track, format=preview.format, calibration=None)
        if format.space == "yuv" and is_cut_out(destination, self._job.settings):
            rgb = PictureFormat(format.width, format.height, "rgb")
            return partial(_objects, format), replace(track, format=rgb)
        if kind == "background" and track.quality.is_tuned and not self._job.settings.exact:
            # One thread lets the writer repeat a picture for nothing.
            track = replace(track, threads=1, still=True)
        return attrgetter(kind), track

    @cached_property
    def _track(self) -> Track:
        source, job = self._source, self._job
        return Track(
            source.format,
            source.rate,
            source.time_base,
            source.expected_frames,
            quality=job.quality,
            streaming=self.streaming,
            rebased=job.segment is not None,
            threads=self._threads,
            calibration=source.calibration,
        )

    def _stretches(self, destination: Destination) -> bool:
        format = self._source.format
        if format.layout.white is not None or destination.kind in ("mask", "events"):
            return False
        if destination.kind in ("clips", "annotated", "cutout"):
            return True
        return destination.form in ("video", "pipe") or (
            destination.form == "folder" and format.bits == 32
        )

    def _shown_range(self, first: Frame) -> tuple[float, float]:
        low, high = self._shown = self._shown or value_range([first])
        note = (
            f"values {low:.6g} to {high:.6g} are shown as black to white; .tif and .npy keep them"
        )
        if not self._source.format.shown:
            self.notes[note] = None
        return low, high

    def _writer(self, destination: Destination, staged: Staged, track: Track) -> Writer:
        if isinstance(staged, StagedFolder):
            return PngWriter(staged.write, track)
        if destination.form == "npy":
            return NpyWriter(staged.file, track)
        if destination.form == "tiff":
            return TiffWriter(staged.file, track)
        if destination.form == "pipe":
            muxer, track = PIPE_MUXER, replace(track, streaming=True)
        else:
            muxer = MUXERS[destination.path.suffix.lower()]
        width, height = track.format.width, track.format.height
        if codec_for(muxer, track) == "libx264" and (width % 2 or height % 2):
            note = (
                f"the odd size {width}x{height} is kept in H.264 4:4:4, which some players refuse"
            )
            self.notes[note] = None
        return self.open_video(destination.kind, staged.file, muxer, track)


def _mask(split: Split) -> Planes:
    assert split.mask is not None
    return (split.mask,)


def _objects(format: PictureFormat, split: Split) -> Planes:
    assert split.foreground and split.mask is not None
    return (cut_out(split.foreground, split.mask, format),)
