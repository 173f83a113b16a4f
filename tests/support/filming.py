"""Runs the stream on a rendered scene, and keeps the results beside the truth."""

from dataclasses import dataclass

import numpy as np

from tests.support.scores import Tally
from vidrpca.core.options import EventOptions
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.events import EventFinder
from vidrpca.media.read.opening import open_source
from vidrpca.stream.separator import Separator


@dataclass
class Film:
    fps: float
    shots: list
    splits: list
    log: RunLog

    def between(self, start, end):
        pairs = zip(self.shots, self.splits, strict=True)
        return [(shot, split) for shot, split in pairs if start <= shot.time < end]

    def f(self, start=0, end=np.inf):
        tally = Tally()
        for shot, split in self.between(start, end):
            tally.add(shot.mask, split.mask)
        return tally.f

    def marked(self, start=0, end=np.inf):
        """The largest share of a frame that its mask covers."""
        return max((split.mask > 0).mean() for _, split in self.between(start, end))

    def background_errors(self, start=0, end=np.inf):
        """Each frame's mean error, in grey levels."""
        return np.array(
            [
                np.abs(split.background[0].astype(np.int16) - shot.background).mean()
                for shot, split in self.between(start, end)
            ]
        )

    def events(self):
        return events_of(self.splits)


def events_of(splits, **options):
    finder = EventFinder(EventOptions(**options))
    return [event for split in splits for event in finder.add(split)] + finder.finish()


def film(
    scene,
    layers=("mask", "background"),
    edit=lambda i, picture: picture,
    threaded=False,
    **settings,
):
    shots, log = list(scene), RunLog()
    pictures = [edit(i, shot.picture) for i, shot in enumerate(shots)]
    with open_source(pictures, fps=scene.fps) as source:
        separator = Separator(Settings(**{"absorb": scene.absorb} | settings), layers)
        return Film(scene.fps, shots, list(separator.run(source, log, threaded=threaded)), log)
