"""Every threshold of the searches, and what it trades.

They change how long a search takes, how much memory, and which of several right answers it finds.
None can make an answer wrong: see `proof.py`. A *pass* is a query that reads the whole table, or a
residue of it. A `_PART` of 8 means one eighth.
"""

# The size of the working set. A larger one saves passes, but slows each step in Python.

CAPACITY = 20_000  # granules that one query may bring into Python
CAPACITY_VALUES = 2_000_000  # the same in values, which is the tighter bound on wide tables
CAPACITY_CHARACTERS = 32_000_000  # the same in characters, which is the tighter one on long text
LEAST_CAPACITY = 4  # half of it must hold the two granules of a conflict
SAMPLE_PART = 2  # of the capacity: the size of the sample, and of the usual fetch of conflicts

# Storing the table as labelled granules costs one grouping by value, and shortens later passes.

FEW_GRANULES_PART = 4  # it pays if granules are at most this part of the rows …
INCONSISTENT_PART = 16  # … or if more than this part of the rows would be labelled in each pass

# Residues. Storing one costs a pass and the engine's memory, and spares later passes.

KEPT_RESIDUES = 8
RESIDUE_PART = 8  # one that is at most this part of what it came from is worth storing
SHARED_RESIDUE_PART = 3  # the same, if several questions are known to be waiting for it
GROUP_PART = 24  # what a pass without a group of attributes aims to leave: less means more passes
NEAR_KEY_PART = 64  # of the table, that a near-key should leave in conflict: less is a longer key
NEAR_KEY_FILL = 0.75  # or this much of a fetch, so that all its conflicts probably fit in one

# Joins in place of a GROUP BY, where nearly every row is a group of its own.

JOINED_ROWS = 300_000  # on fewer, planning the joins takes what they save
JOINED_CLASSMATES = 8  # a granule is expected to have at most so many
JOINED_CODES = 8  # decision values: each further one is a further join

# Fetching conflicts. More of them teach the search more, and take longer to fetch and to sort.

WITNESS_PART = 32  # of the usual fetch, when one witness is all that is needed
GROUP_WITNESS_PART = 8  # the same, when each of a group of attributes needs one
SETTLING_PART = 2  # conflicts that fit in this part of the usual fetch are always all taken
OVERSHOOT = 2  # a fetch may be this many times what was asked for, to keep classes whole
CROWDED_CLASS = 200  # rows in a class, from which on a few of them tell as much as all
LEAST_CLASSES = 16  # fetched from a stored residue, to show all of a rule's few exceptions
REFUTING_GRANULES = 2_000  # fetched to refute a candidate of an exact search

# The forecast from the sample. Trusting it more saves passes when it is right.

CONVINCING_PAIRS = 24  # sampled classmates that never conflict: so many are a pattern, not luck
RARE_VALUE = 3  # a value sampled at most so often says little about its own share

# Clues. More comparisons find fainter ones.

NEIGHBOUR_COMPARISONS = 80_000_000  # of two values: a few hundredths of a second
NEIGHBOUR_PAIRS = 12_000  # the closest pairs of granules that are aimed for …
MOST_NEIGHBOUR_PAIRS = 48_000  # … and that are kept, when many are equally close
NEIGHBOUR_QUANTILE = 0.9  # a pair is close only if it agrees more than this share of all pairs
QUANTILE_STRIDE = 31  # one pair in so many is enough to estimate that quantile
CHANCE_EXCEPTIONS = 2  # so many exceptions can share a rare value by chance
CLUE_Z_SCORE = 4.0  # lower admits more clues, and more false ones

# The greedy loop, and the default reduct. More effort finds a shorter one.

VALUES_AT_ONCE = 100_000  # NumPy works in chunks that stay in the processor's cache
TIE_TOLERANCE = 1e-10  # relative: equal costs differ in their last bits, by the order of a sum
THIRD_HEURISTIC_VALUES = 100_000  # on a working set so small, one more try costs next to nothing
SHORTENING_STEPS = 1_500  # of the exact search, spent on shortening the greedy loop's result
SHORTENING_WIDTH = 48  # on wider tables, so few steps find nothing
OPTIMAL_TAIL = 2  # the loop's last steps, which the exact search is not asked to improve on

# Exact searches. More difference sets mean fewer false candidates, but slower steps.

FIRST_EFFORT = (20_000, 200)  # pairs compared and difference sets kept, before a search
NARROW_EFFORT = (200_000, 10_000)  # the same for all reducts of a narrow table, which has few sets
NARROW_WIDTH = 40  # attributes
REFUTING_EFFORT = (1_000, 8)  # the same for each candidate that fails
ROUND_COST_PAIRS = 100  # NumPy's overhead for a round of comparisons, in pairs
SETS_SORTED = 200  # for each difference set wanted, the smallest so many are considered …
SETS_TRIED_FIRST = (2_000, 10)  # … starting with the larger of: so many, so many for each wanted
BRANCHING_EDGES = 6  # compared when choosing one to branch on: a smaller edge, a slower step
REFUTATION_STEPS = 20  # what refuting a candidate costs, in steps of the search …
GRANULES_A_STEP = 100  # … plus one step for so many granules in the working set
DESCENT_SHARE = 0.85  # of the time for shortening the best reduct; the rest raises the lower bound
PATIENCE = 200  # how many more candidates may fail than pass, before the search starts afresh
FIRST_BATCH, LARGEST_BATCH = 16, 2_048  # candidates screened together: less overhead, later news

# Counting on the table.

SUBSETS_A_QUERY = 48  # measured together: fewer round trips, but a longer time to plan …
ROWS_A_QUERY = 2_000_000  # … and all their groups in memory at once, from at most so many rows
MANY_VALUES = 200  # an attribute with more, and …
MANY_VALUES_SHARE = 0.4  # … more than this share of the sample, is scored by a query of its own
DECISIONS_A_FETCH = 256  # decoded at once: a continuous decision has as many as the table has rows
LARGE_TABLE = 500_000  # rows, from which on a look at the first ones is worth its query
EARLY_ROWS = 10_000  # how many that look takes
REPETITIVE_VARIETY = 0.7  # with fewer classes for each of them, grouping by value is cheap
NEAR_KEY_VARIETY = 0.999  # with more, it pays to group only the rows that share a fingerprint
PICKED_SHARE = 0.5  # of the rows: picking out more by fingerprint costs more than grouping all

# Describing a reduct.

MEASURED_ROWS = 100_000  # up to here, γ of each step costs too little to leave out …
MEASURED_VALUES = 15_000_000  # … unless that would group more values than this
NEAR_KEY_GRANULES = 20  # fewer are too few to call a reduct nearly a key
NEAR_KEY_CLASSES = 0.75  # classes for each granule, from which on it is called that …
NEAR_KEY_SAMPLED_CLASSES = 0.999  # … or for each sampled granule, as few classmates are sampled
NEAR_KEY_DISTINCT = 0.5  # and those must be over this share of the rows: repeats are no key
