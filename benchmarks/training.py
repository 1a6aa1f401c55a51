"""What the default recipe costs on large synthetic feature tables that are read from disk.

Usage: python -m benchmarks.training MUSIC_FOLDER [TRACKS...]
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from benchmarks.recordings import recording
from blocktag import extract
from blocktag.features import DEFAULT_GROUPS, GROUPS
from blocktag.learning.model_file import dump_model
from blocktag.learning.training import train
from blocktag.learning.training_set import NO, YES, TrainingSet

TAGS, CAUSES = 188, 24
SIZES = [GROUPS[name].size for name in DEFAULT_GROUPS]


class RowsOnDisk:
    """Each group shows a third of the hidden causes, in noise. Tags follow from the causes."""

    def __init__(self, file, causes, random):
        self._file, self._count = file, len(causes)
        shown = (random.random((CAUSES, len(SIZES))) < 1 / 3).repeat(SIZES, axis=1)
        mixing = (random.standard_normal(shown.shape) * shown).astype(np.float32)
        noise = 2 * random.standard_normal((4_999, sum(SIZES)), np.float32)
        for part in np.array_split(causes, len(causes) // 1_000 + 1):
            file.write(part @ mixing + noise[random.integers(len(noise), size=len(part))])

    def __len__(self):
        return self._count

    def take(self, rows):
        values = np.empty((len(rows), sum(SIZES)), np.float32)
        for row, target in zip(rows, values, strict=True):
            self._file.seek(int(row) * target.nbytes)
            self._file.readinto(target)
        return dict(zip(DEFAULT_GROUPS, np.split(values, np.cumsum(SIZES)[:-1], 1), strict=True))


def cpu_seconds(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def measure(tracks, clip):
    random = np.random.default_rng(0)
    causes = random.standard_normal((tracks, CAUSES), np.float32)
    affinity = causes @ (
        random.standard_normal((CAUSES, TAGS)) * (random.random((CAUSES, TAGS)) < 0.15)
    )
    affinity += random.standard_normal(affinity.shape)
    cuts = np.quantile(affinity / affinity.std(axis=0), 1 - np.geomspace(0.22, 0.003, TAGS))
    labels = np.where(affinity > cuts * affinity.std(axis=0), YES, NO).astype(np.int8)
    with TemporaryFile() as file, threadpool_limits(1):
        rows, tags = RowsOnDisk(file, causes, random), tuple(f"tag {i}" for i in range(TAGS))
        artists = [str(artist) for artist in random.integers(tracks // 20, size=tracks)]
        extraction = np.median([cpu_seconds(extract, clip, DEFAULT_GROUPS)[0] for _ in range(21)])
        seconds, fit = cpu_seconds(train, TrainingSet(rows, tags, labels, artists))
        track = extract(clip, DEFAULT_GROUPS)
        tagging = np.median([cpu_seconds(fit.model.predict, track)[0] for _ in range(21)])
    infos = fit.model.info.values()
    return [
        f"{tracks:,}",
        f"{seconds:.0f}",
        float(seconds / (tracks * extraction)),
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f}",
        f"{len(dump_model(fit.model)) / 1e6:.1f}",
        f"{1000 * tagging:.1f}",
        f"{np.mean([len(info.groups) for info in infos]):.1f}",
        float(np.mean([info.roc_auc for info in infos])),
    ]


def main():
    clip, rows = recording(Path(sys.argv[1]), 30, "mp3"), []
    for tracks in map(int, sys.argv[2:] or [21_642, 216_420]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
            rows.append(fresh_process.submit(measure, tracks, clip).result())
    header = ["tracks", "CPU s", "share of extraction", "peak GB", "model MB", "ms to score"]
    print_table(f"Fitting {TAGS} tags", [*header, "groups kept", "ROC-AUC"], rows)


if __name__ == "__main__":
    main()
