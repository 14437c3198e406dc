"""Raw tables and embeddings for the tests of AutoMetric, CosineAdapter and the predictors."""

import numpy as np
import pandas as pd


def flats(n=300, seed=0):
    """A raw table, the class that area and town decide, and the price that they give."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "listing": rng.permutation(n),
            "area": rng.uniform(30, 120, n).round(1),
            "storey": rng.integers(9, size=n),
            "noise": rng.normal(size=n).round(3),
            "lift": rng.random(n) < 0.4,
            "town": rng.choice(["Ayr", "Bath", "Cork"], n),
            "listed": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D"),
            "country": "somewhere",
            "agent": [f"A{number:05}" for number in rng.permutation(n)],
            "notes": [f"A bright flat, {minutes} minutes from the station. " * 3 for minutes in range(n)],
        },
        index=[f"f{number}" for number in range(n)],
    )
    price = table["area"] * table["town"].map({"Ayr": 1.0, "Bath": 1.5, "Cork": 1.2}) + rng.normal(size=n)
    return table, pd.Series(np.where(price > 90, "dear", "cheap"), table.index), price


def embeddings(n=600, topics=20, d=32, seed=0):
    """Unit rows in single precision with a strong style that says nothing of the topic, and their topics."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres, styles = fixed.normal(size=(topics, d)), fixed.normal(size=(3, d))
    labels = np.arange(n) % topics
    E = centres[labels] + rng.normal(size=(n, 3)) @ styles + 0.8 * rng.normal(size=(n, d))
    return (E / np.linalg.norm(E, axis=1, keepdims=True)).astype(np.float32), labels
