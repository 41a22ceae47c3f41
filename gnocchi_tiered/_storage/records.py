"""Readings with their markers, as arrays that are sorted by time."""

from typing import Any

import numpy as np
from gnocchi import carbonara
from numpy.typing import NDArray

from gnocchi_tiered import END_OF_MARKERS, MARKER_TIME_WRAP, Flag, unpack_marker
from gnocchi_tiered.journal_format import RECORD

Array = NDArray[Any]

NO_RECORDS = np.zeros(0, RECORD)
COUNTER, FIRST, LAST, HIDDEN = map(int, (Flag.COUNTER, Flag.FIRST, Flag.LAST, Flag.HIDDEN))

_NANOSECONDS = 10**6
_HEARTBEAT_LIMIT = 1 << 53


def milliseconds(time: Any) -> Any:
    """A time or a duration of NumPy's, or an array of them, as whole milliseconds."""
    return time.astype(f"{time.dtype.char}8[ns]").astype("i8") // _NANOSECONDS


def as_measures(times: Array, values: Array) -> Array:
    measures: Array = carbonara.make_timeseries((times * _NANOSECONDS).view("M8[ns]"), values)
    return measures


def split_markers(measures: Array) -> tuple[Array, Array]:
    """What stock Gnocchi is to store of these measures, and their records.

    A measure is a marker only beside the reading that it names, so any other one passes through.
    """
    stamps = measures["timestamps"].view("i8")
    records = np.zeros(len(measures), RECORD)
    records["time"], records["value"] = stamps // _NANOSECONDS, measures["values"]
    early = stamps < END_OF_MARKERS
    if not early.any():
        return measures, merge(records)
    readings = {int(records["time"][i]) % MARKER_TIME_WRAP: i for i in np.flatnonzero(~early)}
    is_marker = np.zeros(len(measures), bool)
    marked = []
    for index in np.flatnonzero(early):
        marker, heartbeat = unpack_marker(int(stamps[index])), records["value"][index]
        if marker.milliseconds in readings and 1 <= heartbeat < _HEARTBEAT_LIMIT:
            is_marker[index] = True
            time, value = records[readings[marker.milliseconds]].item()[:2]
            marked.append((time, value, int(heartbeat), marker.keep_alive, marker.flags))
    hidden = [time for time, *_, flags in marked if flags & HIDDEN]
    stored = ~is_marker & ~np.isin(records["time"], hidden) if hidden else ~is_marker
    return measures[stored], merge(records[~is_marker], np.array(marked, RECORD))


def merge(*parts: Array) -> Array:
    """One record for each time. Messages repeat and overtake each other, so order cannot matter."""
    records = np.concatenate(parts)
    records = records[np.lexsort((records["heartbeat"], records["time"]))]
    repeats = np.flatnonzero(records["time"][1:] == records["time"][:-1])
    for index in repeats:
        if records["heartbeat"][index]:
            one, other = map(int, records["flags"][index : index + 2])
            records["flags"][index + 1] = (one | other) & ~FIRST | one & other
    return np.delete(records, repeats) if len(repeats) else records
