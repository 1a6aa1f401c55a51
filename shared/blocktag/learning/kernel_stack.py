"""The default recipe: PCA and a kernel for each group, two stages of least-squares SVMs, and lazy
spitting for each tag. Both stages are linear in the likenesses, so they fold into one layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from blocktag.arrays import Floats, Indices, Mask
from blocktag.errors import TrainingError
from blocktag.learning.basis import KernelMap
from blocktag.learning.calibration import describe_tag, fit_sigmoid
from blocktag.learning.cohorts import Cohort, borrow_noes, form_cohorts
from blocktag.learning.landmarks import MAX_LANDMARKS, Nystroem, fit_kernel_map
from blocktag.learning.least_squares import FEW_TRACKS, Solver, make_solver
from blocktag.learning.model import Layer, Model, Section, sigmoid
from blocktag.learning.model_file import half_precision
from blocktag.learning.training_set import NO, UNKNOWN, YES, Fit, TrainingSet

_RIDGE = 1.0
_STACK_RIDGE = 0.1
_STACK_SHARE = 0.5
_SAMPLE_TRACKS = 2_000
_BATCH_TRACKS = 2_048
_SPITTING_POSITIVES = 20
_SPITTING_ERRORS = 2.0


@dataclass(frozen=True)
class _Stage:
    weights: Floats
    """(likenesses, tags)."""
    scores: Floats
    """(tracks, tags), held out wherever the track was trained on."""


def fit_kernel_stack(training_set: TrainingSet, groups: Sequence[str], recipe: str) -> Fit:
    """Learn every tag of the set. Each needs at least one yes."""
    borrowed = borrow_noes(training_set.labels)
    labels = np.where(borrowed, np.int8(NO), training_set.labels)
    for name in np.compress(~(labels == NO).any(axis=0), training_set.tags):
        raise TrainingError(f"every track has the tag {name!r}; add some that do not")
    used = np.flatnonzero((labels != UNKNOWN).any(axis=1))
    basis = _fit_basis(training_set, labels, used, groups)
    points = _project(training_set, used, basis)
    labels, borrowed, artists = labels[used], borrowed[used], training_set.artist_numbers()[used]

    cohorts = form_cohorts(labels, artists)
    first, kept = _first_stage(basis, points, labels, artists, cohorts)
    second = _second_stage(first, labels, artists, cohorts)

    def finish(stage: _Stage) -> tuple[Model, Floats]:
        lines, tags = [], []
        for column, name in enumerate(training_set.tags):
            known = labels[:, column] != UNKNOWN
            scores, truth = stage.scores[known, column], labels[known, column] == YES
            slope, offset = fit_sigmoid(scores, truth)
            selected = np.compress(kept[:, column], groups).tolist()
            info = describe_tag(name, sigmoid(slope * scores + offset), truth, selected)
            tags.append(replace(info, negatives=int((training_set.labels[:, column] == NO).sum())))
            lines.append((slope, offset))
        slopes, offsets = np.array(lines, np.float32).T
        layer = Layer(half_precision(stage.weights * slopes), offsets.copy())
        section = Section(recipe, basis, (layer,), tuple(tags))
        return Model((section,)), sigmoid(stage.scores * slopes + offsets)

    model, probabilities = finish(second)
    held_out = np.full(training_set.labels.shape, np.nan, np.float32)
    held_out[used] = probabilities
    return Fit(model, finish(first)[0], held_out)


def _fit_basis(
    training_set: TrainingSet, labels: NDArray[np.int8], used: Indices, groups: Sequence[str]
) -> tuple[KernelMap, ...]:
    """Labelled tracks come first as landmarks, and among them those of sparsely labelled tags."""
    known = labels != UNKNOWN
    few = known[:, known.sum(axis=0) <= FEW_TRACKS]
    need = (few & (labels[:, known.sum(axis=0) <= FEW_TRACKS] == YES)).any(axis=1) * 1
    need += few.any(axis=1) * 1 + known.any(axis=1)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    sample = training_set.features.take(
        shuffled[np.argsort(-need[shuffled], kind="stable")][:_SAMPLE_TRACKS]
    )
    return tuple(fit_kernel_map(group, sample, min(len(used), MAX_LANDMARKS)) for group in groups)


def _project(training_set: TrainingSet, rows: Indices, basis: Sequence[KernelMap]) -> list[Floats]:
    """The one pass over the stored features. Only their principal components stay in memory."""
    points = [np.empty((len(rows), part.projection.size), np.float32) for part in basis]
    for start in range(0, len(rows), _BATCH_TRACKS):
        batch = training_set.features.take(rows[start : start + _BATCH_TRACKS])
        for part, target in zip(basis, points, strict=True):
            target[start : start + _BATCH_TRACKS] = part.projection.transform(batch)
    return points


def _first_stage(
    basis: Sequence[KernelMap],
    points: list[Floats],
    labels: NDArray[np.int8],
    artists: Indices,
    cohorts: list[Cohort],
) -> tuple[_Stage, Mask]:
    @cache
    def maps(compact: bool) -> list[Nystroem]:
        return [Nystroem(part, compact=compact) for part in basis]

    weights = np.zeros((len(basis), basis[0].size, labels.shape[1]), np.float32)
    scores = np.full(labels.shape, np.nan, np.float32)
    kept = np.ones((len(basis), labels.shape[1]), bool)
    for cohort in cohorts:
        rows = np.flatnonzero(cohort.tracks)
        nystroems = maps(len(rows) > FEW_TRACKS)
        inputs = np.empty((len(rows), len(basis) * nystroems[0].width), np.float32)
        for part, own, target in zip(
            nystroems, points, np.split(inputs, len(basis), 1), strict=True
        ):
            target[:] = part.inputs(own[rows])
        solver, targets = _solver(inputs, labels, artists, cohort, len(basis), _RIDGE * len(basis))
        choice = kept[:, cohort.tags] = _lazy_spitting(solver, targets, len(basis))
        scores[rows[:, None], cohort.tags] = solver.held_out(choice)
        solved = np.split(solver.weights(choice), len(basis))
        for part, own, target in zip(nystroems, solved, weights, strict=True):
            target[:, cohort.tags] = part.landmark_weights(own)
    unseen = np.flatnonzero(np.isnan(scores).any(axis=1))
    for start in range(0, len(unseen), _BATCH_TRACKS):
        rows = unseen[start : start + _BATCH_TRACKS]
        parts = zip(basis, points, weights, strict=True)
        predicted = sum(part.likeness(own[rows]) @ weight for part, own, weight in parts)
        scores[rows] = np.where(np.isnan(scores[rows]), predicted, scores[rows])
    return _Stage(weights.reshape(-1, labels.shape[1]), scores), kept


def _lazy_spitting(solver: Solver, targets: Floats, groups: int) -> Mask:
    """Leave each group out once, and drop together all whose absence helped beyond the noise."""

    def agreement(kept: Mask) -> Floats:
        """Each track's share in the correlation of held-out scores and labels."""
        scores = solver.held_out(kept)
        shares: Floats = targets * (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-9)
        return shares

    everything = np.ones((groups, targets.shape[1]), bool)
    judged = (targets > 0).sum(axis=0) >= _SPITTING_POSITIVES
    if groups == 1 or not judged.any():
        return everything
    baseline, evidence = agreement(everything), np.empty(everything.shape)
    for group in range(groups):
        gain = agreement(everything & (np.arange(groups) != group)[:, None]) - baseline
        evidence[group] = gain.mean(axis=0) * np.sqrt(len(gain)) / (gain.std(axis=0) + 1e-12)
    kept: Mask = ~judged | (evidence < _SPITTING_ERRORS) | (evidence == evidence.min(axis=0))
    return kept


def _second_stage(
    first: _Stage, labels: NDArray[np.int8], artists: Indices, cohorts: list[Cohort]
) -> _Stage:
    """Each tag again, from all tags' held-out scores, blended with its own first stage."""
    count = labels.shape[1]
    mixing = np.eye(count, dtype=np.float32) * np.float32(1 - _STACK_SHARE)
    scores = first.scores @ mixing
    for cohort in cohorts:
        inputs = first.scores[cohort.tracks]
        centre = inputs.mean(axis=0)
        ridge = _STACK_RIDGE * len(inputs) * count * float(inputs.var(axis=0).mean()) + 1e-6
        solver, _ = _solver(inputs - centre, labels, artists, cohort, 1, ridge)
        everything = np.ones((1, len(cohort.tags)), bool)
        weights = _STACK_SHARE * solver.weights(everything)
        mixing[:, cohort.tags] += weights
        scores[:, cohort.tags] += first.scores @ weights
        correction = _STACK_SHARE * solver.held_out(everything) - (inputs - centre) @ weights
        scores[np.flatnonzero(cohort.tracks)[:, None], cohort.tags] += correction
    return _Stage(first.weights @ mixing, scores)


def _solver(
    inputs: Floats,
    labels: NDArray[np.int8],
    artists: Indices,
    cohort: Cohort,
    groups: int,
    ridge: float,
) -> tuple[Solver, Floats]:
    """Targets are centred on each tag's base rate, so an unknown label pulls neither way."""
    own = labels[cohort.tracks][:, cohort.tags]
    yes, known = (own == YES).astype(np.float32), own != UNKNOWN
    targets = (yes - (yes.sum(axis=0) / known.sum(axis=0)).astype(np.float32)) * known
    units = artists[cohort.tracks] if cohort.by_artist else np.arange(len(own))
    return make_solver(inputs, targets, units, groups=groups, ridge=ridge), targets
