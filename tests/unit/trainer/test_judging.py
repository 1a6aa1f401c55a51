import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from blocktag_services.trainer.judging import compare

TRUTH = np.arange(200) < 40


def noisy(random, skill):
    return (skill * TRUTH + random.standard_normal(len(TRUTH))).round(1).astype(np.float32)


def test_the_areas_are_those_of_scikit_learn_and_the_error_is_their_spread():
    random = np.random.default_rng(0)
    pairs = [(noisy(random, 1), noisy(random, 1)) for _ in range(300)]
    results = [compare(new, old, TRUTH) for new, old in pairs]
    assert results[0][:2] == pytest.approx([roc_auc_score(TRUTH, x) for x in pairs[0]])
    spread = np.std([result.new - result.old for result in results])
    assert np.mean([result.error for result in results]) == pytest.approx(spread, rel=0.15)
    assert np.mean([result.worse_beyond_noise for result in results]) < 0.06


def test_a_much_worse_classifier_is_noticed_and_too_few_scores_decide_nothing():
    random = np.random.default_rng(0)
    new, old = noisy(random, 0.3), noisy(random, 2)
    assert compare(new, old, TRUTH).worse_beyond_noise
    old[2:40] = np.nan
    assert compare(new, old, TRUTH) is None
