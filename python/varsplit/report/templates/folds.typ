*Folds* share most of their training data, so they are not independent. The variance of $n$ folds' scores or differences is multiplied by $1 slash n + n_"test" slash n_"train"$ in place of $1 slash n$: the corrected resampled $t$ test, whose $t$ distribution is also the posterior of the Bayesian correlated $t$ test. Folds give no data variance, and rank tests are not valid for them.

#text(8.5pt)[
  Nadeau and Bengio (2003), _Inference for the Generalization Error_. \
  Corani and Benavoli (2015), _A Bayesian approach for comparing cross-validated algorithms on multiple data sets_.
]
