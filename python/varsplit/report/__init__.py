"""Figures and the PDF. Everything here works from result tables alone, without R.

`DRAWING.call(name, ...)` runs the function of that name in `drawing`, in a process of its own.
"""

from varsplit.sidecar import Sidecar

DRAWING = Sidecar("Drawing the report", "varsplit.report.drawing")
