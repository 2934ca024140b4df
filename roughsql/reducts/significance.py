"""What the positive region loses without an attribute, and what each gives alone."""

from collections.abc import Sequence
from fractions import Fraction

from roughsql.columns.column import Column
from roughsql.common.arguments import call
from roughsql.common.progress import progress
from roughsql.reducts.analysis import Analysis
from roughsql.reducts.scores import AttributeScore, Significance
from roughsql.search import reduct, tuning
from roughsql.search.label_judge import LabelJudge
from roughsql.theory import measures


def significance(analysis: Analysis, scored: Sequence[Column]) -> Significance:
    judge, size, beta = analysis.judge, analysis.universe.size, analysis.goal.beta
    wanted = analysis.positions(scored)
    core = [a for a in reduct.core(judge) if a in wanted]
    losses, full = _losses(judge, core), judge.positive_rows()
    alone = _alone(judge, wanted, beta)
    scores = tuple(
        AttributeScore(
            analysis.attributes[a].name,
            losses.get(a, 0) / full if full else None,
            a in core,
            positive / size,
            majority / size,
            values,
            single,
        )
        for a, (values, positive, majority, single) in zip(wanted, alone, strict=True)
    )
    loss = full - analysis.positive_rows(set(analysis.universe.everything).difference(wanted))
    undefined = []
    if not full:
        undefined.append(
            "γ is 0 even with every attribute, so significance is undefined. "
            f"{call('explain')} ranks the columns of a noisy table."
        )
    together = loss / full if full else None
    [commonest] = analysis.universe.measure([[]], measures.majority_rows)
    notes = (*undefined, *analysis.notes)
    return Significance(beta, full / size, scores, together, notes, size, commonest / size)


def _losses(judge: LabelJudge, core: Sequence[int]) -> dict[int, int]:
    """|POS(C)| − |POS(C − a)| for attributes of the core. Any other loses nothing.

    Only classes with two decisions can change, so one pass finds those for a group of attributes.
    """
    everything = set(judge.universe.everything)
    known = {a: judge.lost_rows(everything - {a}) for a in core}
    found = {a: lost for a, lost in known.items() if lost is not None}
    while pending := [a for a in core if a not in found]:
        progress.info("Weighing %d core attributes", len(pending))
        part, group = judge.table, pending
        if not judge.holds_everything:
            rest = judge.loosened(everything - {pending[0]}, pending[1:])
            group = [a for a in pending if a not in rest]
            part = part.collapsed(everything, part.mixed(rest))
        subsets = [everything, *(everything - {a} for a in group)]
        full, *without = part.measure(subsets, measures.positive_rows(judge.labelling.beta))
        found.update((a, full - n) for a, n in zip(group, without, strict=True))
    return found


def _alone(judge: LabelJudge, attributes: Sequence[int], beta: Fraction) -> list[tuple[int, ...]]:
    """For each attribute by itself: its values, and its positive, majority and single rows."""
    universe, (values, sampled) = judge.table, judge.sampled_values()
    # In a shared query, each value of an attribute takes a row with a column for all the others.
    many = max(tuning.MANY_VALUES, tuning.MANY_VALUES_SHARE * min(sampled, judge.known()))
    batches = [[a] for a in attributes if len(values[a]) > many]
    shared = [a for a in attributes if len(values[a]) <= many]
    size = universe.engine.grouping_sets(universe.stored)
    batches += [shared[start : start + size] for start in range(0, len(shared), size)]
    found = {}
    for batch in batches:
        names = [universe.rows.attributes[a] for a in batch]
        for n, *counts in universe.engine.rows(
            measures.single_attributes(universe.rows, names, beta)
        ):
            found[batch[n]] = tuple(counts)
    return [found[a] for a in attributes]
