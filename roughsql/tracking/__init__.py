"""The core and a reduct, kept current as rows come and go. docs/tracking.md describes the state."""

from roughsql.tracking.tracker import Tracker, track

__all__ = ["Tracker", "track"]
