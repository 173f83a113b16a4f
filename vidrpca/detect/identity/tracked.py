"""A frame's objects with their identities, and on demand their measures at full size."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box, TrackedObject
from vidrpca.detect.identity.appearance import describe
from vidrpca.detect.identity.identities import Identities
from vidrpca.detect.identity.records import ESTABLISHED, SIGHTING
from vidrpca.detect.objects import Objects
from vidrpca.imaging.boxes import inside, scaled_box
from vidrpca.imaging.filters import dilate, resize
from vidrpca.imaging.labelling import Regions
from vidrpca.imaging.warps import warped

_NONE = np.empty(0, SIGHTING)


class _Scale(NamedTuple):
    regions: Regions
    indices: Array
    """Those of them that are objects."""


class TrackedFrame:
    """It keeps no picture, so that any number of them may be kept."""

    def __init__(self, objects: Objects, identities: Identities) -> None:
        analysed, self._scales = objects.analysed, list[_Scale]()
        self._pose, self._shape = analysed.pose, analysed.shape
        sightings = self._sight(objects)
        mask, picture = _blank(analysed.shape)
        if objects.trimmed:
            (mask, background), picture = objects.trimmed, analysed.picture
            mask = describe(sightings[: len(self._scales[0].indices)], mask, picture, background)
        identities.enter(analysed.shot)
        found, self._sightings = identities.update(sightings, analysed.time, mask, picture)
        self._found = found[["id", "host", "age"]].tolist()
        self.boxes: dict[int, Box] = {}
        if len(found):
            corners, full = found["box"], analysed.downscaler.frame_shape[::-1] * 2
            if self._pose is not None:
                corners = cv2.transform(corners.reshape(-1, 2, 2), self._pose).reshape(-1, 4)
            corners = np.rint(corners * full / (self._shape[::-1] * 2)).clip(0, full)
            for id, (x, y, x2, y2) in zip(
                found["id"].tolist(), corners.astype(int).tolist(), strict=True
            ):
                if x2 > x and y2 > y:
                    self.boxes[id] = Box(x, y, x2 - x, y2 - y)

    def measure(self, mask: Array) -> tuple[TrackedObject, ...]:
        """Objects that touch have their own boxes, and share the pixels that lie in both."""
        objects, sightings = [], self._sightings
        peaks = np.concatenate([[], *(regions.peaks[indices] for regions, indices in self._scales)])
        for id, host, age in self._found:
            if (box := self.boxes.get(id)) is None:
                continue
            pieces = np.zeros(len(peaks), bool)
            pieces[sightings["region"][sightings["owner"] == sightings["owner"][host]]] = True
            own = (mask[inside(box)] & self._outline(pieces, box, mask.shape)) > 0
            if not own.any():
                continue
            if sightings["members"][host] == 1:
                tight = Box(*cv2.boundingRect(own.view(np.uint8)))
                own, box = own[inside(tight)], tight._replace(x=box.x + tight.x, y=box.y + tight.y)
            moments = cv2.moments(own.astype(np.uint8), True)
            area, lasting = moments["m00"], (age + ESTABLISHED) / (age + 2 * ESTABLISHED)
            score = float(
                peaks[sightings["region"][host]].clip(0, 1) * lasting / sightings["members"][host]
            )
            centre = box.x + 0.5 + moments["m10"] / area, box.y + 0.5 + moments["m01"] / area
            objects.append(TrackedObject(id, *box, *centre, int(area), score, own))
        return tuple(objects)

    def _sight(self, objects: Objects) -> Array:
        parts = []
        for number, scale in enumerate((objects.large, objects.spots)):
            if scale is None or scale.tracks is None:
                continue
            regions, indices = scale.regions, scale.chosen.nonzero()[0]
            zoom, bounds = regions.shape[1] / self._shape[1], regions.bounds[indices]
            part = np.zeros(len(indices), SIGHTING)
            part["box"], part["area"] = bounds[:, :4] / zoom, bounds[:, 4] / zoom**2
            part["track"] = 2 * scale.tracks[indices] + number
            parts.append(part)
            self._scales.append(_Scale(regions, indices))
        return np.concatenate(parts) if len(parts) > 1 else parts[0] if parts else _NONE

    def _outline(self, sightings: Array, box: Box, full: tuple[int, ...]) -> Array:
        """uint8 at the box's size: roughly the regions of some sightings, and none of others."""
        outline, first = np.zeros((box.height, box.width), np.uint8), 0
        for regions, indices in self._scales:
            chosen = np.zeros(len(regions.peaks), bool)
            chosen[indices], first = sightings[first : first + len(indices)], first + len(indices)
            if chosen.any():
                small = warped(regions.mask(chosen), self._pose, self._shape, back=True)
                small = small[inside(scaled_box(box, full, small.shape))]
                outline |= resize(dilate(small, 1), outline.shape, nearest=True)
        return outline


@lru_cache(maxsize=4)
def _blank(shape: tuple[int, int]) -> tuple[Array, Array]:
    """The mask and the picture of a frame with no large object."""
    return np.zeros(shape, np.uint8), np.zeros((3, *shape), np.float32)
