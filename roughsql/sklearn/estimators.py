"""The estimators. Each opens X and y as a decision table, and asks it one question."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from roughsql import Table, table
from roughsql.common.options import Number, whole_number
from roughsql.common.text import unused
from roughsql.sklearn import frames

CONTINUOUS = 10  # the selector bins a column with more values: unbinned, it would act as a key
SELECTOR_BINS = 4  # with more, a few columns tell all rows apart, and the rest are dropped
CLASSIFIER_BINS = 16  # a rule joins adjacent bins, so fine ones cost it nothing


class _OnTable(BaseEstimator):  # type: ignore[misc]
    bins: Any
    engine: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _automatic_bins(self, column: pl.Series) -> Any:
        raise NotImplementedError

    @contextmanager
    def _opened(self, X: Any, y: Any) -> Iterator[tuple[Table, NDArray[Any]]]:
        """The table, and the classes that its decision stands for."""
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        rows = frames.validated(self, X, reset=True)
        wish = y.name if isinstance(getattr(y, "name", None), str) and y.name else "y"
        y = column_or_1d(y, warn=True)
        check_consistent_length(rows, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        decision = unused(wish, set(map(str.casefold, rows.columns)))
        bins = self.bins
        if isinstance(bins, str) and bins == "auto":
            ordered = (c for c in rows if c.dtype.is_numeric() or c.dtype in (pl.Date, pl.Datetime))
            bins = {column.name: self._automatic_bins(column) for column in ordered}
        rows = rows.hstack([frames.series(y).alias(decision)])
        with table(rows, decision, bins=bins, engine=self.engine) as opened:
            yield opened, np.unique(y)


class ReductSelector(SelectorMixin, _OnTable):  # type: ignore[misc]
    """Keeps the features of a reduct. The parameters are those of `Table.reduct`.

    With `bins="auto"`, a numeric or date column with more than 10 values is judged by its
    quartiles, unless `epsilon="auto"` chooses its intervals. `transform` returns the columns as
    they came. `engine` is "duckdb" or "polars".

        ReductSelector(epsilon="auto").fit(X, y).get_feature_names_out()
    """

    def __init__(
        self,
        *,
        bins: Any = "auto",
        beta: Number = 1,
        preserve: str = "lower",
        heuristic: str | None = None,
        shortest: bool = False,
        epsilon: Number | None = None,
        keep: Any = (),
        engine: str = "duckdb",
    ) -> None:
        self.bins = bins
        self.beta = beta
        self.preserve = preserve
        self.heuristic = heuristic
        self.shortest = shortest
        self.epsilon = epsilon
        self.keep = keep
        self.engine = engine

    def fit(self, X: Any, y: Any) -> Self:
        search = {k: v for k, v in self.get_params().items() if k not in ("bins", "engine")}
        with self._opened(X, y) as (opened, _):
            self.reduct_ = opened.reduct(**search)
            self.cuts_ = opened.cuts
        self.support_ = np.array([name in self.reduct_.attributes for name in frames.names(self)])
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns. scikit-learn's own would force a mixed frame into one type."""
        if not frames.is_frame(X):
            return super().transform(X)
        chosen = self.get_support(indices=True)
        X = validate_data(self, X, reset=False, skip_check_array=True)
        if not len(chosen):
            return self._transform(X.to_numpy())  # which warns
        kept = _safe_indexing(X, chosen, axis=1)
        as_array = _get_output_config("transform", self)["dense"] == "default"
        return kept.to_numpy() if as_array else kept

    def _automatic_bins(self, column: pl.Series) -> Any:
        if self.epsilon == "auto":  # that search chooses its own intervals
            return None
        return SELECTOR_BINS if column.drop_nulls().n_unique() > CONTINUOUS else None

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_


class ExplanationClassifier(ClassifierMixin, _OnTable):  # type: ignore[misc]
    """Predicts by the points of a few short rules, which `explanation_` holds.

    Of two classes it explains the second. Of more, up to 64, it explains each against the rest,
    and scales their probabilities to add up to 1. Each gets at most `max_rules` rules, up to 20.
    No feature is set aside as an identifier or a leak. `engine` is "duckdb" or "polars".

        ExplanationClassifier().fit(X, y).predict_proba(new)
    """

    bins = None  # the search chooses its own intervals

    def __init__(self, *, max_rules: int = 10, engine: str = "duckdb") -> None:
        self.max_rules = max_rules
        self.engine = engine

    def fit(self, X: Any, y: Any) -> Self:
        most = whole_number(self.max_rules, "max_rules")
        with self._opened(X, y) as (opened, self.classes_):
            values = frames.series(self.classes_).to_list()
            explained = values[1:] if len(values) == 2 else values
            self.explanation_ = opened.explain(
                value=explained, max_rules=most * len(explained), keep=opened.attributes
            )
        gains = np.array([self.explanation_.gains.get(name, 0.0) for name in frames.names(self)])
        gains = gains.clip(min=0)
        self.feature_importances_ = gains / (gains.sum() or 1)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A row for each of X, and a column for each of `classes_`."""
        check_is_fitted(self)
        # The last columns: each outcome's probability, if several; `probability`; `prediction`.
        scored, classes = self._scored(X), len(self.classes_)
        if classes == 2:
            second = scored[:, -2].to_numpy()
            return np.column_stack([1 - second, second])
        chances = (scored[:, -2 - classes : -2] if classes > 2 else scored[:, -2:-1]).to_numpy()
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _scored(self, X: Any) -> pl.DataFrame:
        """X's rows in their order, ending in the columns that the explanation's `predict` adds."""
        model, rows = self.explanation_, frames.validated(self, X, reset=False)
        place = unused("place", set(map(str.casefold, rows.columns)))
        tested = {condition.attribute for rule in model.rules for condition in rule.conditions}
        needed = rows.with_row_index(place)[[place, *sorted(tested)]]  # engines keep no row order
        scored: pl.DataFrame = model.predict(needed, engine=self.engine).to_polars()
        return scored.sort(place)


class RuleClassifier(ClassifierMixin, _OnTable):  # type: ignore[misc]
    """Predicts by `rules_`, exactly as `rules_.to_sql()` does.

    With `beta` None, each group of equal rows is fitted to its commonest label. With `bins="auto"`,
    rules bound numbers and dates from above and below, at up to 15 quantiles. `reduce` draws the
    rules from a reduct, where by default each rule may pick among all features. A rule
    needs `min_support` rows. `engine` is "duckdb" or "polars".

        RuleClassifier(min_support=10).fit(X, y).predict(new)
    """

    def __init__(
        self,
        *,
        bins: Any = "auto",
        beta: Number | None = None,
        min_support: int = 1,
        reduce: bool = False,
        engine: str = "duckdb",
    ) -> None:
        self.bins = bins
        self.beta = beta
        self.min_support = min_support
        self.reduce = reduce
        self.engine = engine

    def fit(self, X: Any, y: Any) -> Self:
        with self._opened(X, y) as (opened, self.classes_):
            self.rules_ = opened.rules(
                None if self.reduce else opened.attributes,
                beta=1 if self.beta is None else self.beta,
                min_support=self.min_support,
                majority=self.beta is None,
            )
            self.cuts_ = opened.cuts
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        rules, rows = self.rules_, frames.validated(self, X, reset=False)
        codes = {label: code for code, label in enumerate(frames.series(self.classes_))}
        given = np.array([*(codes[rule.decision] for rule in rules), codes[rules.default]])
        return np.asarray(self.classes_[given[rules.first_matches(rows, engine=self.engine)]])

    def _automatic_bins(self, column: pl.Series) -> Any:
        values = column.drop_nulls().unique().sort()
        if len(values) > CLASSIFIER_BINS:
            return CLASSIFIER_BINS
        return values[:-1].to_list() if len(values) > 2 else None
