"""Ten-fold accuracy, on the same folds for each model."""

from __future__ import annotations

from typing import Any

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from bench.jobs import Work


def ten_fold(model: Any, path: str, decision: str) -> Work:
    rows = pd.read_parquet(path)
    labels = pd.factorize(rows.pop(decision), use_na_sentinel=False)[0]
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return lambda: {
        "percent": 100 * cross_val_score(model, rows, labels, cv=folds, error_score="raise").mean()
    }


def tree(path: str, decision: str) -> Work:
    """The tree gets numbers as they are, and text one-hot."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    text = make_column_selector(dtype_exclude="number")
    encode = make_column_transformer((one_hot, text), remainder="passthrough")
    return ten_fold(make_pipeline(encode, DecisionTreeClassifier(random_state=0)), path, decision)


def rules(path: str, decision: str) -> Work:
    from roughsql.sklearn import RuleClassifier

    return ten_fold(RuleClassifier(), path, decision)
