"""Explanations and their peers, fitted on the same three quarters and judged on the rest."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

import roughsql
from bench.jobs import Work

SMALL = 5_000  # rows; below it, one split says too little
SEEDS = (11, 12, 13, 14, 15)
COMMON_ENOUGH = 0.05
WEKA = "/usr/share/java/weka.jar"


@dataclass
class Split:
    rows: pl.DataFrame
    decision: str
    value: Any
    fitted: np.ndarray

    @property
    def attributes(self) -> list[str]:
        return [name for name in self.rows.columns if name != self.decision]

    @property
    def outcome(self) -> np.ndarray:
        return (self.rows[self.decision] == self.value).to_numpy()

    def auc(self, scores: np.ndarray) -> float:
        from sklearn.metrics import roc_auc_score

        return float(roc_auc_score(self.outcome[~self.fitted], scores))


def rare_value(decisions: pl.Series) -> Any:
    """The rarest value that has a twentieth of the rows; if none has, the commonest."""
    counts = decisions.value_counts().sort("count", decisions.name).rows()
    return next((v for v, n in counts if n >= COMMON_ENOUGH * len(decisions)), counts[-1][0])


def on_splits(path: str, decision: str, judge: Callable[[Split], dict[str, float]]) -> Work:
    """The mean of each figure, over stratified splits."""
    from sklearn.model_selection import train_test_split

    rows = pl.read_parquet(path)
    value, places = rare_value(rows[decision]), np.arange(len(rows))

    def work() -> dict[str, Any]:
        found = []
        for seed in SEEDS if len(rows) < SMALL else SEEDS[:1]:
            outcome = (rows[decision] == value).to_numpy()
            fitted, _ = train_test_split(places, stratify=outcome, random_state=seed)
            found.append(judge(Split(rows, decision, value, np.isin(places, fitted))))
        return {"value": value, **{key: fmean(one[key] for one in found) for key in found[0]}}

    return work


def as_numbers(rows: pl.DataFrame) -> tuple[np.ndarray, list[int]]:
    """For LightGBM, with the places of the categories."""
    text = [n for n, dtype in enumerate(rows.dtypes) if dtype == pl.String]
    coded = rows.with_columns(pl.col(pl.String).rank("dense"))
    return coded.to_numpy().astype(np.float32), text


def boosted(split: Split, attributes: Sequence[str]) -> tuple[float, list[str]]:
    """The AUC of LightGBM's default, and its columns by total gain."""
    from lightgbm import LGBMClassifier

    if not attributes:
        return 0.5, []
    names = [name for name in split.attributes if name in attributes]
    values, text = as_numbers(split.rows.select(names))
    model = LGBMClassifier(verbose=-1, n_jobs=1, importance_type="gain")
    model.fit(values[split.fitted], split.outcome[split.fitted], categorical_feature=text)
    scores = model.booster_.predict(values[~split.fitted], num_threads=1)
    return split.auc(scores), [names[n] for n in np.argsort(-model.feature_importances_)]


def ours(path: str, decision: str) -> Work:
    def judge(split: Split) -> dict[str, float]:
        with roughsql.table(split.rows.filter(split.fitted), decision) as table:
            found = table.explain(value=split.value)
        others = split.rows.filter(~split.fitted).with_row_index("place")
        scores = found.predict(others).to_polars().sort("place")["probability"].to_numpy()
        five, _ = boosted(split, found.attributes[:5])
        return {
            "auc": split.auc(scores),
            "said": found.auc,
            "rules": len(found.rules),
            "five": five,
        }

    return on_splits(path, decision, judge)


def lightgbm(path: str, decision: str) -> Work:
    def judge(split: Split) -> dict[str, float]:
        auc, ranked = boosted(split, split.attributes)
        return {"auc": auc, "five": boosted(split, ranked[:5])[0]}

    return on_splits(path, decision, judge)


def tree(path: str, decision: str) -> Work:
    """Eleven leaves, grown best first, with text one-hot: by Gini's index, and by entropy."""
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    def judge(split: Split) -> dict[str, float]:
        rows = split.rows.select(split.attributes)
        one_hot = OneHotEncoder(max_categories=50, sparse_output=False, dtype=np.float32)
        text = rows.select(pl.col(pl.String)).columns
        encode = make_column_transformer((one_hot, text), remainder="passthrough")
        values, found = encode.fit_transform(rows.to_pandas()).astype(np.float32), {}
        for criterion in ("gini", "entropy"):
            model = DecisionTreeClassifier(criterion=criterion, max_leaf_nodes=11, random_state=0)
            model.fit(values[split.fitted], split.outcome[split.fitted])
            found[criterion] = split.auc(model.predict_proba(values[~split.fitted])[:, 1])
        return found

    return on_splits(path, decision, judge)


def jrip(path: str, decision: str) -> Work:
    """Weka's RIPPER, with its defaults."""

    def judge(split: Split) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            rows, model = split.rows.select(split.attributes), Path(folder, "model")
            fitted, others = write_arff(rows, split.outcome, split.fitted, Path(folder))
            printed = weka("-t", fitted, "-no-cv", "-d", model)
            scored = weka("-l", model, "-T", others, "-p", "0", "-distribution")
        scores = [
            float(line.split(",")[-1].strip(" *")) for line in scored.splitlines() if "," in line
        ]
        rules = int(printed.partition("Number of Rules :")[2].split()[0])
        return {"auc": split.auc(np.array(scores)), "rules": rules}

    return on_splits(path, decision, judge)


def write_arff(rows: pl.DataFrame, y: np.ndarray, fitted: np.ndarray, folder: Path) -> list[Path]:
    """A file of the fitted rows, and one of the others. Text and the labels become categories."""
    label = pl.Series(" label", y.astype(int))
    coded = rows.with_columns(pl.col(pl.String).rank("dense"), label)
    kinds = [
        "{" + ",".join(map(str, column.drop_nulls().unique().sort())) + "}"
        if rows.schema.get(column.name, pl.String) == pl.String
        else "numeric"
        for column in coded
    ]
    declared = (f"@attribute a{n} {kind}" for n, kind in enumerate(kinds))
    header = "\n".join(["@relation t", *declared, "@data", ""])
    files = [folder / "fitted.arff", folder / "others.arff"]
    for file, kept in zip(files, (fitted, ~fitted), strict=True):
        file.write_text(header + coded.filter(kept).write_csv(include_header=False, null_value="?"))
    return files


def weka(*arguments: object, learner: str = "JRip", timeout: float | None = None) -> str:
    command = ["java", "-cp", WEKA, f"weka.classifiers.rules.{learner}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=timeout)
    return done.stdout


def timed(path: str, decision: str, tiny: str, value: Any = None, **options: Any) -> Work:
    """From the file to the explanation."""
    with roughsql.table(tiny, "d", **options) as table:
        table.explain()

    def work() -> dict[str, Any]:
        with roughsql.table(path, decision, **options) as table:
            return table.explain(value=value).to_dict()

    return work


def timed_lightgbm(path: str, decision: str, value: Any = None) -> Work:
    """Only the fit, on all cores: reading and encoding the rows are not counted."""
    from lightgbm import LGBMClassifier

    rows = pl.read_parquet(path)
    values, text = as_numbers(rows.drop(decision))
    labels = (rows[decision].rank("dense") if value is None else rows[decision] == value).to_numpy()

    def work() -> dict[str, Any]:
        LGBMClassifier(verbose=-1).fit(values, labels, categorical_feature=text)
        return {}

    return work
