"""Ready casts and scenes."""

import numpy as np

from tests.support.scenes.actors import Actor, Car, Walker
from tests.support.scenes.effects import Clock, Dusk, Rain, Wind
from tests.support.scenes.scene import Scene

MINUTE = 60


def passers_by(start: float, end: float, every: float = 4.0, seed: int = 0) -> list[Actor]:
    """Walkers and cars that reach mid-picture `every` seconds apart on average.

    Join several such lists for a scene with idle stretches between them.
    """
    rng = np.random.default_rng(seed)
    actors: list[Actor] = []
    time = start + every * rng.uniform()
    while time < end:
        near, leftward, drives = (bool(coin) for coin in rng.uniform(size=3) < (0.5, 0.5, 0.35))
        pace, look = rng.uniform(0.8, 1.25), int(rng.integers(60))
        if drives:
            actors.append(Car(time, leftward=not near, pace=pace, near=near, look=look))
        else:
            actors.append(Walker(time, leftward=leftward, pace=pace, near=near, look=look))
        time += every * rng.uniform(0.4, 1.6)
    return actors


def two_hours(size: tuple[int, int] = (320, 180), fps: float = 5, seed: int = 0) -> Scene:
    """Wind, rain, dusk, a burnt-in clock, a car that parks and people who stand for a minute.

    Nothing moves for an hour in all: in minutes 15 to 35, 55 to 75 and 90 to 110.
    """
    busy = [(0, 15), (35, 55), (75, 90), (110, 120)]
    actors: list[Actor] = [Car(40 * MINUTE, at=0.72, stay=42 * MINUTE, leftward=True, look=5)]
    for stretch, (start, end) in enumerate(busy):
        actors += passers_by(start * MINUTE + 10, end * MINUTE - 10, 40, len(busy) * seed + stretch)
        actors.append(Walker((start + 3) * MINUTE, at=0.3, stay=MINUTE, look=stretch))
    effects = [Wind(), Rain(), Dusk(45 * MINUTE, 100 * MINUTE), Clock()]
    return Scene(size, fps, 120 * MINUTE, actors, effects, seed=seed)
