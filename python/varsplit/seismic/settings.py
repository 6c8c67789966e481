"""The settings of a seismic study. Defaults are the paper's where it gives them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from varsplit.experiment.settings import Count, Fraction, Positive, Settings, Whole

# A number of items, a share of those there are, or all that are left.
Quota = Whole | Fraction | Literal["all"]

LOWEST_THRESHOLD = 0.02


class Region(Settings):
    """A box in degrees. It crosses the date line if ``west`` is above ``east``."""

    south: Annotated[float, Field(ge=-90, le=90)]
    north: Annotated[float, Field(ge=-90, le=90)]
    west: Annotated[float, Field(ge=-180, le=180)]
    east: Annotated[float, Field(ge=-180, le=180)]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.south >= self.north:
            raise ValueError("south must be below north")
        return self


class Synthetic(Settings):
    """A catalogue to generate. Those of one ``world`` share the sources where they overlap."""

    region: Region
    sources_per_degree: Count = 10
    noise_per_degree: Whole = 2
    world: Annotated[int, Field(ge=0)] = 1


class FilePair(Settings):
    """A metadata CSV file and its HDF5 file."""

    metadata: str
    waveforms: str


class DataSet(Settings):
    """A SeisBench folder, pairs of STEAD or INSTANCE files, or a synthetic catalogue."""

    folder: str | None = None
    files: list[FilePair] | None = None
    synthetic: Synthetic | None = None
    component_order: Annotated[str, Field(pattern="^[A-Z0-9]+$")] | None = None
    skip_bad_traces: bool = False

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if sum(map(bool, (self.folder, self.files, self.synthetic))) != 1:
            raise ValueError("Give exactly one of folder, files and synthetic")
        return self


class Splits(Settings):
    """The target's splits. Test quotas are for each region, and the others for each cluster."""

    by: Literal["geography", "column"] = "geography"
    amounts_in: Literal["clusters", "sources", "traces"] | None = None
    clusters: Annotated[int, Field(ge=3, le=1000)] = 20
    test_clusters: Count = 4
    cluster_by: Literal["auto", "source", "station"] = "auto"
    test_sources: Quota = "all"
    test_noise: Quota = "all"
    validation_sources: Quota = 159
    validation_noise: Quota = 276
    train_sources: Quota = 636
    train_noise: Quota = 1106
    redraw_sources: bool = True
    pretraining_validation: Quota = 0.1
    mask: Region | None = None

    @model_validator(mode="after")
    def _check_clusters(self) -> Self:
        if 2 * self.test_clusters >= self.clusters:
            raise ValueError(
                "Twice test_clusters must be below clusters, or none is left to train on"
            )
        return self

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        given = self.model_fields_set - {"by", "amounts_in", "pretraining_validation", "mask"}
        if self.by == "column" and self.amounts_in == "clusters":
            raise ValueError('With by = "column", amounts_in must be "sources" or "traces"')
        if self.by == "column" and given:
            raise ValueError(f'{min(given)} has no effect with by = "column". Remove it')
        idle = given & {"train_sources", "train_noise", "redraw_sources"}
        if self.unit_of_amounts != "clusters" and idle:
            raise ValueError(f"{min(idle)} is only for amounts in clusters. Remove it")
        return self

    @property
    def unit_of_amounts(self) -> Literal["clusters", "sources", "traces"]:
        return self.amounts_in or ("sources" if self.by == "column" else "clusters")


class Scoring(Settings):
    """How picks are judged. Changing these needs no new training."""

    threshold: Annotated[float, Field(ge=LOWEST_THRESHOLD, lt=1)] | Literal["validation"] = (
        "validation"
    )
    tolerance: Positive = 0.3  # s


class Options(Settings):
    """The study file's ``options``."""

    target: DataSet
    pretraining: DataSet | None = None
    splits: Splits = Splits()
    scoring: Scoring = Scoring()


class Conventions(Settings):
    """What a network's inputs and outputs are, by the names in SeisBench's ``model_args``."""

    phases: Annotated[str, Field(pattern="^[PSN]+$")] | None = None
    component_order: Annotated[str, Field(pattern="^[ZNE12]+$")] | None = None
    norm: Literal["std", "peak"] | None = None
    sampling_rate: Annotated[float, Field(ge=1, le=1000)] | None = None
    in_samples: Annotated[int, Field(ge=100, le=100_000)] | None = None


class Training(Settings):
    """How a network is trained."""

    batch_size: Annotated[int, Field(ge=2, strict=True)] = 64
    learning_rate: Positive = 1e-3
    max_epochs: Count = 100
    patience: Count = 5
    epoch_steps: Count | None = None
    label_sd: Positive = 20  # samples at 100 Hz
    frozen: bool = False
    precision: Literal["float32", "bfloat16"] = "float32"


class Scheme(Training):
    """One model's ``settings``."""

    picker: str = "phasenet"
    picker_args: dict[str, Any] = Field(default_factory=dict)
    conventions: Conventions = Conventions()
    weights: str | tuple[str, ...] = ()
    train: bool = True
    frozen_modules: tuple[str, ...] = ()
    masked: bool = False
    pick_distance: Positive = 1.0  # s

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (self.weights,) if isinstance(self.weights, str) else self.weights
