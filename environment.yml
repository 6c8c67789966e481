# Python itself, R and the programs. The Python libraries are in pyproject.toml.
name: varsplit
channels:
  - conda-forge
  - nodefaults
dependencies:
  # h5py and ObsPy have no build for Python 3.15 yet.
  - python=3.14
  - pip
  - uv
  # conda-forge has no R packages for R 4.6 yet.
  - r-base=4.5
  # rpy2 is compiled against this R, and links what R links.
  - c-compiler
  - libblas=*=*openblas
  - libopenblas
  - liblzma-devel
  - zlib
  - r-digest=0.6
  - r-generics=0.1
  - r-glue=1.8
  - r-jsonlite=2.0
  - r-lme4=2.0
  - r-posterior=1.6
  - r-utf8=1.2
  - r-withr=3.0
  # What pymer4 loads but does not declare
  - r-boot=1.3
  - r-broom=1.0
  - r-broom.mixed=0.2
  - r-emmeans=2.0
  - r-insight=1.5
  - r-lmertest=3.2
  - r-parameters=0.29
  - r-performance=0.18
  - r-report=0.6
  - r-tibble=3.3
  # Checks, tests and builds
  - air=0.8
  - poppler
  - r-ggplot2=4.0
  - r-glmmtmb=1.1
  - r-knitr=1.52
  - r-lintr=3.3
  - r-rmarkdown=2.32
  - r-roxygen2=8.1
  - r-testthat=3.3
