"""Reducts as a feature selector, and rules as a classifier, for scikit-learn."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError('roughsql.sklearn needs scikit-learn. Run pip install ".[sklearn]".')

from roughsql.sklearn.estimators import ReductSelector, RuleClassifier

__all__ = ["ReductSelector", "RuleClassifier"]
