#!/usr/bin/env bash
# Every check and test. Run it as ./run test, which provides the environment.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cd "$root"
export VARSPLIT_SHARED_DATA=${VARSPLIT_SHARED_DATA:-$root/../shared/data}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() { printf '\n== %s\n' "$1"; }

check_r() {
  step "air and lintr"
  air format --check R tests benchmarks
  Rscript tests/lint.R

  step "R CMD check, with testthat"
  mkdir "$scratch/varsplit"
  cp -r DESCRIPTION NAMESPACE LICENSE .Rbuildignore R man tests vignettes "$scratch/varsplit"
  (
    cd "$scratch"
    Rscript -e 'suppressMessages(roxygen2::roxygenise("varsplit"))'
    diff -r varsplit/man "$root/man" && diff varsplit/NAMESPACE "$root/NAMESPACE" ||
      { echo "The help pages are stale: run ./run Rscript -e 'roxygen2::roxygenise()'"; exit 1; }
    R CMD build varsplit
    # An empty local repository keeps the check off the network.
    mkdir -p repository/src/contrib && touch repository/src/contrib/PACKAGES
    echo "options(repos = c(CRAN = 'file://$scratch/repository'))" >profile.R
    R_PROFILE_USER=$scratch/profile.R _R_CHECK_TESTS_NLINES_=0 R CMD check --no-manual varsplit_*.tar.gz
    grep -F "[ FAIL" varsplit.Rcheck/tests/testthat.Rout | tail -1
    ! grep -E "^Status:.*(ERROR|WARNING)" varsplit.Rcheck/00check.log
  )
}

check_python() {
  step ruff
  ruff check .
  ruff format --check .

  step "pip check"
  python -m pip check

  step mypy
  mypy

  step pytest
  pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 15
}

# The two run side by side. Threads of BLAS and torch would spin while they wait for each other.
export OMP_NUM_THREADS=1
unset PYTHONDONTWRITEBYTECODE
check_r >"$scratch/r.log" 2>&1 &
r=$!
check_python &
failed=0
wait $! || failed=1
wait $r || failed=1
cat "$scratch/r.log"
exit $failed
