"""Which network a set of weights belongs to."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

Dilation = Annotated[int, Field(ge=1, le=16)]


class AsmsArchitecture(BaseModel, frozen=True, extra="forbid"):
    name: Literal["gaitasms"] = "gaitasms"
    width: int = Field(32, ge=1)
    deep: bool = False
    """The paper's network for OU-MVLP: both ASRE stages and the first MSTA block are doubled."""
    strips: bool = False
    """An ablation: fixed horizontal strips in place of ASRE's edge branch."""
    plain_temporal: bool = False
    """An ablation: one undilated convolution in place of each MSTA block."""
    dilations: tuple[Dilation, Dilation] = (2, 4)
    stride: int = Field(1, ge=1, le=2)
    """At 2, the last ASRE stage and all after it compute every second frame, row and column."""
    joined: bool = False
    """The parts are joined into one vector."""

    @model_validator(mode="after")
    def _strides_only_if_it_can(self) -> Self:
        if self.stride > 1 and not self.can_stride:
            raise ValueError("a stride of 2 needs MSTA with even dilations, and no strips")
        return self

    @property
    def can_stride(self) -> bool:
        odd = any(dilation % 2 for dilation in self.dilations)
        return not (self.strips or self.plain_temporal or odd)

    @property
    def trains_in_bands(self) -> bool:
        return not (self.strips or self.joined or self.stride > 1)

    @property
    def variant(self) -> str | None:
        """As JSON, unless it is the standard network, whose tensors say all there is to know."""
        standard = self == AsmsArchitecture(width=self.width)
        return None if standard else self.model_dump_json(exclude_defaults=True)


class DcrmArchitecture(BaseModel, frozen=True, extra="forbid"):
    name: Literal["dcrm"] = "dcrm"
    width: int = Field(32, ge=1)
    bcgr: bool = True
    """Without it, an ablation: the network sees the GEI alone."""
    branches: Literal["both", "plain", "dilated"] = "both"

    trains_in_bands: ClassVar[bool] = False
    joined: ClassVar[bool] = False

    @property
    def variant(self) -> str:
        return self.model_dump_json()


Architecture = Annotated[AsmsArchitecture | DcrmArchitecture, Field(discriminator="name")]
