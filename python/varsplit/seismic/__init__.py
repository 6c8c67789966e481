"""The phase-picking study of Myren et al.: data sets, splits, PhaseNet, picks and scores."""
