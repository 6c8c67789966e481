"""The kinds of picker, by how a study file names them."""

from pathlib import Path

from varsplit.errors import InputError
from varsplit.experiment.study import Study
from varsplit.seismic.pickers.picker import Picker
from varsplit.seismic.pickers.seisbench_model import SeisBenchModel
from varsplit.seismic.pickers.stacked import StackedPhaseNet
from varsplit.seismic.pickers.user_module import UserModule
from varsplit.seismic.settings import Scheme


def make_picker(scheme: Scheme, study: Study, scratch: Path) -> Picker:
    match scheme.picker.rpartition(":"):
        case "", "", "phasenet":
            return StackedPhaseNet(scheme, study, scratch)
        case "seisbench", _, _:
            return SeisBenchModel(scheme, study, scratch)
        case file, _, _ if file.endswith(".py"):
            return UserModule(scheme, study, scratch)
    raise InputError(
        f'picker must be "phasenet", "seisbench:Name" or "file.py:Name"; got "{scheme.picker}".'
    )
