"""The settings of a simulation. The defaults are the reference setting."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from varsplit.experiment.settings import Count, Fraction, Positive, Settings, Whole

FORCES = ("random", "sine", "sweep", "impulse")


class Joint(Settings):
    """Segalman's four parameters, or a single Jenkins element with the first two."""

    kind: Literal["iwan", "jenkins"] = "iwan"
    slip_force: Positive = 100  # N
    stiffness: Positive = 1e5  # N/m
    chi: Annotated[float, Field(gt=-1, le=10)] = -0.5
    beta: Annotated[float, Field(ge=0)] = 0.5


class Simulation(Settings):
    """A chain of equal masses, tied to the ground at the first and forced at the last."""

    system: Literal["spring-mass", "joint", "reduced-joint"] = "spring-mass"
    masses: Annotated[int, Field(ge=1, le=50, strict=True)] | None = None
    mass: Positive = 1  # kg
    stiffness: Positive = 1e5  # N/m
    damping: Annotated[float, Field(ge=0, lt=1)] = 0.02  # of critical, in every mode
    joint: Joint = Joint()
    modes: Count = 2
    rate: Positive | None = None  # Hz
    substeps: Count | None = None
    force: str = "random"
    force_channel: str = "force"
    level: Annotated[float, Field(ge=0)] = 20  # N, RMS
    frequency: Positive | None = None  # Hz
    noise: Annotated[float, Field(ge=0)] = 0.01  # of each channel's RMS

    @property
    def size(self) -> int:
        return self.masses or (1 if self.system == "spring-mass" else 3)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.system != "spring-mass" and self.size < 2:
            raise ValueError("A joint needs at least 2 masses")
        if self.system == "reduced-joint" and self.modes > self.size:
            raise ValueError(f"{self.size} masses have no more than {self.size} modes")
        return self


class Shift(Settings):
    """What changes, by which factor, at the share ``at`` of a trajectory's length."""

    at: Fraction = 0.5
    stiffness: Positive = 1
    level: Annotated[float, Field(ge=0)] = 1
    noise: Annotated[float, Field(ge=0)] = 1
    ramp: Whole = 0  # steps that the change takes
    full: bool = False  # the jointed structure takes over from its reduced model

    @property
    def changes_structure(self) -> bool:
        return self.stiffness != 1 or self.full
