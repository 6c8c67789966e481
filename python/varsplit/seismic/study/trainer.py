"""The seismic study as a trainer. Baselines use the pre-training data, the rest the target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.errors import InputError
from varsplit.experiment import Job, Outcome, Trainer
from varsplit.experiment.device import choose_device
from varsplit.experiment.hashes import content_hash
from varsplit.experiment.jobs import digest
from varsplit.experiment.study import Study
from varsplit.seismic import scoring
from varsplit.seismic.data import splits
from varsplit.seismic.data.prepared import Prepared, close_all, prepare
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.data.window import RATE, Window
from varsplit.seismic.pickers import stacked, training
from varsplit.seismic.pickers.checkpoints import (
    DESCRIPTION,
    WEIGHTS,
    description_bytes,
    from_checkpoint,
    model_arguments,
    to_checkpoint,
)
from varsplit.seismic.pickers.phasenet import join, new_network
from varsplit.seismic.pickers.predict import candidate_picks
from varsplit.seismic.settings import Options, Training
from varsplit.seismic.study import sizes
from varsplit.verbs.result import Result

# Raise the one whose stored results a change to the code, or to a default, would alter.
TRAINING_VERSION, EVALUATION_VERSION = 2, 2


class SeismicTrainer(Trainer):
    """Trains stacks of PhaseNets, and scores their picks on the target's test regions."""

    def __init__(self, study: Study, scratch: Path) -> None:
        super().__init__(study, scratch)
        self.options = Options.read(study.options, "options")
        Training.read(study.settings, "settings")
        self.schemes = {
            name: Training.read(study.settings_of(name), f"models.{name}") for name in study.models
        }
        self._check_schemes()
        self.arguments: dict[str, dict[str, Any]] = {}
        self.windows: dict[str, Window] = {}
        for name in study.models:
            self._read_conventions(name)
        prepared = prepare(self.options, study, scratch, self._check_data)
        self.target, self.pretraining = prepared["target"], prepared.get("pretraining")

    def _read_conventions(self, name: str) -> None:
        scheme, parent = self.schemes[name], self.study.models[name].start_from
        self.arguments[name] = scheme.conventions.chosen()
        if scheme.weights:
            path = self.study.path(scheme.weights)
            content_hash(path, self.scratch)
            from_checkpoint(path.read_bytes(), path.name)
            self.arguments[name] = model_arguments(path, scheme.conventions)
            stacked.given_network(path, self.arguments[name])
        self.windows[name] = (
            self.windows[parent] if parent else stacked.window_of(self.arguments[name])
        )

    def _check_data(self, catalogues: Mapping[str, pd.DataFrame]) -> None:
        most = splits.largest_amount(catalogues["target"], self.options.splits)
        amounts = self.study.amounts
        if not amounts or not all(
            one == "all" or (isinstance(one, int) and 1 <= one <= most) for one in amounts
        ):
            raise InputError(
                f"amounts must be from 1 to {most:,} {self.options.splits.unit_of_amounts}, or "
                f'"all"; got {amounts}.'
            )
        if any(scheme.masked for scheme in self.schemes.values()):
            others = catalogues["pretraining"]
            if len(set(others.split[~others.masked & ~others.noise])) < 2:
                raise InputError(
                    "Masking leaves too little of the pretraining data. Set options.splits.mask."
                )

    def _check_schemes(self) -> None:
        for name, scheme in self.schemes.items():
            model = self.study.models[name]
            faults = {
                "is a baseline, which needs options.pretraining": model.baseline
                and not self.options.pretraining,
                "is masked, which only a baseline can be": scheme.masked and not model.baseline,
                "is frozen, which needs start_from or weights": scheme.frozen
                and not (model.start_from or scheme.weights),
                "has both start_from and weights": model.start_from and scheme.weights,
            }
            for fault in (fault for fault, found in faults.items() if found):
                raise InputError(f'The model "{name}" {fault}.')

    def _weights_hash(self, model: str) -> str | None:
        weights = self.schemes[model].weights
        return weights and content_hash(self.study.path(weights), self.scratch)

    def identify(self, model: str) -> object:
        settings = self.schemes[model].chosen(exclude={"weights", "pick_distance"})
        data = self._data(model).training_identity
        draws = None if self.study.models[model].baseline else self._draws()
        return (
            TRAINING_VERSION,
            settings,
            self._weights_hash(model),
            self.arguments[model],
            data,
            draws,
        )

    def _draws(self) -> dict[str, Any]:
        keys = {"train_sources", "train_noise", "redraw_sources", "amounts_in"}
        return self.options.splits.model_dump(include=keys)

    def identify_evaluation(self, model: str) -> object:
        return EVALUATION_VERSION, self.schemes[model].pick_distance, self.target.identity

    def unload(self) -> None:
        training.seconds_per_window.cache_clear()
        close_all()

    def batch_size(self, model: str) -> int:
        return training.stack_size(self.schemes[model], choose_device())

    def _data(self, model: str) -> Prepared:
        return (
            self.pretraining
            if self.study.models[model].baseline and self.pretraining
            else self.target
        )

    def _waveforms(self, model: str) -> Waveforms:
        return self._data(model).waveforms(self.windows[model])

    def _rows(self, job: Job, split: str) -> NDArray[np.int64]:
        traces = self._data(job.model).traces
        if split == "train" and isinstance(job.amount, int | str):
            return splits.draw_sample(traces, self.options.splits, job.amount, job.data_seed)
        masked = traces.masked if self.schemes[job.model].masked else False
        return np.flatnonzero((traces.split == split) & np.logical_not(masked))

    def _learner(self, job: Job) -> training.Learner:
        given = self.schemes[job.model].weights
        if job.inherited:
            network = from_checkpoint(job.inherited[WEIGHTS])
        elif given:
            network = stacked.given_network(self.study.path(given), self.arguments[job.model])
        else:
            network = new_network(job.train_seed)
        return training.Learner(
            network, self._rows(job, "train"), np.random.default_rng(job.train_seed)
        )

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        model = jobs[0].model
        scheme, window = self.schemes[model], self.windows[model]
        conventions = {"phases": "PSN", "component_order": "ZNE", "norm": window.norm}
        description = description_bytes(conventions | {"sampling_rate": window.rate})
        validation = self._rows(jobs[0], "validation")
        trained = [job.trained for job in jobs if job.trained] or self._fit(jobs, validation)
        stack = join([from_checkpoint(outcome.artefacts[WEIGHTS]) for outcome in trained])
        # A baseline's threshold comes from the pre-training data, so it never sees the target.
        on_validation = candidate_picks(
            stack, self._waveforms(model), validation, scheme.pick_distance
        )
        test = np.flatnonzero(self.target.traces.split == "test")
        on_test = candidate_picks(stack, self.target.waveforms(window), test, scheme.pick_distance)
        return [
            Outcome(
                outcome.row,
                {
                    WEIGHTS: outcome.artefacts[WEIGHTS],
                    DESCRIPTION: description,
                    "validation_picks.npz": validated.to_bytes(),
                    "test_picks.npz": tested.to_bytes(),
                },
            )
            for outcome, validated, tested in zip(trained, on_validation, on_test, strict=True)
        ]

    def _fit(self, jobs: Sequence[Job], validation: NDArray[np.int64]) -> list[Outcome]:
        scheme, data = self.schemes[jobs[0].model], self._data(jobs[0].model)
        learners = [self._learner(job) for job in jobs]
        waveforms = self._waveforms(jobs[0].model)
        label_sd = scheme.label_sd * waveforms.window.rate / RATE
        training.train(
            learners, waveforms, validation, scheme.model_copy(update={"label_sd": label_sd})
        )
        outcomes = []
        for learner in learners:
            clusters = data.traces.cluster[learner.rows] if data is self.target else ()
            row = {
                "validation_loss": learner.best_loss,
                "best_epoch": learner.best_epoch,
                "training_traces": len(learner.rows),
                "clusters": " ".join(map(str, sorted(set(clusters) - {0}))),
                "sample_id": f"s{digest(learner.rows.tolist())[:8]}",
                "computed_in": f"{waveforms.device.type} {scheme.precision}",
            }
            outcomes.append(Outcome(row, {WEIGHTS: to_checkpoint(learner.network)}))
        return outcomes

    def score(self, row: Mapping[str, Any], artefact: Callable[[str], bytes]) -> Mapping[str, Any]:
        validation, test = (
            scoring.Candidates.from_bytes(artefact(f"{split}_picks.npz"))
            for split in ("validation", "test")
        )
        threshold, tolerance = self.options.scoring.threshold, self.options.scoring.tolerance
        if threshold == "validation":
            threshold = scoring.best_threshold(validation, tolerance)
        scores = scoring.scores(test, threshold, tolerance)
        undefined = ", ".join(name for name, score in scores.items() if score is None)
        return {
            **scores,
            "threshold": threshold,
            "validation_f1_strict": scoring.scores(validation, threshold, tolerance)["f1_strict"],
            **row,
            "note": f"0 / 0: {undefined}" * bool(undefined),
        }

    def seconds(self, job: Job) -> float:
        """Estimate from a few timed steps, as if no run stopped early."""
        scheme = self.schemes[job.model]
        rows = self._rows(job, "train")
        trained = scheme.max_epochs * training.epoch_steps(len(rows), scheme) * scheme.batch_size
        checked = (scheme.max_epochs + 1) * len(self._rows(job, "validation"))
        tested = int((self.target.traces.split == "test").sum())
        each = training.seconds_per_window(self._waveforms(job.model), scheme)
        # A forward pass costs about a third of a training step.
        return (trained + (checked + tested) / 3) * each

    def analysis(self, runs: pd.DataFrame) -> dict[str, Any]:
        # If no network picks at all, there is no precision.
        usual = [name for name in ("f1_strict", "precision", "recall_strict") if name in runs]
        metrics = self.study.analysis.get("metrics", usual)
        metrics = [metrics] if isinstance(metrics, str) else metrics
        errors = ("fp", "fn", "mae", "rmse", "noise_pick_rate", "validation_loss")
        return {
            "metrics": metrics,
            "lower_is_better": [metric for metric in metrics if metric in errors] or None,
            "contrasts": {
                f"{plain} minus {masked}": {plain: 1, masked: -1}
                for plain, masked in self.masked_pairs()
            },
        }

    def masked_pairs(self) -> list[tuple[str, str]]:
        """Give the pairs of models that differ only in whether pre-training was masked."""
        recipes: dict[str, tuple[str, bool]] = {}
        for name, model in self.study.models.items():
            parent, inherited = recipes.get(model.start_from or "", ("", False))
            scheme = self.schemes[name]
            recipes[name] = (
                digest(parent, model.baseline, scheme.model_dump(exclude={"masked"})),
                inherited or scheme.masked,
            )
        plain = {recipe: name for name, (recipe, masked) in recipes.items() if not masked}
        return [
            (plain[recipe], name)
            for name, (recipe, masked) in recipes.items()
            if masked and recipe in plain
        ]

    def overview(self) -> list[str]:
        return [sizes.split_sizes(self.target.traces), *self._data_cautions()]

    def answers(self, result: Result) -> list[tuple[str | None, list[str]]]:
        return [("The target's splits", [sizes.split_sizes(self.target.traces)])]

    def cautions(self, runs: pd.DataFrame) -> list[str]:
        return [*self._data_cautions(), *_repeated_samples(runs)]

    def _data_cautions(self) -> list[str]:
        sets = {"target": self.options.target, "pre-training": self.options.pretraining}
        made = " and ".join(name for name, data in sets.items() if data and data.synthetic)
        found = [f"The {made} waveforms are simulated."] * bool(made)
        found += [*self.target.notes, *(self.pretraining.notes if self.pretraining else ())]
        return found + sizes.small_test_set(self.target.traces)

    def sections(
        self, runs: pd.DataFrame, result: Result, artefact: Callable[[int, str], bytes]
    ) -> Iterator[dict[str, Any]]:
        from varsplit.seismic.study import sections

        yield from sections.masking(result, self.analysis(runs)["contrasts"])
        yield from sections.data(self.target, self.pretraining, self.options.splits)
        best = int(runs.validation_f1_strict.astype(float).where(runs.amount.notna(), -1).idxmax())
        network = from_checkpoint(artefact(best, WEIGHTS))
        model = str(runs.model[best])
        distance = self.schemes[model].pick_distance
        yield from sections.examples(
            runs.iloc[best],
            network,
            Waveforms(self.target.traces, window=self.windows[model]),
            distance,
            self.options.scoring.tolerance,
        )


def _repeated_samples(runs: pd.DataFrame) -> Iterator[str]:
    sampled = runs.dropna(subset=["sample", "sample_id"]) if "sample" in runs else runs[:0]
    for amount, of_amount in sampled.groupby("amount") if len(sampled) else ():
        counts = of_amount.groupby("model")[["sample", "sample_id"]].nunique()
        samples, distinct = counts.loc[(counts.sample_id - counts["sample"]).idxmin()]
        if distinct != samples:
            which = "all" if distinct == 1 else "some"
            yield (
                f"At amount {amount}, {which} of the {samples} samples hold the very same traces. "
                "Between those, the true data variance is 0."
            )
