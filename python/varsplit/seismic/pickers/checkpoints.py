"""Read and write PhaseNet weights as SeisBench's state dicts, never by unpickling."""

import io
import pickle
import zipfile

import numpy as np
import torch

from varsplit.errors import InputError
from varsplit.seismic.pickers.phasenet import Stack, new_network


def to_checkpoint(network: Stack) -> bytes:
    """Give a stack of one as a file that SeisBench's ``PhaseNet(phases="PSN")`` loads."""
    state = {name: tensor[0].cpu().clone() for name, tensor in network.items()}
    norms = [name.removesuffix("running_mean") for name in state if name.endswith("running_mean")]
    state |= {f"{norm}num_batches_tracked": torch.tensor(0) for norm in norms}
    content = io.BytesIO()
    torch.save(state, content)
    return content.getvalue()


def from_checkpoint(content: bytes, name: str = "weights.pt") -> Stack:
    """Read a ``.pt`` or ``.npz`` file of a network with Z, N, E in and P, S, noise out."""
    try:
        if name.lower().endswith(".npz"):
            state = {
                key: torch.tensor(array) for key, array in np.load(io.BytesIO(content)).items()
            }
        else:
            state = dict(torch.load(io.BytesIO(content), map_location="cpu", weights_only=True))
    except (
        pickle.UnpicklingError,
        zipfile.BadZipFile,
        RuntimeError,
        ValueError,
        TypeError,
        EOFError,
        AttributeError,
    ):
        raise InputError(
            f"{name} is not a file of plain weights. Save the model's state_dict()."
        ) from None
    network = {}
    for key, expected in new_network(0).items():
        if getattr(state.get(key), "shape", None) != expected.shape[1:]:
            raise InputError(
                f"{name} is no PhaseNet: it lacks {key} of the shape {tuple(expected.shape[1:])}."
            )
        network[key] = state[key].float().contiguous()[None]
    return network
