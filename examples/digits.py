"""A trainer for scikit-learn's bundled digits: one job in, its metrics out."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

LEARNERS = {"forest": RandomForestClassifier, "network": MLPClassifier}
X, y = load_digits(return_X_y=True)


def train(job):
    # The first 1,200 images are the pool that samples are drawn from. The rest are the test set.
    rows = np.random.default_rng(job.data_seed).choice(1200, job.amount, replace=False)
    learner = LEARNERS[job.model](random_state=job.train_seed, **job.settings)
    learner.fit(X[rows] / 16, y[rows])
    # With a score for each image, the verdicts hold for new images too.
    return {"accuracy": learner.predict(X[1200:] / 16) == y[1200:]}
