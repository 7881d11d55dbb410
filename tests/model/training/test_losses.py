import math
from itertools import product

import pytest
import torch

from gaitid_model.training.losses import class_loss, part_distances, standardised, triplet_loss


def on_a_line(*subjects):
    return torch.tensor(subjects, dtype=torch.float32)[..., None, None]


def test_the_triplet_loss_is_the_mean_of_the_terms_above_zero():
    # Anchor 1 has its positive at 1 and a negative at 0.5; anchor 1.5 has them at 3.5, 1.5 and 0.5.
    distances = part_distances(on_a_line([0, 1], [1.5, 5]))
    assert triplet_loss(distances, 0.2).item() == pytest.approx((0.7 + 2.2 + 3.2) / 3)


def test_subjects_further_apart_than_the_margin_cost_nothing():
    embeddings = on_a_line([0, 0], [0.3, 0.3]).requires_grad_()
    loss = triplet_loss(part_distances(embeddings), 0.2)
    loss.backward()
    assert loss == 0 and (embeddings.grad == 0).all()


def test_the_triplet_loss_agrees_with_loops_over_every_part_and_triplet():
    torch.manual_seed(0)
    x, means = 100 + torch.randn(3, 3, 2, 5), []
    for part in range(2):
        terms = [
            math.dist(x[s, a, part], x[s, p, part]) - math.dist(x[s, a, part], x[t, n, part]) + 0.2
            for s, a, p, t, n in product(range(3), repeat=5)
            if a != p and s != t
        ]
        means.append(sum(t for t in terms if t > 0) / sum(t > 0 for t in terms))
    assert triplet_loss(part_distances(x), 0.2).item() == pytest.approx(sum(means) / 2, rel=1e-4)


@pytest.mark.parametrize(("smoothing", "right"), [(0, 1), (0.2, 0.9)])
def test_each_part_has_its_own_classifier_and_subject(smoothing, right):
    embeddings, subjects = torch.ones(1, 1, 2, 1), torch.tensor([[0, 1]])
    classifier = torch.tensor([[[3.0, 1.0]], [[1.0, 7.0]]]).log()
    expected = -(right * math.log(3 / 4 * 7 / 8) + (1 - right) * math.log(1 / 4 * 1 / 8)) / 2
    assert class_loss(embeddings, classifier, subjects, smoothing).item() == pytest.approx(expected)


def test_the_neck_undoes_each_parts_own_offset_and_scale():
    embeddings = torch.tensor([[[10.0, -1], [10, -1]], [[14, -0.5], [14, -0.5]]])[..., None]
    assert standardised(embeddings).flatten().tolist() == pytest.approx(
        [-1] * 4 + [1] * 4, abs=1e-3
    )
