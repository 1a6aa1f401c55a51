"""An evaluation's measures as plain data: what `blocktag evaluate --format json` prints."""

from collections import Counter
from typing import Any

import numpy as np

from blocktag.evaluation.cross_validation import Evaluation, Stage
from blocktag.evaluation.metrics import (
    Doubles,
    Measures,
    mean,
    measure_decisions,
    measure_ranking,
    proportional_decisions,
    spread,
)
from blocktag.learning.training_set import NO, YES

Summary = dict[str, Any]

TITLES = {
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "f_score": "F-score",
    "avg_f_score": "avg. F-score",
    "g_mean": "G-mean",
    "avg_g_mean": "avg. G-mean",
    "clip_f_measure": "clip F-measure",
}
_AVERAGED = {
    "roc_auc": "roc_auc",
    "pr_auc": "pr_auc",
    "f_score": "avg_f_score",
    "g_mean": "avg_g_mean",
}


def summarise(evaluation: Evaluation) -> Summary:
    """Means over the folds. At the top level are the last stage's, by the product's thresholds."""
    measured = [_measure(evaluation, stage) for stage in evaluation.stages]
    stages = [
        {"stage": number, **_headline(own), "paper_rule": _headline(paper)}
        for number, (own, paper) in enumerate(measured, 1)
    ]
    tracks = len(evaluation.labels)
    return {
        **_headline(measured[-1][0]),
        "recipe": evaluation.recipe.name,
        "tracks": tracks,
        "folds": len(evaluation.folds),
        "withheld": sum(tracks - len(training) - len(test) for training, test in evaluation.folds),
        "dimensions": evaluation.dimensions,
        "cpu_seconds": round(evaluation.cpu_seconds, 1),
        "stages": stages,
        "tags": _tag_rows(evaluation, measured[-1][0]),
    }


def figure(values: Summary, name: str, *, with_spread: bool = False) -> str:
    """One measure as text, such as `0.712 ±0.031`."""
    if values.get(name) is None:
        return "-"
    deviation = values["spread"][name] if with_spread else None
    return f"{values[name]:.3f}" + ("" if deviation is None else f" ±{deviation:.3f}")


def stage_columns(summary: Summary) -> dict[str, Summary]:
    """The stages under both rules for thresholds, by their titles."""
    stages = summary["stages"]
    return {f"stage {stage['stage']}": stage for stage in stages} | {
        f"stage {stage['stage']}, paper's rule": stage["paper_rule"] for stage in stages
    }


def ranked_tags(summary: Summary) -> list[Summary]:
    return sorted(summary["tags"], key=lambda row: -(row["roc_auc"] or 0))


def _measure(evaluation: Evaluation, stage: Stage) -> tuple[list[Measures], list[Measures]]:
    """For each fold, by the product's thresholds and by the paper's rule."""
    own, paper = [], []
    for training, test in evaluation.folds:
        scores, labels = stage.scores[test], evaluation.labels[test]
        own.append(measure_decisions(stage.decisions[test], labels))
        own[-1].by_tag.update(measure_ranking(scores, labels))
        said = proportional_decisions(scores, labels, evaluation.labels[training])
        paper.append(measure_decisions(said, labels))
    return own, paper


def _headline(folds: list[Measures]) -> Summary:
    means, spreads = {}, {}
    for name in folds[0].overall:
        values = [fold.overall[name] for fold in folds]
        means[name], spreads[name] = mean(values), spread(values)
    for name in folds[0].by_tag.keys() & _AVERAGED:
        table = np.array([fold.by_tag[name] for fold in folds])
        # Over the folds first, so that this is the mean of the tags' rows.
        means[_AVERAGED[name]], spreads[_AVERAGED[name]] = mean(mean(table)), spread(mean(table.T))
    names = [name for name in TITLES if name in means]
    return {
        **{name: _number(means[name]) for name in names},
        "spread": {name: _number(spreads[name]) for name in names},
    }


def _tag_rows(evaluation: Evaluation, folds: list[Measures]) -> list[Summary]:
    tables = {name: np.array([fold.by_tag[name] for fold in folds]) for name in folds[0].by_tag}
    return [
        {
            "tag": tag,
            "positives": int((evaluation.labels[:, column] == YES).sum()),
            "negatives": int((evaluation.labels[:, column] == NO).sum()),
            **{name: _number(mean(table[:, column])) for name, table in tables.items()},
            "spread": {name: _number(spread(table[:, column])) for name, table in tables.items()},
            "groups": dict(Counter(g for kept in evaluation.kept for g in kept.get(tag, ()))),
        }
        for column, tag in enumerate(evaluation.tags)
    ]


def _number(value: Doubles) -> float | None:
    return round(float(value), 4) if np.isfinite(value) else None
