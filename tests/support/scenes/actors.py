"""Who crosses the street, when, and how they look."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tests.support.scenes.canvas import VIEW_WIDTH, Canvas, Point

POSES = 24
CLOTHES = [(196, 52, 48), (42, 78, 160), (232, 190, 60), (36, 128, 110), (226, 226, 230)]
TROUSERS = [(40, 52, 88), (36, 36, 42), (84, 60, 44), (58, 86, 132)]
SKINS = [(228, 180, 150), (188, 134, 100), (122, 84, 62)]
HAIRS = [(40, 30, 26), (96, 62, 36), (190, 160, 100)]
PAINTS = [(178, 38, 40), (36, 76, 150), (226, 228, 230), (222, 172, 44), (34, 40, 48)]


@dataclass(frozen=True)
class Actor(ABC):
    """Crosses the picture once. It reaches `at` at `time`, waits for `stay` seconds and goes on.

    So `time=0, stay=5` is there from the first frame, and `stay=math.inf` never leaves.
    """

    time: float = 0.0
    at: float = 0.5
    """A share of the picture's width."""
    stay: float = 0.0
    leftward: bool = False
    pace: float = 1.0
    """Speed against the usual, at which a walker crosses in 11 s and a car in 4 s."""
    near: bool = False
    """On the pavement, or in the lane, that is nearer to the camera."""
    look: int = 0
    """Picks the colours."""

    SPEED: ClassVar[float]
    STRIDE: ClassVar[float]
    """The distance after which the poses repeat."""
    REACH: ClassVar[float]
    """Half the length."""
    HEIGHT: ClassVar[float]
    GROUND: ClassVar[tuple[float, float]]
    """Where it stands when far and when near."""

    @property
    def velocity(self) -> float:
        return self.SPEED * self.pace * (-1 if self.leftward else 1)

    @property
    def ground(self) -> float:
        return self.GROUND[self.near] - 1.5 * (self.look % 3)

    @property
    def size(self) -> float:
        """Perspective: nearer is larger."""
        return 1 + (self.ground - 118) / 240

    def travelled(self, time: float) -> float:
        """The signed distance from the stop."""
        since = time - self.time
        return self.velocity * (min(since, 0) + max(since - self.stay, 0))

    def position(self, time: float) -> Point:
        return self.at * VIEW_WIDTH + self.travelled(time), self.ground

    def pose(self, time: float) -> int:
        return round(abs(self.travelled(time)) / self.size / self.STRIDE * POSES) % POSES

    def span(self) -> tuple[float, float]:
        """When it enters and leaves the resting camera's view."""
        reach = self.REACH * self.size
        edges = (-reach, VIEW_WIDTH + reach)
        enters, leaves = sorted((edge - self.at * VIEW_WIDTH) / self.velocity for edge in edges)
        return self.time + enters, self.time + self.stay + leaves

    @classmethod
    @abstractmethod
    def draw(cls, canvas: Canvas, look: int, phase: float) -> None:
        """Draw it facing right, standing on the origin."""


class Walker(Actor):
    SPEED, STRIDE, REACH, HEIGHT, GROUND = 30, 30, 7, 37, (118, 178)

    @classmethod
    def draw(cls, canvas: Canvas, look: int, phase: float) -> None:
        coat, trousers, skin, hair = (
            np.array(colours[look % len(colours)]) for colours in (CLOTHES, TROUSERS, SKINS, HAIRS)
        )
        cls._arm(canvas, phase, coat * 0.7, skin * 0.8)
        cls._leg(canvas, phase + math.pi, trousers * 0.75)
        cls._leg(canvas, phase, trousers)
        canvas.limb((0.3, -31), (0.2, -28), 1.1, skin * 0.85)
        canvas.limb((0.1, -26.3), (-0.1, -19), 3.3, coat)
        canvas.limb((-1.7, -26.3), (-1.9, -18.6), 1.4, coat * 0.8)
        if look % 3 == 1:
            canvas.limb((-4, -25.5), (-4.2, -21.5), 2, (70, 60, 52))
        canvas.oval(0.3, -33.3, 2.6, 2.8, hair)
        canvas.oval(1.1, -32.4, 1.9, 2.2, skin)
        cls._arm(canvas, phase + math.pi, coat * 0.88, skin)

    @staticmethod
    def _leg(canvas: Canvas, phase: float, cloth: np.ndarray) -> None:
        swing, hip = 0.45 * math.sin(phase), (0.0, -17.4)
        knee = _hanging(hip, swing, 8.4)
        ankle = _hanging(knee, swing - 0.5 * max(0, math.cos(phase + 0.9)), 8)
        canvas.limb(hip, knee, 2.1, cloth)
        canvas.limb(knee, ankle, 1.6, cloth)
        canvas.limb(ankle, (ankle[0] + 2.2, ankle[1] + 0.2), 1, (30, 28, 28))

    @staticmethod
    def _arm(canvas: Canvas, phase: float, cloth: np.ndarray, skin: np.ndarray) -> None:
        swing, shoulder = 0.5 * math.sin(phase), (0.0, -27.0)
        elbow = _hanging(shoulder, swing, 5.6)
        wrist = _hanging(elbow, 1.2 * swing + 0.3, 4.6)
        canvas.oval(*_hanging(elbow, 1.2 * swing + 0.3, 6), 1, 1.1, skin)
        canvas.limb(shoulder, elbow, 1.4, cloth)
        canvas.limb(elbow, wrist, 1.2, cloth)


class Car(Actor):
    SPEED, STRIDE, REACH, HEIGHT, GROUND = 95, 33, 37, 27, (140, 162)

    @classmethod
    def draw(cls, canvas: Canvas, look: int, phase: float) -> None:
        paint, glass = np.array(PAINTS[look % len(PAINTS)]), (44, 60, 72)
        tail = -31 if look % 2 else -20
        roof = [(tail - 4, -16), (tail + 4, -25), (tail + 8, -26), (4, -26), (8, -25), (18, -16)]
        body = [(-37, -5), (-37, -13), (-35, -16.5), (18, -16.5), (33, -14), (37, -10), (37, -5)]
        canvas.polygon(roof, paint * 0.9 + 22)
        canvas.polygon(body, paint)
        canvas.polygon([(tail, -16.5), (tail + 6, -24), (6.5, -24), (15, -16.5)], glass)
        canvas.polygon([(0, -16.5), (4, -24), (6.5, -24), (8, -22.6), (4, -16.5)], (98, 120, 136))
        canvas.box(-6, -24, 1.4, 8, paint * 0.6)
        canvas.box(-35, -14.6, 60, 0.9, paint * 0.7 + 70)
        canvas.box(-37, -7.5, 74, 3.5, paint * 0.55)
        for door in (-5.5, 15):
            canvas.box(door, -16, 0.3, 10, paint * 0.5)
            canvas.box(door - 17, -12.8, 3, 0.8, (190, 190, 194))
        canvas.oval(34, -11.6, 2, 1.3, (250, 244, 214))
        canvas.box(-37, -14, 2, 3, (170, 24, 22))
        for x in (-22, 23):
            canvas.oval(x, -5.3, 5.6, 5.3, (24, 24, 26))
            canvas.oval(x, -5.3, 3.2, 3.2, (168, 170, 176))
            for spoke in range(5):
                hole = _hanging((x, -5.3), spoke * 2 * math.pi / 5 - phase, 2)
                canvas.oval(*hole, 0.6, 0.6, (60, 60, 64))


def _hanging(joint: Point, angle: float, length: float) -> Point:
    """The far end of a bone that hangs from a joint, swung forward by an angle."""
    return joint[0] + length * math.sin(angle), joint[1] + length * math.cos(angle)
