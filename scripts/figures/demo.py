"""Render the README's clip: python -m scripts.figures.demo assets/demo.mp4"""

import sys

from tests.support.scenes import Car, Scene, Walker

DEMO = Scene(
    size=(640, 360),
    actors=[
        Walker(time=0, at=0.12, look=0),
        Walker(time=0, at=0.86, leftward=True, pace=0.9, look=2),
        Walker(time=3, at=0.42, stay=2, near=True, look=1),
        Walker(time=7, at=0.7, leftward=True, near=True, pace=1.1, look=4),
        Walker(time=8, at=0.2, look=3),
        Car(time=1.5, leftward=True, look=1),
        Car(time=5, at=0.72, near=True, look=0),
        Car(time=8.5, leftward=True, look=3),
    ],
)

if __name__ == "__main__":
    DEMO.write(sys.argv[1], crf=19, preset="slow")
