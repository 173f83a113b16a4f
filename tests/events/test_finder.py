"""From objects to events."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.filming import events_of
from vidrpca.core.frames import Box, Frame, Layout, Split
from vidrpca.detect.events import Event

RGB, DOT = Layout("rgb", (0,), 255), Box(0, 0, 1, 1)


def visits(spans, frames=200):
    """Splits at 10 frames/s, with one object for each span of frames."""
    for i in range(frames):
        found = {id: Box(i, 5, 4, 6) for id, (a, b) in enumerate(spans, 1) if a <= i < b}
        yield Split(Frame((), RGB, i, i / 10), tuple(found.values()), identities=found)


def test_events_bridge_short_pauses_and_keep_a_single_frame():
    assert events_of(visits([(10, 20), (30, 35), (80, 81), (150, 160)], 160)) == [
        Event(1.0, pytest.approx(3.5), 10, 34, Box(10, 5, 28, 6)),
        Event(8.0, pytest.approx(8.1), 80, 80, Box(80, 5, 4, 6)),
        Event(15.0, pytest.approx(16), 150, 159, Box(150, 5, 13, 6)),
    ]


def test_brief_objects_neither_add_up_to_an_event_nor_lengthen_one():
    insects = [(i, i + 2) for i in range(0, 200, 2)]
    assert events_of(visits(insects), min_event=1) == []
    [event] = events_of(visits([*insects, (50, 60)]), min_event=1)
    assert (event.first_frame, event.last_frame) == (50, 59)


@given(
    st.lists(st.tuples(st.integers(0, 150), st.integers(1, 40)), max_size=8),
    st.integers(0, 30),
    st.integers(0, 30),
)
def test_events_are_the_lasting_visits_joined_over_gaps(starts_and_lengths, least, gap):
    spans, expected = [(start, start + length) for start, length in starts_and_lengths], []
    for start, end in sorted(span for span in spans if span[1] - span[0] >= least):
        if expected and start - expected[-1][1] <= gap:
            expected[-1][1] = max(expected[-1][1], end)
        else:
            expected.append([start, end])
    found = events_of(visits(spans), min_event=least / 10, event_gap=gap / 10)
    assert [[event.first_frame, event.last_frame + 1] for event in found] == expected


@given(st.lists(st.tuples(st.floats(1e-3, 1e5), st.booleans()), min_size=1, max_size=30))
def test_a_frame_has_objects_only_within_an_event(steps):
    times = np.cumsum([step for step, _ in steps])
    events = events_of(
        Split(Frame((), RGB, index, times[index], (0, 1e-3)), (DOT,) * active)
        for index, (_, active) in enumerate(steps)
    )
    for time, (_, active) in zip(times, steps, strict=True):
        assert not active or sum(event.start <= time < event.end - 1e-6 for event in events) == 1


def test_an_event_does_not_reach_across_a_break_in_the_recording():
    times = [0, 0.5, 1, 3600, 3600.5]
    events = events_of(Split(Frame((), RGB, *when), (DOT,)) for when in enumerate(times))
    assert [(event.start, event.end) for event in events] == [(0, 1.5), (3600, 3601)]


def test_bursts_of_photos_are_events_of_their_own():
    clocks = [datetime(2027, 1, 5) + timedelta(seconds=s) for s in (0, 1, 2, 900, 901)]
    frames = (Frame((), RGB, i, i / 25, clock=clock) for i, clock in enumerate(clocks))
    events = events_of(Split(frame, (DOT,)) for frame in frames)
    assert [event.start_time for event in events] == [clocks[0], clocks[3]]
