import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from blocktag.evaluation.metrics import (
    mean,
    measure_decisions,
    measure_ranking,
    proportional_decisions,
    spread,
)


@given(st.integers(0, 9999))
def test_measures_are_scikit_learns_on_the_known_labels(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(np.array([1, -1, 0], np.int8), (30, 3))
    labels[:2] = [[1], [-1]]
    scores = rng.random((30, 3), np.float32).round(1)  # With ties.
    said, known, yes = scores > 0.5, labels != 0, labels == 1
    ranking, measures = measure_ranking(scores, labels), measure_decisions(said, labels)

    def g_mean(truth, guess):
        return metrics.recall_score(truth, guess, average=None).prod() ** 0.5

    tag = seed % 3
    truth, score, guess = (values[known[:, tag], tag] for values in (yes, scores, said))
    assert ranking["roc_auc"][tag] == pytest.approx(metrics.roc_auc_score(truth, score))
    assert ranking["pr_auc"][tag] == pytest.approx(metrics.average_precision_score(truth, score))
    assert measures.by_tag["f_score"][tag] == pytest.approx(metrics.f1_score(truth, guess))
    assert measures.by_tag["g_mean"][tag] == pytest.approx(g_mean(truth, guess))
    assert measures.overall["f_score"] == pytest.approx(metrics.f1_score(yes[known], said[known]))
    assert measures.overall["g_mean"] == pytest.approx(g_mean(yes[known], said[known]))


def test_the_clip_f_measure_by_hand():
    labels = np.array([[1, 1, -1], [1, -1, 0], [-1, -1, -1], [-1, -1, -1]], np.int8)
    said = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 0, 0]], bool)
    assert measure_decisions(said, labels).overall["clip_f_measure"] == pytest.approx(
        (2 / 3 + 1) / 3
    )


def test_a_tag_without_a_yes_is_undefined_and_left_out_of_means():
    labels = np.array([[1, -1], [-1, -1]], np.int8)
    ranking = measure_ranking(np.array([[0.9, 0.1], [0.2, 0.3]], np.float32), labels)
    np.testing.assert_array_equal(ranking["roc_auc"], [1, np.nan])
    assert mean(ranking["pr_auc"]) == 1
    assert spread([1, np.nan, 3]) == pytest.approx(2**0.5)


def test_the_papers_rule_tags_the_training_share_of_the_test_set():
    training = np.array([[1], [1], [-1], [-1], [-1], [0]], np.int8)
    labels = np.array([[0], [-1], [-1], [1], [-1], [-1]], np.int8)
    scores = np.array([[0.9], [0.01], [0.05], [0.02], [0.04], [0.03]], np.float32)
    assert list(np.flatnonzero(proportional_decisions(scores, labels, training))) == [2, 4]
