"""The core and a reduct, kept current as rows come and go. docs/tracking.md describes the state.

start, tracker     what users call, and `results`
store, model       the state file, and what it holds beside the granules
applying           one batch from start to end, by way of the modules below
reading, values    a batch's columns and values, matched to the tracked ones
batch              its rows as integer codes
changes, granules  the new tallies and witness counts, and the queries that find them
conflicts, repair  the rows newly in conflict; keeping the reduct a reduct
statements         trees for lists, and for statements that write
"""

from roughsql.tracking.start import track
from roughsql.tracking.tracker import Tracker

__all__ = ["Tracker", "track"]
