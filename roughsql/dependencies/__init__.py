"""Keys and functional dependencies.

keys, discovery    what users ask for, as `results`
evidence           one pool of difference sets, which proves keys and exact dependencies
errors, levels     how far a dependency is from holding; trying each short left side
sample, trees      the rows that both work on in Python, and the queries that they run
costs              which columns a person would choose for a key
tuning             every threshold
"""
