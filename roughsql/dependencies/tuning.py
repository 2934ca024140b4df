"""Every threshold of keys and dependencies. Those of the working set are in `search/tuning.py`."""

from fractions import Fraction

# What is shown by default. These change the list, never whether what is on it holds.

SHOWN_KEYS = 5
SHOWN_NEAR_KEYS = 3
SHOWN_DEPENDENCIES = 20
LEFT_SIZE = 2  # columns: each one more multiplies the work by about the table's width
NEAR_KEY_CLASSES = Fraction(9, 10)  # classes for each row: a left side with more is a near-key
TELLING_STRENGTH = 0.5  # below it, chance or a nearly constant right side does most of the work
SPOILED_COLUMN = Fraction(1, 100)  # of the rows may spoil a near-key of one column …
SPOILED_SET = Fraction(1, 1000)  # … or of several, which come close by chance far more often …
SPOILED_SMALL = (10, Fraction(1, 20))  # … or so many rows, up to this share, in a small table

# What a column costs in a key. The best key is the cheapest.

IDENTIFIER = 10  # by its name
CODE = 11  # a date, a boolean or short text
NUMBER = 13  # an integer, which may be a code or a count
MEASURE = 30  # a fraction, or free text
NULLABLE = 12  # on top, so that a key would rather have one more column than a NULL
NEARLY_UNIQUE = 6  # on top: such a column is a key by itself, or with anything by accident
FREE_TEXT = (40, 2)  # text is free from this mean length on, or this mean number of blanks
KEY_SLACK = 5  # keys that cost this much more than the best are shown too …
NATURAL_KEY = 39  # … and beside a key of one column, any up to this: the grain behind an id

# The effort for the best keys. More finds them on wider tables; the greedy loop takes over after.

KEY_STEPS = 60_000  # of the hitting-set search
FIRST_KEY_PASSES = 24  # over the table, until a key is proven …
OTHER_KEY_PASSES = 4  # … and after that
NEAR_KEY_TRIALS = 3_000  # sets tried on the sample, cheapest first
NEAR_KEY_PASSES = 4  # of those, counted on the table

# The sample. Rows chosen one by one seldom share a rare value, so half is whole classes.

PROBED_COLUMNS = 8  # those with the smallest classes; with more, each gets fewer classes
PROBED_CLASSES = 2  # a column is probed if its share of the sample holds at least so many

# Comparing all pairs of a residue costs more than proving one set, but settles every superset.

PAIRS_A_PASS = 0.25  # comparing so many pairs for each row of the table costs as much as a pass
PAIRS_A_ROW = 2.5  # the most pairs compared at once, for each row: it bounds the engine's memory
EXPECTING_STEPS = 3_000  # spent on listing the likely candidates, which decide what is worth it
PAIRS_OVERRUN = 2  # once counted, pairs may exceed that bound so many times, not to waste the count
DIFFERENCE_VALUES = 400_000  # in the difference sets that one query may fetch
SEED_EFFORT = (100_000, 2_000)  # pairs of the sample compared and sets kept, for each right side
HARVEST_EFFORT = (2_000, 32)  # the same for each candidate that the sample refutes
REFUTING_CLASSES = 64  # read to refute a set whose pairs are too many to compare

# Ruling out a dependency on a part of the table, before its error is counted on the whole.

# Left sides are sorted so many at a time, the likeliest first, since strong dependencies that are
# found early let weak ones be ruled out sooner. More sorts better, but delays the first find.
LEFT_SIDES_SORTED = 500
PIECE_ROWS = 3  # a class is cut into pieces of this size, each of which may show one violation
# The pieces of several rows that a table is expected to give, for each row. More reads a smaller
# part of the table, at the risk that it rules nothing out.
PAIRED_SHARE = 0.2
WORTHWHILE_MARGIN = 3  # a part is tried only if at most 1/3 of the table should do
LOTS = 4  # a power of two, for a right side's values: more give closer bounds, and more to sum
MEASURED_AT_ONCE = 2  # for so few right sides, counting is cheaper than a bound from every row
RESIDUE_SHARE = 1 / 3  # of the table: a column's residue is stored if it is no larger
RESIDUE_PAIRS = 0.05  # pairs for each row: with fewer, errors are counted on the residue alone

# Roll-ups, each of which rules out the dependencies of many left sides.

ROLLUP_CLASSES = 0.5  # of the working set's capacity: more take fewer queries, and longer to add up
LEAST_GROWTH = 1.1  # in classes, that a column is taken to bring, however constant it seems
COUNTED_SHARE = 0.75  # of the error: a column that seems to vary less is taken for a constant
