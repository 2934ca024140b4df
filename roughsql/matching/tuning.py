"""The thresholds of the search for clashes, and what each trades. None can make an answer wrong.

Work is counted in *comparisons*. One takes about a nanosecond of one core.
"""

# What work costs.

GRADED_PAIR = 1  # two rows of a cross join, most of which their grades tell apart
PLAIN_PAIR = 5  # the same with no grades
HASHED_PAIR = 20  # two rows that a hash join brings together
HASHED_ROW = 100  # a row, or a copy of one, that enters a hash join

# Rounds. A small one takes more queries; a large one compares rows that it could have ruled out.

FIRST_ROUND = 100_000_000  # comparisons; each further round has twice as many …
LARGEST_ROUND = 1_500_000_000  # … up to this
AT_ONCE_PART = 50  # a table whose pairs take at most 1/50 of the first round needs no rounds
# Finding the targets that a batch covers may cost this many times a round, or the pairs that it
# saves. More keeps at it where few are covered; less gives up where later rounds would have gained.
COVERING_COST = 4

# The limit.

TRIAL = 3_000_000_000  # comparisons spent to see how much the strongest rows rule out
MAX_COMPARISONS = 200_000_000_000  # if more may then be left, the table is refused

# Planning a join.

PLANNING_ROWS = 10_000  # of each side, from which the pairs are estimated
SPLIT_FROM = 3  # times the cost of taking the rows in: below it, copies cost more than they save
MAX_COPIES = 32  # of a row: each split multiplies them, which spares pairs but takes memory
GRADED_COLUMNS = 19  # that share the 62 bits of a word; with more, each has too few
LARGE_TABLE = 50_000  # from so many rows on, a pass to set aside those that match none pays

# The judge. Holding more pairs in Python saves queries, and takes time by the granules squared.

HELD_GRANULES = 1_000  # up to here it holds every pair …
FIRST_GRANULES = 300  # … and otherwise starts from the pairs of so many
SAMPLE_GRANULES = 10_000  # searched for witnesses before the whole table is
WITNESSES = 300  # brought back by one search: more take longer to fetch, and save searches
QUERY_PAIRS = 20_000  # what a search costs beyond its rows, in pairs held
MEASURED_ROWS = 5_000  # up to here, γ of each step of a reduct costs too little to leave out
