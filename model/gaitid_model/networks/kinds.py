"""The networks that gaitid trains and serves."""

from gaitid_model.architecture import Architecture
from gaitid_model.networks.dcrm import DCRM
from gaitid_model.networks.gaitasms import GaitASMS

Network = GaitASMS | DCRM


def build(architecture: Architecture, *, literal_edges: bool = False) -> Network:
    if architecture.name == "dcrm":
        return DCRM(architecture)
    return GaitASMS.of(architecture, literal_edges=literal_edges)
