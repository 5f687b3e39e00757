"""Each case's inputs, and the naive formula for an element of its result.

The cases are those of bench/cases and bench/scaling.cpp, and take the same extents.
"""

from .layout_problems import LAYOUT_PROBLEMS
from .work_problems import WORK_PROBLEMS

PROBLEMS = LAYOUT_PROBLEMS | WORK_PROBLEMS
