"""A frame's objects, once they are decided: their boxes, and on demand their full-size mask."""

from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.statistics import BackgroundStats
from vidrpca.core.frames import Array, Box, Traces
from vidrpca.detect.decisions import Chosen
from vidrpca.detect.outline import draw_enlarged, trimmed
from vidrpca.detect.scores.scoring import PixelScorer
from vidrpca.detect.traces import find_shadows, find_traces
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.boxes import inside, scaled_box
from vidrpca.imaging.filters import resize
from vidrpca.imaging.labelling import Regions
from vidrpca.imaging.warps import warped


class Reference(NamedTuple):
    """What a frame is compared with."""

    scorer: PixelScorer
    detail: Array
    """The background's luma: float32, in the source's own units. It has the size of the detail,
    or while the camera moves, the analysis size."""


class Objects:
    def __init__(
        self,
        analysed: AnalysisFrame,
        reference: Reference | None = None,
        large: Chosen | None = None,
        spots: Chosen | None = None,
    ) -> None:
        self.analysed, self._reference = analysed, reference
        self.large, self.spots = large, spots
        self.trimmed: tuple[Array, Array] | None = None
        """The large ones' mask in the shot's position, and the background that they differ from."""
        self._parts: list[tuple[Array, list[Box]]] = []
        """Masks at either scale, in the frame's own position, each with its boxes."""
        for part in large, spots:
            if reference is not None and part is not None and part.chosen.any():
                mask, boxes = part.mask(), part.regions.boxes(part.chosen)
                if part is large:
                    background = reference.scorer.stats.background
                    mask = trimmed(mask, boxes, analysed.picture, background)
                    self.trimmed = mask, background
                self._parts.append(self._in_frame(mask, boxes))
        full = analysed.downscaler.frame_shape
        self.boxes = tuple(
            scaled_box(b, mask.shape, full) for mask, boxes in self._parts for b in boxes
        )
        self.coverage = min(sum(cv2.countNonZero(mask) / mask.size for mask, _ in self._parts), 1.0)

    def mask(self) -> Array:
        """uint8 at the frame's size: 255 on objects, all of which lie in their boxes."""
        analysed, downscaler = self.analysed, self.analysed.downscaler
        full = np.zeros(downscaler.frame_shape, np.uint8)
        luma = None
        for mask, boxes in self._parts:
            if mask.shape == full.shape:
                cv2.bitwise_or(full, mask, full)
            elif boxes:
                assert self._reference is not None
                level, then = 1 / downscaler.scale, self._reference.scorer.stats.background[0]
                detail = self._moved(self._reference.detail)
                if detail.shape != downscaler.detail_shape:
                    detail = resize(detail, downscaler.detail_shape)
                small, unit = (analysed.detail, detail), level
                if mask.shape == then.shape:
                    small, unit = (analysed.raw[0], self._moved(then)), 1.0
                luma = downscaler.detail(analysed.frame.planes[0]) if luma is None else luma
                draw_enlarged(mask, boxes, small, unit, (luma, detail), level, full)
        return full

    def shadows(self) -> Array:
        """uint8 at the analysis size, in the frame's own position. There must be an object."""
        return self._moved(find_shadows(*self._compared()) * np.uint8(255))

    def traces(self) -> Traces:
        """Likewise."""
        residual, stats, objects = self._compared()
        changed = self._moved(find_traces(residual, stats, objects) * np.uint8(255))
        for mask, boxes in self._parts:
            if mask.shape == changed.shape:
                changed |= mask
            else:
                for box in boxes:
                    changed[inside(scaled_box(box, mask.shape, changed.shape))] = 255
        downscaler, level = self.analysed.downscaler, np.float32(1 / self.analysed.downscaler.scale)
        residuals = tuple(self._moved(plane) * level for plane in downscaler.levels(residual))
        return Traces(changed, residuals, self._moved(stats.deviation[0]) * level)

    def _compared(self) -> tuple[Array, BackgroundStats, Array]:
        assert self._reference is not None
        analysed, stats = self.analysed, self._reference.scorer.stats
        objects = self.trimmed[0] if self.trimmed else np.zeros(analysed.shape, np.uint8)
        return analysed.completed(stats.background) - stats.background, stats, objects

    def _moved(self, plane: Array) -> Array:
        return warped(plane, self.analysed.pose, self.analysed.shape, back=True)

    def _in_frame(self, mask: Array, boxes: list[Box]) -> tuple[Array, list[Box]]:
        if self.analysed.pose is None:
            return mask, boxes
        regions = Regions.of(self._moved(mask).astype(np.float32) - 127, ())
        every = np.ones(len(regions.peaks), bool)
        return regions.mask(every), regions.boxes(every)
