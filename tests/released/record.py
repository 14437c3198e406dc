"""What commit 7668f2d offered and stored. Run as a script under that commit, it wrote the other files in this folder.

Never write them again. `test_released.py` holds today's package to them.
"""

import dataclasses
import importlib
import inspect
import json
import pickle
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd

import metriclearn as ml

FOLDER = Path(__file__).parent
y = np.arange(90) % 3
X = np.random.RandomState(0).normal(size=(90, 4)) * [1, 2, 1, 3] + 3 * np.eye(4)[y]
FRAME = pd.DataFrame(X, columns=list("abcd"))
SIMILAR, DISSIMILAR = (np.column_stack([np.arange(60), np.arange(60) + step]) for step in (3, 1))
WIDE = np.random.RandomState(1).normal(size=(9, 12)) + y[:9, None]


def shear():
    metric = ml.Mahalanobis.from_matrix(np.eye(4))
    metric.components_ = np.tri(4)  # exact on every machine, as an eigenvector would not be
    return metric


SKETCHES = {
    "following": lambda: ml.Sketch(60),
    "fixed": lambda: ml.Sketch(60, scale=2.0, random_state=3),
    "given": lambda: ml.Sketch(frequencies=np.random.RandomState(2).normal(size=(30, 4))),
    "under_a_metric": lambda: ml.Sketch(60, scale=4.0, metric=shear()),
}
MODELS = {
    "LMNN": lambda: ml.LMNN(warm_start=True, keep_multipliers=True).fit(FRAME, y).calibrate_threshold(FRAME, y),
    "LMNN_unfitted": lambda: ml.LMNN(5, n_components=2),
    "PGDM": lambda: ml.PGDM(diagonal=True, warm_start=True).fit(FRAME, similar=SIMILAR, dissimilar=DISSIMILAR),
    "DMLEig": lambda: ml.DMLEig(n_components=2, keep_multipliers=True).fit(FRAME, y),
    "RCA": lambda: ml.RCA().fit(FRAME, similar=SIMILAR),
    "POLA": lambda: ml.POLA().partial_fit(FRAME, y),
    "POLA_wide": lambda: ml.POLA(n_steps=100).fit(WIDE, y[:9]),
    "Mahalanobis": lambda: ml.Mahalanobis().fit(FRAME),
    "CompressiveKMeans": lambda: ml.CompressiveKMeans(3, sketch_size=60).fit(FRAME),
    "CompressiveKMeans_not_decoded": lambda: ml.CompressiveKMeans(1, sketch_size=60).partial_fit(FRAME),
    "CompressiveGaussianMixture": lambda: ml.CompressiveGaussianMixture(2, sketch_size=60).fit(FRAME),
}


def table_for(name):
    return (WIDE, y[:9]) if name.endswith("wide") else (FRAME, y)


def answers(name, model):
    """What a user would ask of a stored model."""
    if name.endswith("unfitted"):
        return np.zeros(1)
    table = table_for(name)[0]
    return model.score_samples(table) if hasattr(model, "score_samples") else model.transform(table)


def arguments(thing):
    """Each parameter as its name, its kind and, if that is a plain value, its default."""
    if not (inspect.isfunction(thing) or inspect.isclass(thing) or hasattr(thing, "py_func")):
        return []
    described = []
    for parameter in inspect.signature(thing).parameters.values():
        plain = isinstance(parameter.default, int | float | str | None)
        default = repr(parameter.default) if plain else "" if parameter.default is parameter.empty else "..."
        described.append([parameter.name, parameter.kind.name, default])
    return described


def find(path):
    module, name = path.split(":")
    thing = importlib.import_module(module)
    for part in name.split("."):
        thing = inspect.getattr_static(thing, part) if inspect.isclass(thing) else getattr(thing, part)
    return getattr(thing, "__func__", thing)


def offered():
    """Every name in a module's `__all__`, and every public method and property of the classes among them."""
    modules = ["metriclearn", *(found.name for found in pkgutil.walk_packages(ml.__path__, "metriclearn."))]
    for module in modules:
        for name in getattr(importlib.import_module(module), "__all__", []):
            yield (path := f"{module}:{name}")
            if inspect.isclass(thing := find(path)):
                owners = [owner for owner in thing.__mro__ if owner.__module__.startswith("metriclearn")]
                fields = (
                    {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
                )
                members = {member for owner in owners for member in vars(owner) if not member.startswith(("_", "set_"))}
                yield from (f"{path}.{member}" for member in sorted(members - fields))


def write():
    import programs

    lines = (f"{json.dumps(path)}: {json.dumps(arguments(find(path)))}" for path in offered())
    (FOLDER / "names.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for name, empty in SKETCHES.items():
        empty().update(FRAME[::2]).save(FOLDER / f"{name}.npz")
    stored = {"Sketch": pickle.dumps(SKETCHES["fixed"]().update(FRAME[::2]))}
    stored["distance"] = pickle.dumps(shear().get_metric())
    for name, make in MODELS.items():
        model = make()
        stored[name] = pickle.dumps((pickle.dumps(model), answers(name, model)))
    for name, content in stored.items():
        (FOLDER / f"{name}.pickle").write_bytes(content)
    results = (f"{json.dumps(name)}: {json.dumps(programs.run(name).tolist())}" for name in programs.PROGRAMS)
    (FOLDER / "results.json").write_text("{\n" + ",\n".join(results) + "\n}\n")


if __name__ == "__main__":
    write()
