from collections import Counter
from fractions import Fraction

import pytest
import torch

from gaitid_model.bundle import WEIGHTS, Bundle
from gaitid_model.errors import ModelError
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.sources import read_source
from gaitid_model.networks.weights import load_network, model_id, save_network


def authors_state(network):
    """Their names, spelled out apart from the importer's table."""
    modules = {"conv3d.0.conv3d": network.stem, "Bn": network.norm}
    for name, stage in (("GLConvA", network.asre1), ("GLConvB", network.asre2)):
        modules[f"{name}.global_conv3d.conv3d"] = stage.whole
        modules[f"{name}.local_conv3d.local.conv3d"] = stage.local
        modules[f"{name}.local_conv3d.bn"], modules[f"{name}.bn"] = stage.local_norm, stage.norm
    for name, block in (("dlaConv3d_2", network.dcb1), ("dlaConv3d_4", network.dcb2)):
        modules[f"{name}.bn1"], modules[f"{name}.bn2"] = block.norm1, block.norm2
        modules[f"{name}.dilate_conv1.conv3d"] = block.conv1
        modules[f"{name}.dilate_conv2.conv3d"] = block.conv2
        modules[f"{name}.conv1x1x1.conv3d"] = block.shortcut
    return {
        f"{name}.{key}": tensor[..., None] if tensor.ndim == 4 else tensor
        for name, module in modules.items()
        for key, tensor in module.state_dict().items()
    } | {
        "HPP.p": network.gem_p.data,
        "Head0.fc_bin": network.part_fc.data,
        "Head1.fc_bin": torch.zeros(64, network.channels, 74),
    }


@pytest.mark.parametrize("prefix", ["", "module."])
def test_a_checkpoint_with_the_authors_names_gives_the_same_weights(tmp_path, prefix):
    network = load_network(Bundle.load("base").files[WEIGHTS]).unjoined()
    state = authors_state(network)
    state["dlaConv3d_4.conv1x1x1.conv3d.weight"] = torch.ones(256, 256, 1, 1, 1)
    content = {"model": {prefix + name: tensor for name, tensor in state.items()}, "iteration": 9}
    torch.save(content | {"scheduler": {"milestones": Counter([70_000])}}, tmp_path / "theirs.pt")
    assert read_source(tmp_path / "theirs.pt").weights == save_network(network)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            {"model": {"conv3d.0.conv3d.weight": torch.ones(2, 1, 3, 3, 3)}},
            "does not hold the auth",
        ),
        ({"model": {}, "note": Fraction(1)}, "only tensors and plain values"),
        ({"state_dict": {}}, "neither gaitid nor"),
        ({"format_version": 2}, "Upgrade gaitid"),
    ],
)
def test_other_checkpoints_are_refused(tmp_path, content, message):
    torch.save(content, tmp_path / "other.pt")
    with pytest.raises(ModelError, match=message):
        read_source(tmp_path / "other.pt")


def test_a_bundle_brings_its_terms(small):
    assert read_source("small").terms == small.manifest.terms


def test_weights_know_the_dilations_that_their_shapes_do_not_show():
    standard, other = GaitASMS(1), GaitASMS(1, dilations=(1, 2))
    other.load_state_dict(standard.state_dict())
    assert load_network(save_network(other)).dcb2.dilation == 2
    assert model_id(save_network(other)) != model_id(save_network(standard))
