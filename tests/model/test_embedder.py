import numpy as np
import pytest
import torch

from gaitid.offline.models import embed_as_served
from gaitid_model.bundle import WEIGHTS
from gaitid_model.networks import embedder
from gaitid_model.networks.embedder import Embedder
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import load_network
from tests import walks

CPU = torch.device("cpu")


def test_windows_are_embedded_as_the_service_does(small, monkeypatch):
    monkeypatch.setitem(embedder.SEQUENCES_AT_ONCE, "cpu", 2)
    sequences = [walks.normalised(frames=50), walks.normalised(2, frames=14)]
    ours = Embedder(load_network(small.files[WEIGHTS]), CPU, "windows").each(sequences)
    np.testing.assert_allclose(
        [*ours], [*embed_as_served(small.without_int8(), "cpu", sequences)], atol=1e-4
    )


@pytest.mark.parametrize(
    "variant",
    [{}, {"deep": True}, {"plain_temporal": True}, {"stride": 2, "joined": True}],
    ids=str,
)
def test_a_long_sequence_in_pieces_gives_what_one_pass_does(variant, monkeypatch):
    monkeypatch.setattr(embedder, "PIECE", 8)
    torch.manual_seed(0)
    network, frames = GaitASMS(2, **variant).eval(), walks.normalised(frames=60)
    [pieced] = Embedder(network, CPU, "whole").each([frames])
    with torch.no_grad():
        expected = network(torch.tensor(frames)[None].float())[0]
    np.testing.assert_allclose(pieced, expected, atol=1e-6)
