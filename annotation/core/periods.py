"""Cuts a campaign into calendar periods, for drift over time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from annotation.core.bootstrap import Ints

MAX_PERIODS = 26


def periods(hours: NDArray[np.datetime64]) -> Iterator[tuple[str, Ints]]:
    """Each period's name and rows: by the finest of hour, day, week, month and year that gives few enough."""
    days = hours.astype("datetime64[D]")
    # NumPy's weeks start on Thursdays.
    mondays = (days + 3).astype("datetime64[W]").astype("datetime64[D]") - 3
    choices = [(days, "{}"), (mondays, "Week of {}"), (days.astype("datetime64[M]"), "{}")]
    if len(np.unique(days)) == 1:
        choices = [(hours, "{}:00 UTC")]
    few = (choice for choice in choices if len(np.unique(choice[0])) <= MAX_PERIODS)
    starts, name = next(few, (days.astype("datetime64[Y]"), "{}"))
    for start in np.unique(starts):
        yield name.format(str(start).replace("T", " ")), np.flatnonzero(starts == start)
