import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from gaitid_model.bundle import WEIGHTS, Bundle
from gaitid_model.errors import ExportError
from gaitid_model.networks.blocks import edge_mask
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import load_network, save_network
from tests import walks


@torch.inference_mode()
def embed(network, frames):
    return network(torch.from_numpy(frames)[None].float())[0].numpy()


@pytest.mark.parametrize("model", ["base", "small"])
def test_starter_weights_give_the_embeddings_of_the_authors_model(shared, casia, model):
    network = load_network((shared / f"weights/gaitasms-{model}.safetensors").read_bytes())
    expected = load_file(shared / "weights/expected-embeddings.safetensors")
    keys = [key for key in expected if key.startswith(model)]
    assert len(keys) == 3
    for key in keys:
        _, subject, walk, view, first = key.split("/")
        frames = np.load(casia / f"casia-b/{subject}/{walk}/{view}/{view}.npy") // 255
        actual = embed(network, frames[: int(first.removeprefix("first-"))])
        np.testing.assert_allclose(actual, expected[key], rtol=0, atol=1e-5)


def test_the_edge_mask_changes_nothing(small):
    frames = walks.normalised(frames=12)
    literal = load_network(small.files[WEIGHTS]).unjoined(literal_edges=True)
    masks = []
    literal.asre2.register_forward_pre_hook(lambda _, inputs: masks.append(edge_mask(inputs[0])))
    plain = embed(load_network(small.files[WEIGHTS]).unjoined(), frames)
    np.testing.assert_allclose(embed(literal, frames), plain, rtol=0, atol=1e-5)
    assert 0 < masks[0].mean() < 1


def test_the_built_in_models_are_the_starter_network_under_their_joins(shared, small):
    starter = load_network((shared / "weights/gaitasms-base.safetensors").read_bytes())
    for bundle, stride in ((Bundle.load("base"), 1), (small, 2)):
        bare = load_network(bundle.files[WEIGHTS]).unjoined()
        assert save_network(bare) == save_network(starter.unjoined(stride))


@pytest.mark.parametrize("variant", [{}, {"deep": True, "dilations": (4, 8)}], ids=str)
@torch.inference_mode()
def test_a_stride_leaves_out_positions_and_changes_no_other(variant):
    torch.manual_seed(0)
    whole, x = GaitASMS(2, **variant).eval(), torch.rand(1, 21, 64, 44).round()
    thin = whole.unjoined(2)
    expected = whole.temporal(whole.spatial(x))[:, :, ::2, ::2, ::2]
    torch.testing.assert_close(thin.temporal(thin.spatial(x)), expected)
    pooled = torch.rand(3, 64, 16)
    torch.testing.assert_close(thin.head(pooled[:, ::2]), whole.head(pooled)[:, ::2])


def test_weights_survive_saving(small):
    assert save_network(load_network(small.files[WEIGHTS])) == small.files[WEIGHTS]


def test_other_files_are_refused_as_weights(small):
    for data in (b"", b"not weights", small.files["projection.safetensors"]):
        with pytest.raises(ExportError, match="not gaitid weights"):
            load_network(data)


def test_a_row_that_is_all_below_the_floor_has_a_finite_gradient():
    network, x = GaitASMS(1), torch.full((1, 8, 2, 64, 22), -1.0, requires_grad=True)
    network.gem_p.data.fill_(9)
    network.pool(x).sum().backward()
    assert network.gem_p.grad.isfinite().all() and x.grad.isfinite().all()


def test_strips_do_not_see_each_other():
    stage, x = GaitASMS(1, strips=True).asre1.eval(), torch.zeros(1, 1, 1, 64, 44)
    stage.whole.weight.data.zero_()
    x[..., 8, :] = 1
    assert stage(x).abs().sum(dim=(0, 1, 2, 4)).nonzero().flatten().tolist() == [8, 9]
