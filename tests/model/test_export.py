import onnx
import pytest
import torch

from gaitid_model.bundle import GRAPHS, WEIGHTS, Bundle
from gaitid_model.errors import ExportError
from gaitid_model.export import export, folding
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import load_network, save_network


def run_export(weights):
    return export(weights, origin="test", terms="none")


@pytest.mark.parametrize("name", ["base", "small"])
def test_shipped_graphs_are_what_export_makes_of_their_weights(name):
    shipped = Bundle.load(name)
    bundle, errors = run_export(shipped.files[WEIGHTS])
    assert bundle.manifest.model_id == shipped.manifest.model_id
    assert errors["cpu"] < 1e-5 and errors["cuda"] < 2e-3
    assert errors["int8"] < 0.08
    for graph in GRAPHS.values():
        kinds = [
            [node.op_type for node in onnx.load_from_string(files[graph]).graph.node]
            for files in (bundle.files, shipped.files)
        ]
        assert kinds[0] == kinds[1]
        assert not {"BatchNormalization", "Sigmoid"} & set(kinds[0])
    for graph in (GRAPHS["cpu"], GRAPHS["cuda"]):
        assert len(shipped.files[graph]) < 50_000, "the matrices belong in the weights file"


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"deep": True, "stride": 2},
        {"strips": True, "plain_temporal": True},
        {"dilations": (4, 8), "joined": True},
    ],
    ids=str,
)
def test_norms_with_negative_zero_and_tiny_scales_fold_correctly(variant):
    torch.manual_seed(0)
    network = GaitASMS(4 if variant else 8, **variant)
    with torch.no_grad():
        for module in network.modules():
            if hasattr(module, "running_var"):
                module.weight.normal_()
                module.weight[:3] = torch.tensor([0.0, 1e-7, -1e-4])
                module.bias.normal_(std=0.3)
                module.running_mean.normal_(std=0.3)
                module.running_var.uniform_(0.5, 2)
    bundle, errors = run_export(save_network(network))
    assert bundle.manifest.architecture == network.architecture
    assert errors["cpu"] < 1e-5 and errors["cuda"] < 2e-3


def test_a_graph_that_disagrees_with_pytorch_fails_the_export(small, monkeypatch):
    monkeypatch.setattr(folding, "LEAK", 0.02)
    with pytest.raises(ExportError, match="cpu graph differs from PyTorch"):
        run_export(small.files[WEIGHTS])


def test_weights_with_nan_fail_the_export(small):
    network = load_network(small.files[WEIGHTS])
    network.part_fc.data[0, 0, 0] = torch.nan
    with pytest.raises(ExportError, match="not finite"):
        run_export(save_network(network))
