"""scikit-rough. This runs in the peer's own environment, which has no roughsql."""

from typing import Any

import pandas as pd
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import gini_impurity

from bench.jobs import Work


def gini_reduct(frame: Any, decision: str) -> list[str]:
    codes = pd.DataFrame({c: pd.factorize(frame[c], use_na_sentinel=False)[0] for c in frame})
    labels = codes.pop(decision)
    (found,) = get_approx_reduct_greedy_heuristic(
        codes.to_numpy(), labels.to_numpy(), gini_impurity, epsilon=0, seed=0
    )
    return [codes.columns[n] for n in found.attrs]


def reduct(path: str, decision: str) -> Work:
    pd.read_parquet(path, columns=[decision])  # imports the reader
    xor = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": 0, "d": [0, 1, 1, 0]})
    gini_reduct(xor, "d")  # compiles
    return lambda: {"reduct": gini_reduct(pd.read_parquet(path), decision)}
