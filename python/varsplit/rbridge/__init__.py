"""R, through rpy2 and pymer4.

`R.call(name, ...)` runs the function of that name in `session`, in a process of its own.
"""

from varsplit.sidecar import Sidecar

R = Sidecar("R", "varsplit.rbridge.session")

R_PACKAGES = ("digest", "glue", "jsonlite", "posterior", "utf8", "withr")
FORMULA_PACKAGES = ("lme4", "lmerTest", "emmeans")
