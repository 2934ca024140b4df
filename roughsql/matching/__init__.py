"""Rough sets where rows match by more than equality: wildcards, ordered criteria and distances.

Row y *matches* row x if it does so in each column, in that column's way. The two *clash* if y also
has another decision or, where columns are ordered, a lower one. A row in a clash is in conflict.

ways, scheme       how two values can match, and each column's way from the user's options
definitions        each answer as SQL to take away
compared, clashes  the table's granules, and the search for those in a clash
joins, grades      what spares that search most pairs; `tuning` has its thresholds
regions, concepts  the summary, row sets and approximations, as `results`
reducts, judge     the core and reducts, from `pairs` that are held in Python
rules, premises    rules, and the tests that they are made of
textbook           the discernibility matrix, and each row's own reducts
"""
