"""The whole programs of bench/npbench, which take the same extents and inputs.

Each is written once, in a `Dialect` that every library fills in with its own idiom.
"""

from . import algebra, grids, particles, recurrences, signals
from .program import Builder

PROGRAMS: dict[str, Builder] = {
    builder.__name__: builder
    for module in (grids, particles, algebra, recurrences, signals)
    for builder in module.BUILDERS
}
