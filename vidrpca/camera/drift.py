"""Tells a camera that is going somewhere from one that shakes in its place."""

import math
from collections import deque

import cv2
import numpy as np

from vidrpca.camera.odometry import step_to
from vidrpca.camera.registration import Registration
from vidrpca.core.frames import Array
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.mesh import Step
from vidrpca.imaging.warps import corner_moves

SECONDS, FRAMES = 0.8, (4, 30)
"""How long a course must be held, within bounds for very slow and very fast cameras."""
LEAST_DRIFT, FAR = 0.012, 0.08
"""Shares of the width: what a camera must drift in that time, and what needs no waiting."""
STRAIGHT = 0.8
"""The share of the distance walked that must be progress."""
TRUSTED = 0.5
"""The share of matched patches below which the motion is measured from frame to frame."""
SWIFT = 3.0
"""Analysed pixels in a frame, after which a sudden stop is checked."""
RESTING = 0.1
"""If this share of the points is at rest, what moves is an object, however large."""
RIGID, SLOWEST = 0.45, 0.4
"""Unlike leaves and water, a scene moves this share of its points together, by so many pixels."""
WIDESPREAD = 0.3
"""The share of the picture that must move: before a plain wall, an object is all the texture."""


class CameraPath:
    """The latest moves of the picture's corners. It is empty while the camera is at its place."""

    def __init__(self) -> None:
        self.frames: deque[AnalysisFrame] = deque(maxlen=FRAMES[1])
        self._moves: deque[Array] = deque(maxlen=FRAMES[1] - 1)
        self._pose: Array | None = None
        self._trusted = False

    def add(self, analysed: AnalysisFrame, registration: Registration | None) -> None:
        """`registration` is to the current shot, if that was tried."""
        pose, matched = registration or (None, 0.0)
        # In a pan, a row of like windows can pass for the view at rest.
        is_swift = bool(self._moves) and np.abs(self._moves[-1]).max() > SWIFT
        trusted = matched >= TRUSTED and not (is_swift and pose is None)
        move, shape = None, analysed.shape
        if self.frames and not (trusted and pose is None):
            if trusted and self._trusted:
                move = corner_moves(pose, shape) - corner_moves(self._pose, shape)
            else:
                move = _measured_move(analysed, self.frames[-1])
        if move is None:
            self.frames.clear()
            self._moves.clear()
        else:
            self._moves.append(move)
        self.frames.append(analysed)
        self._pose, self._trusted = pose, trusted
        while len(self.frames) > FRAMES[0] and analysed.time - self.frames[1].time >= SECONDS:
            self.frames.popleft()
            self._moves.popleft()

    @property
    def undecided_since(self) -> float:
        """The time from which frames may yet turn out to be part of a move."""
        return self.frames[1].time if len(self.frames) > 1 else math.inf

    def departs(self, *, only_far: bool = False) -> bool:
        """Whether the camera has held a course for far, or unless `only_far`, for long."""
        if len(self.frames) < FRAMES[0]:
            return False
        moves, width = np.array(self._moves), self.frames[0].shape[1]
        is_full = (
            self.frames[-1].time - self.frames[0].time >= SECONDS or len(self.frames) == FRAMES[1]
        )
        least = (LEAST_DRIFT if is_full and not only_far else FAR) * width
        # A bump is over at once, and so each half must have its share.
        halves = np.array_split(moves, 2)
        return _progress(moves) > least and all(_progress(half) > least / 6 for half in halves)

    def is_under_way(self) -> bool:
        """Whether the last few frames went one way."""
        return (
            len(self.frames) >= FRAMES[0]
            and _progress(np.array(self._moves)[1 - FRAMES[0] :]) > 1.5
        )


def travels(step: Step) -> bool:
    """Whether the camera goes into the scene or out of it, so that no warp fits."""
    return step.radial > RIGID


def _progress(moves: Array) -> float:
    """How far the corners went on average; 0 unless they went nearly straight."""
    net = np.linalg.norm(moves.sum(axis=0), axis=-1).mean()
    walked = np.linalg.norm(moves, axis=-1).sum(axis=0).mean()
    return float(net) if net > STRAIGHT * walked else 0.0


def _measured_move(analysed: AnalysisFrame, previous: AnalysisFrame) -> Array | None:
    """None if what moved is not the whole scene."""
    step, (height, width) = step_to(analysed, previous), analysed.shape
    if step is None or step.length < SLOWEST:
        return np.zeros((4, 2))
    if step.resting > RESTING:
        return None
    corners = np.array([[[0, 0], [width, 0], [0, height], [width, height]]], float)
    if travels(step):  # as a zoom would
        return (corners[0] - corners[0].mean(axis=0)) * 4 * step.length / width
    if step.agreed < RIGID or step.agreed * step.tracked < WIDESPREAD:
        return None
    moves: Array = (cv2.perspectiveTransform(corners, step.homography) - corners)[0]
    return moves
