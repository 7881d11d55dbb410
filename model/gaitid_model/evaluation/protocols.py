"""Which sequences form the gallery and which are probes, decided from the labels alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, get_args

import numpy as np
from natsort import natsorted

from gaitid_model.arrays import Integers
from gaitid_model.errors import EvaluationError
from gaitid_model.evaluation import paper
from gaitid_model.labels import Label, is_casia_b, is_ou_mvlp

ProtocolName = Literal["casia-b", "ou-mvlp", "generic"]

_OR_GENERIC = "or use --protocol generic"


@dataclass(frozen=True, eq=False)
class Protocol:
    """Sequences are named by their row in `labels`."""

    name: ProtocolName
    labels: Sequence[Label]
    gallery: Integers
    conditions: Mapping[str, Integers]
    """The probes of each condition that has any."""
    gallery_walks: Sequence[str] | None
    """None for each subject's first walk."""

    @property
    def probes(self) -> Integers:
        return np.sort(np.concatenate([*self.conditions.values()]))

    @property
    def cross_view(self) -> bool:
        """Whether a probe's own view is left out of its searches."""
        return self.name != "generic"

    @property
    def comparable(self) -> bool:
        """Whether this is the paper's whole test set, divided as the paper divides it."""
        subjects, walks, views = map(set, zip(*self.labels, strict=True))
        if self.name == "casia-b":
            return (
                subjects == set(paper.CASIA_B_SUBJECTS)
                and views == set(paper.CASIA_B_VIEWS)
                and walks == set(chain(paper.CASIA_B_GALLERY, *paper.CASIA_B_PROBES.values()))
                and set(self.gallery_walks or ()) == set(paper.CASIA_B_GALLERY)
            )
        return (
            self.name == "ou-mvlp"
            and len(subjects) == paper.OU_MVLP_SUBJECTS
            and views == set(paper.OU_MVLP_VIEWS)
            # The real set has gaps, so only the loss of most of a walk can be told.
            and min(len(self.gallery), len(self.probes)) > len(subjects) * len(views) / 2
        )


def choose(
    name: ProtocolName | None, labels: Sequence[Label], gallery_walks: Sequence[str] | None = None
) -> Protocol:
    """The named protocol, or the one that the labels suggest, if the data can support it."""
    if name is None:
        name = "casia-b" if is_casia_b(labels) else "ou-mvlp" if is_ou_mvlp(labels) else "generic"
    if name not in get_args(ProtocolName):
        raise EvaluationError(f"No protocol is named {name}: use {_some(get_args(ProtocolName))}.")
    if (subjects := len({label.subject for label in labels})) < 2:
        raise EvaluationError(
            f"Evaluation needs at least 2 subjects and has {subjects}: add or select more."
        )
    walks = {label.walk for label in labels}
    if missing := set(gallery_walks or ()) - walks:
        raise EvaluationError(
            f"No subject has the gallery walk {_some(missing)}: "
            f"give --gallery-walks some of {_some(walks)}."
        )
    if name == "generic":
        protocol = _generic(labels, gallery_walks or None)
    elif name == "casia-b":
        gallery_walks = gallery_walks or paper.CASIA_B_GALLERY
        protocol = _published(name, labels, gallery_walks, paper.CASIA_B_PROBES)
    else:
        probe_walks = {paper.ONLY_CONDITION: paper.OU_MVLP_WALKS}
        protocol = _published(name, labels, gallery_walks or ["01"], probe_walks)
    _check_searches(protocol)
    return protocol


def _published(
    name: ProtocolName,
    labels: Sequence[Label],
    gallery_walks: Sequence[str],
    probe_walks: Mapping[str, Sequence[str]],
) -> Protocol:
    walks = np.array([label.walk for label in labels])
    in_gallery = np.isin(walks, gallery_walks)
    if not in_gallery.any():
        raise EvaluationError(
            f"The {name} protocol takes its gallery from the walks {_some(gallery_walks)}, but the "
            f"data has {_some(walks.tolist())}: name others with --gallery-walks, {_OR_GENERIC}."
        )
    conditions = {
        condition: rows
        for condition, names in probe_walks.items()
        if len(rows := np.flatnonzero(np.isin(walks, names) & ~in_gallery))
    }
    if not conditions:
        raise EvaluationError(
            f"The {name} protocol has no probes: none of the walks "
            f"{_some(chain(*probe_walks.values()))} is left beside the gallery. "
            f"Add one, name fewer --gallery-walks, {_OR_GENERIC}."
        )
    present = natsorted(set(walks[in_gallery].tolist()))
    return Protocol(name, labels, np.flatnonzero(in_gallery), conditions, present)


def _generic(labels: Sequence[Label], gallery_walks: Sequence[str] | None) -> Protocol:
    if gallery_walks:
        in_gallery = np.isin([label.walk for label in labels], gallery_walks)
    else:
        first = {label.subject: label.walk for label in reversed(labels)}
        in_gallery = np.array([label.walk == first[label.subject] for label in labels])
    subjects = np.array([label.subject for label in labels])
    probes = np.flatnonzero(~in_gallery & np.isin(subjects, subjects[in_gallery]))
    if not len(probes):
        cure = "name fewer --gallery-walks" if gallery_walks else "add a second walk of some"
        raise EvaluationError(
            f"There are no probes, because no subject in the gallery has another walk: {cure}."
        )
    conditions = {paper.ONLY_CONDITION: probes}
    return Protocol("generic", labels, np.flatnonzero(in_gallery), conditions, gallery_walks)


def _check_searches(protocol: Protocol) -> None:
    gallery = [protocol.labels[row] for row in protocol.gallery]
    probes = [protocol.labels[row] for row in protocol.probes]
    enrolled = {label.subject for label in gallery}
    if len(enrolled) < 2:
        raise EvaluationError(
            f"Only subject {gallery[0].subject} has a gallery walk, and a search needs 2 to choose "
            "from: give --gallery-walks that more subjects have."
        )
    if enrolled.isdisjoint(label.subject for label in probes):
        raise EvaluationError(
            f"No subject has both a gallery walk and a probe: add the missing walks, {_OR_GENERIC}."
        )
    if protocol.cross_view and len({label.view for label in gallery + probes}) < 2:
        raise EvaluationError(
            f"The {protocol.name} protocol compares different views, but the data has a single "
            f"view: add another, {_OR_GENERIC}."
        )


def _some(names: Iterable[str], limit: int = 10) -> str:
    distinct = natsorted(set(names))
    return ", ".join(distinct[:limit]) + (", …" if len(distinct) > limit else "")
