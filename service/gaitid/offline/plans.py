"""From the options of `gaitid train` to its recipe and the weights that it starts with."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gaitid.errors import SetupError
from gaitid_model.architecture import Architecture
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.kinds import Network
from gaitid_model.networks.sources import Source, read_source
from gaitid_model.networks.weights import load_network, model_id, save_network
from gaitid_model.training import recipes
from gaitid_model.training.checkpoint import read_checkpoint
from gaitid_model.training.recipe import Recipe, flatten
from gaitid_model.training.run import Run

# What these names meant in earlier releases, whose unfinished runs still resume.
RETIRED = {"base": ["gaitasms-bb77707e9193"], "small": ["gaitasms-00ed1de20664"]}


class Plan(NamedTuple):
    recipe: Recipe
    init: Source | None = None
    init_id: str | None = None
    """Of the model that was named, before its network was changed."""


def plan(
    run: Run, name: str | None, init: str | None, config: Path | None, changes: Mapping[str, Any]
) -> Plan:
    try:
        from_file = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except ValueError as error:
        raise SetupError(f"{config} is not TOML in UTF-8: {error}") from error
    if not init:
        return Plan(recipes.named(name or recipes.USUAL["gaitasms"]).changed(from_file, changes))
    source, init_id = _read_init(init, run)
    named = load_network(source.weights)
    network = _as_asked(named, dict([*flatten(from_file), *flatten(changes)]))
    if network.architecture != named.architecture:
        source = source._replace(weights=save_network(network))
    recipe = _for_fine_tuning(name, network.architecture).changed(from_file, changes)
    if recipe.network != network.architecture:
        raise SetupError(
            "With --init the network is that model's, so leave out the `network` fields. Only "
            "network.joined=false, and with it network.stride=2, can be set."
        )
    return Plan(recipe, source, init_id)


def _read_init(init: str, run: Run) -> tuple[Source, str]:
    source = read_source(init)
    if init in RETIRED and run.checkpoint.exists():
        began_as = read_checkpoint(run.checkpoint)["identity"]["--init"]
        if began_as in RETIRED[init]:
            origin = f"`{init}` of an earlier release."
            return Source(read_source(run.checkpoint).weights, origin, source.terms), began_as
    return source, model_id(source.weights)


def _as_asked(network: Network, settings: Mapping[str, Any]) -> Network:
    """Trained weights can lose their join, and without one take a longer stride."""
    if not isinstance(network, GaitASMS) or settings.get("network.joined", bool(network.join)):
        return network
    longer = settings.get("network.stride") == 2 and network.architecture.can_stride
    return network.unjoined(2 if longer else network.stride)


def _for_fine_tuning(name: str | None, network: Architecture) -> Recipe:
    recipe = recipes.named(name or recipes.USUAL[network.name])
    if network.name != recipe.network.name:
        raise SetupError(
            f"The recipe {name} is for {recipe.network.name}, and the model of --init is "
            f"{network.name}. Leave out --recipe."
        )
    return recipes.for_fine_tuning(recipe, network)
