import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

from gaitid.datasets.layouts import find_sequences
from gaitid_model import precision
from gaitid_model.bundle import INT8, KNOWN_ANSWER, WEIGHTS, Bundle, pack_known_answer
from gaitid_model.distance import distance_matrix, relative_error
from gaitid_model.export import export, places
from gaitid_model.export.integers import build_integer_graph
from gaitid_model.export.ranges import Ranges
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import load_network, save_network
from gaitid_model.session import Session
from gaitid_model.windows import to_windows
from tests import walks


def with_ranges_of(bundle, clips):
    network = load_network(bundle.files[WEIGHTS])
    graph = build_integer_graph(network, bundle.files[WEIGHTS], Ranges(network, clips))
    return Bundle(bundle.manifest, {**bundle.files, INT8: graph})


def embed(bundle, windows, graph="int8"):
    session = Session(bundle, graph, 1)
    return np.concatenate([session(window[None]) for window in windows])


def test_sharing_places_changes_no_bit(small, monkeypatch):
    walk, noise = walks.normalised(), np.random.default_rng(0).integers(0, 2, (48, 64, 44), "u1")
    windows = [walk, np.roll(walk, (20, 22), (1, 2)), noise, 0 * walk, 0 * walk + 1]
    shared = embed(with_ranges_of(small, [walk[:12]]), windows)

    def every_row(graph, rows):
        count = graph.op("Gather", graph.op("Shape", rows), graph.constant(0))
        return rows, graph.op("Range", graph.constant(0), count, graph.constant(1))

    monkeypatch.setattr(places, "_distinct", every_row)
    np.testing.assert_array_equal(shared, embed(with_ranges_of(small, [walk[:12]]), windows))


@pytest.mark.parametrize("name", ["base", "small"])
def test_real_walks_keep_their_distances_in_8_bits_and_across_precisions(name, casia):
    entries = find_sequences(casia / "casia-b", "100..101")[::55]
    entries += find_sequences(casia / "casia-a", "a01")[:2]
    windows = [to_windows(entry.read().frames)[0] for entry in entries]
    rough, exact = (embed(Bundle.load(name), windows, graph) for graph in ("int8", "cpu"))
    assert relative_error(rough, exact) < {"base": 0.06, "small": 0.09}[name]
    apart = ~np.eye(len(windows), dtype=bool)
    for gallery in (rough, exact):
        found, right = distance_matrix(rough, gallery), distance_matrix(exact, exact)
        np.testing.assert_allclose(found[apart], right[apart], rtol=0.02)
        assert (found[apart] / right[apart]).mean() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("name", ["base", "small"])
def test_no_pair_of_products_overflows_16_bits_on_a_cpu_without_vnni(name):
    graph = onnx.load_from_string(Bundle.load(name).files[INT8]).graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    convs = [node for node in graph.node if node.op_type == "QLinearConv"]
    kernels = [numpy_helper.to_array(tensors[node.input[3]]).astype(int) for node in convs]
    dense = [kernel for kernel in kernels if kernel.shape[1] > 1]
    assert len(dense) == 7
    assert max(255 * np.abs(k[:, ::2] + k[:, 1::2]).max() for k in dense) < 2**15


@pytest.mark.parametrize("variant", [{}, {"deep": True, "dilations": (1, 2)}], ids=str)
def test_norms_of_any_sign_and_a_deeper_network_get_an_8_bit_graph(variant):
    torch.manual_seed(0)
    network = GaitASMS(4, **variant)
    for module in (module for module in network.modules() if hasattr(module, "running_var")):
        module.weight.data.normal_()[:2] = torch.tensor([0.0, -1e-6])
        module.bias.data.normal_(std=0.3)
    _, errors = export(save_network(network), origin="", terms="")
    assert errors["int8"] < 0.05


def test_a_graph_that_is_too_rough_for_the_walks_at_hand_is_dropped(small, tmp_path):
    walk = walks.normalised(7)
    assert precision.fitted(small, [walk]) == small
    dropped = precision.fitted(with_ranges_of(small, [0 * walk[:12]]), [walk])
    dropped.save(tmp_path / "bundle")
    assert Bundle.load(tmp_path / "bundle").graph_for("cpu") == "cpu"
    assert (small.graph_for("cpu"), small.graph_for("cuda")) == ("int8", "cuda")


def test_a_graph_with_which_the_service_would_not_start_is_dropped(small):
    window, embedding = small.known_answer
    files = {**small.files, KNOWN_ANSWER: pack_known_answer(window, 1.15 * embedding)}
    assert INT8 not in precision.fitted(Bundle(small.manifest, files), [window]).files


def test_the_gain_gives_back_the_distance_that_rounding_takes(small):
    some = [walks.normalised(walker) for walker in range(4)]
    plain = Bundle(small.manifest.model_copy(update={"int8_gain": 1}), small.files)
    gains = [precision.fitted(bundle, some).manifest.int8_gain for bundle in (plain, small)]
    assert 1.002 < gains[0] < 1.02 and gains[1] == pytest.approx(gains[0], abs=2e-4)
