"""The target, the start and the metamer

All three are on one scale, each above its values. The last panel shows what the search changed;
in colour, it shows the channel that changed most.
"""

import xarray as xr
from matplotlib.figure import Figure

from specgate.report.metamers.found import rows_of
from specgate.report.metamers.pictures import draw_metamer


def draw(found: xr.Dataset) -> Figure:
    matches = {
        row.name: (row.value, row.target_value, row.start_value, row.error)
        for row in rows_of(found)
    }
    target, start, image = (found[key].values for key in ("target", "start", "metamer"))
    return draw_metamer(target, start, image, matches, tuple(found.bounds))
