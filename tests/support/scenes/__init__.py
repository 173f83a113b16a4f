"""A rendered street with known truth, for tests, benchmarks and the docs' pictures.

    scene = Scene(seconds=20, actors=[Walker(time=0, stay=8), Car(time=12)], effects=[Lamps(5)])
    for shot in scene:
        shot.picture, shot.background, shot.mask
    scene.write("street.mp4")

The same arguments give the same pixels, and the same street at every size and frame rate.
"""

from tests.support.scenes.actors import Actor, Car, Walker
from tests.support.scenes.cameras import (
    Drive,
    Follow,
    Lens,
    MotionBlur,
    Parcel,
    Patrol,
    Sway,
    Switcher,
)
from tests.support.scenes.effects import (
    AutoExposure,
    Clock,
    Cut,
    Dusk,
    Effect,
    Infrared,
    Lamps,
    Pan,
    Rain,
    Shake,
    Wind,
    Zoom,
)
from tests.support.scenes.encode import write_video
from tests.support.scenes.hardships import Headlights, PlainWall, Specks
from tests.support.scenes.scene import Scene, Shot
from tests.support.scenes.schedules import passers_by, two_hours

__all__ = [
    "Actor",
    "AutoExposure",
    "Car",
    "Clock",
    "Cut",
    "Drive",
    "Dusk",
    "Effect",
    "Follow",
    "Headlights",
    "Infrared",
    "Lamps",
    "Lens",
    "MotionBlur",
    "Pan",
    "Parcel",
    "Patrol",
    "PlainWall",
    "Rain",
    "Scene",
    "Shake",
    "Shot",
    "Specks",
    "Sway",
    "Switcher",
    "Walker",
    "Wind",
    "Zoom",
    "passers_by",
    "two_hours",
    "write_video",
]
