"""Everything that can be chosen about a run, and its form as TOML."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from gaitid_model.architecture import Architecture, AsmsArchitecture, DcrmArchitecture
from gaitid_model.arrays import HEIGHT
from gaitid_model.errors import TrainingError

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Batch(Section):
    subjects: int = Field(8, ge=2)
    clips: int = Field(4, ge=2)
    """Of each subject."""
    frames: int = Field(32, ge=1)
    bands: int = Field(4, ge=1)
    """The body's height is cut into this many bands, each with its own `subjects` × `clips`."""
    balance: bool = True
    """Draw each kind of walk equally often. Walks of a kind differ only in a final number."""

    @field_validator("bands")
    @classmethod
    def _tile_the_body(cls, bands: int) -> int:
        if HEIGHT // 2 % bands:
            raise ValueError(f"must divide {HEIGHT // 2}")
        return bands


class Augmentation(Section):
    """The share of the clips that get each change."""

    mirror: Share = 0.5
    pace: Share = 0.15
    short: Share = 0.1
    jitter: Share = 0.25
    camera: Share = 0.0
    coat: Share = 0.15
    bag: Share = 0.05
    random_mask: Share = 0.1
    random_erasing: Share = 0.0
    """The share of the frames."""


class Loss(Section):
    margin: float = Field(0.2, gt=0)
    class_weight: float = Field(1.0, ge=0)
    label_smoothing: Share = 0.1
    neck: bool = True
    """Standardise each part over the batch for the classifier."""
    scale: float = Field(0.3, gt=0)
    """The size of a new network's embedding numbers, and of the neck's."""


class Optimiser(Section):
    name: Literal["muon", "adam"] = "muon"
    """Muon for the kernels with AdamW for the rest, or Adam with L2 decay for everything."""
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.1, ge=0)
    warm_up_steps: int = Field(150, ge=0)
    """At most a tenth of the run."""
    decay_share: Share = 0.8
    """The rate falls linearly to 0 over this last share of the run."""
    drops: tuple[Share, ...] = ()
    """The shares of the run after which the rate falls to a tenth."""
    frozen: tuple[str, ...] = ("norm.weight",)
    """Tensors or stages that keep their values, such as `gem_p` or `asre1`. Left free, the last
    norm's scales fall early in a run, and a channel whose scale reaches 0 never comes back."""


class Running(Section):
    """What may change when a run is resumed."""

    compile: bool = True
    bf16: bool = True
    """These two apply on a GPU; bf16 also to DCRM on a CPU that has it."""
    passes: int = Field(0, ge=0)
    """Each process takes its clips through the network in this many groups; 0 fits the memory."""
    checkpoint_seconds: float = Field(60, ge=0)
    validation_steps: int = Field(10_000, ge=1)
    validation_sequences: int = Field(0, ge=0, le=5000)
    """For validation and the threshold; 0 takes up to 3,000 on a GPU and 300 on a CPU."""
    join_windows: int = Field(4000, ge=0, le=20_000)
    """At the end, a GaitASMS without a join gets one that is fitted to this many. 0 fits none."""


class Recipe(Section):
    steps: int = Field(20_000, ge=0)
    minutes: float = Field(0, ge=0)
    """Unless it is 0, this sets the length of the run in place of `steps`."""
    seed: int = Field(0, ge=0, lt=2**63)
    network: Architecture = AsmsArchitecture()
    batch: Batch = Batch()
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    optimiser: Optimiser = Optimiser()
    running: Running = Running()

    @model_validator(mode="after")
    def _has_bands_only_if_it_can(self) -> Self:
        if self.batch.bands > 1 and not self.network.trains_in_bands:
            advice = "; network.joined=false drops the join" if self.network.joined else ""
            raise ValueError(
                f"DCRM, like strips, a stride or a join, needs batch.bands = 1{advice}"
            )
        return self

    def changed(self, *layers: Mapping[str, Any]) -> Self:
        """A copy with other values, named as in `{"batch.clips": 8}` or by nested tables."""
        fields, known = self.model_dump(), self.values()
        for layer in layers:
            # Steps that are asked for later win over minutes that were asked for earlier.
            for key, value in flatten({"minutes": 0, **layer} if "steps" in layer else layer):
                if key == "network.name" and value != fields["network"]["name"]:
                    # Another kind of network has other fields.
                    other = self.model_copy(update={"network": _network(value)})
                    fields["network"], known = other.network.model_dump(), other.values()
                if key not in known:
                    similar = [name for name in known if name.endswith(key.rpartition(".")[2])]
                    advice = f"Is it {similar[0]}?" if similar else "See `gaitid recipes NAME`."
                    raise TrainingError(f"A recipe has no field {key!r}. {advice}")
                section, _, name = key.rpartition(".")
                if isinstance(known[key], list) and not isinstance(value, list | tuple):
                    raise TrainingError(
                        f"{key} is a list, as in {json.dumps([value], default=str)}."
                    )
                (fields[section] if section else fields)[name] = value
        try:
            return self.model_validate(fields)
        except ValidationError as error:
            faults = (
                f"{_key(fault['loc']) or 'recipe'}: {fault['msg']}" for fault in error.errors()
            )
            raise TrainingError("; ".join(faults)) from None

    def values(self) -> dict[str, Any]:
        """Of the fields that its kind of network has."""
        values = dict(flatten(self.model_dump(mode="json")))
        if self.network.name == "dcrm":
            del values["augmentation.camera"], values["running.join_windows"]
        return values

    def to_toml(self) -> str:
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.values().items())


def parse_setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML or a bare word."""
    key, equals, value = text.partition("=")
    if not equals:
        raise TrainingError(f"{text!r} needs the form KEY=VALUE, as in batch.clips=8.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def _network(name: object) -> Architecture:
    for network in (AsmsArchitecture(), DcrmArchitecture()):
        if network.name == name:
            return network
    raise TrainingError(f"network.name must be gaitasms or dcrm, not {name!r}.")


def _key(location: tuple[int | str, ...]) -> str:
    """Pydantic puts the network's name between `network` and its field."""
    return ".".join(str(step) for step in location if step not in ("gaitasms", "dcrm"))


def flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
