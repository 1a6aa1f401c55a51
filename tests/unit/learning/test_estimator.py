import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from blocktag import AudioError, FeatureExtractor, TagClassifier, Tagger
from tests import synthetic
from tests.planted import planted_set

DATA = planted_set(
    ["standard"], {tag: ["standard"] for tag in ("rock", "calm", "live")}, strength=5
)
X, Y = DATA.features.batch["standard"], (DATA.labels > 0).astype(int)


@pytest.mark.parametrize("estimator", [FeatureExtractor(), TagClassifier()])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ],
)
def test_scikit_learns_rules_for_settings(estimator, check):
    check(type(estimator).__name__, estimator)


def test_a_pipeline_goes_from_audio_to_classes_and_yields_an_ordinary_model():
    styles = ["techno", "ambient"] * 7
    songs = [(synthetic.song(style, seed, 3), 22_050) for seed, style in enumerate(styles)]
    pipeline = make_pipeline(FeatureExtractor("standard"), TagClassifier("standard"))
    pipeline.fit(songs[:12], styles[:12])
    assert list(pipeline.predict(songs[12:])) == ["techno", "ambient"]
    np.testing.assert_allclose(pipeline.predict_proba(songs[12:]).sum(axis=1), 1, rtol=1e-5)
    assert Tagger(pipeline[-1].model_).tag(songs[12]).tags == ["techno"]


@pytest.mark.parametrize("labels", [Y, Y[:, :2], Y[:, 0]], ids=["tags", "two tags", "binary"])
def test_it_works_with_model_selection(labels):
    classifier = TagClassifier("standard")
    assert cross_val_score(classifier, X, labels, scoring="roc_auc", cv=3).min() > 0.95
    assert len(cross_val_predict(classifier, X, labels, method="predict_proba", cv=2)) == len(X)
    search = GridSearchCV(classifier, {"min_positives": [2, 5]}, scoring="f1_macro", cv=2)
    assert search.fit(X, labels).best_score_ > 0.9


def test_unknown_labels_and_rare_tags():
    labels = np.column_stack([np.zeros(len(X)), Y])
    labels[::7, 1] = np.nan
    classifier = TagClassifier("standard", tag_names=["rare", "Rock", "calm", "live"])
    classifier.fit(X, labels, groups=DATA.artists)
    assert classifier.model_.tags == ("rock", "calm", "live")
    assert classifier.model_.info["rock"].positives == np.nansum(labels[:, 1])
    assert not classifier.predict(X)[:, 0].any()
    assert (classifier.predict(X)[:, 1:] == Y).mean() > 0.9
    assert classifier.score(X, labels) > 0.8
    assert classifier.score(X, 1 - labels) == 0
    with pytest.raises(NotFittedError):
        clone(classifier).predict(X)
    with pytest.raises(ValueError, match="FeatureExtractor"):
        classifier.predict(X[:, :10])


def test_a_source_that_cannot_be_read_is_named():
    good = (synthetic.song("techno", 0, 1), 22_050)
    with pytest.raises(AudioError, match=r"^gone\.mp3: "):
        FeatureExtractor("standard").transform([good, "gone.mp3"])
    with pytest.raises(AudioError, match=r"^X\[1\]: "):
        FeatureExtractor("standard").transform([good, b"text"])
    with pytest.raises(TypeError, match="a list of sources"):
        FeatureExtractor().transform("song.mp3")


@pytest.mark.parametrize("nobody", [None, np.nan])
def test_tracks_with_no_artist_do_not_share_one(nobody):
    def scores(missing):
        artists = [missing if row % 2 else str(row // 4) for row in range(len(X))]
        return TagClassifier("standard").fit(X, Y, groups=artists).predict_proba(X)

    np.testing.assert_array_equal(scores(nobody), scores(""))
