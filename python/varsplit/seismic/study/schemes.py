"""Read a study's models: how each is trained, and with which picker."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from varsplit.errors import InputError
from varsplit.experiment.jobs import digest
from varsplit.experiment.study import Model, Study
from varsplit.seismic.pickers.kinds import make_picker
from varsplit.seismic.pickers.picker import Picker
from varsplit.seismic.settings import Options, Scheme

_INHERITED = ("picker", "picker_args", "conventions")


@contextmanager
def about_model(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"models.{name}: {error}") from None


def read_schemes(study: Study, options: Options) -> dict[str, Scheme]:
    """Give each model's settings. One that starts from another has that one's picker."""
    Scheme.read(study.settings, "settings")
    schemes: dict[str, Scheme] = {}
    for name, model in study.models.items():
        scheme = Scheme.read(study.settings_of(name), f"models.{name}")
        parent = schemes.get(model.start_from or "", scheme)
        inherited = {key: getattr(parent, key) for key in _INHERITED}
        schemes[name] = scheme.model_copy(update=inherited)
        for key in inherited.keys() & (model.model_extra or {}).keys():
            if getattr(scheme, key) != inherited[key]:
                raise InputError(f'The model "{name}" has the {key} of its start_from. Remove it.')
        for fault in _faults(schemes[name], model, study, options):
            raise InputError(f'The model "{name}" {fault}.')
    return schemes


def _faults(scheme: Scheme, model: Model, study: Study, options: Options) -> Iterator[str]:
    is_pretrained = model.baseline and scheme.train
    if not scheme.train and not (scheme.weights and model.baseline):
        yield "has train = false, which needs weights and baseline = true"
    if is_pretrained and not options.pretraining:
        yield "is a baseline, which needs options.pretraining, or weights and train = false"
    if scheme.masked and not is_pretrained:
        yield "is masked, which only a trained baseline can be"
    if (scheme.frozen or scheme.frozen_modules) and not (model.start_from or scheme.weights):
        yield "is frozen, which needs start_from or weights"
    if scheme.frozen and scheme.picker != "phasenet":
        yield "is frozen, which only our PhaseNet can be. List its frozen_modules"
    if scheme.frozen_modules and scheme.picker == "phasenet":
        yield "has frozen_modules, and our PhaseNet has none. Set frozen = true"
    if model.start_from and scheme.weights:
        yield "has both start_from and weights"
    if scheme.train and len(scheme.checkpoints) not in (0, 1, study.inits):
        yield f"needs one checkpoint in weights, or one for each of the {study.inits} inits"


def make_pickers(study: Study, schemes: Mapping[str, Scheme], scratch: Path) -> dict[str, Picker]:
    pickers: dict[str, Picker] = {}
    for name, model in study.models.items():
        with about_model(name):
            parent = model.start_from
            pickers[name] = (
                pickers[parent] if parent else make_picker(schemes[name], study, scratch)
            )
    return pickers


def masked_pairs(study: Study, schemes: Mapping[str, Scheme]) -> list[tuple[str, str]]:
    """Give the pairs of models that differ only in whether pre-training was masked."""
    recipes: dict[str, tuple[str, bool]] = {}
    for name, model in study.models.items():
        parent, inherited = recipes.get(model.start_from or "", ("", False))
        recipes[name] = (
            digest(parent, model.baseline, schemes[name].model_dump(exclude={"masked"})),
            inherited or schemes[name].masked,
        )
    plain = {recipe: name for name, (recipe, masked) in recipes.items() if not masked}
    return [
        (plain[recipe], name)
        for name, (recipe, masked) in recipes.items()
        if masked and recipe in plain
    ]
