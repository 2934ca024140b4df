"""Which pass is cheapest: what to group, what to store in the engine, and how much to fetch.

Nothing here can change a verdict. It only chooses among the steps of a `Proof`.
"""

from collections.abc import Collection, Sequence

from roughsql.common.progress import progress
from roughsql.search import clues, sampling, tuning
from roughsql.search.forecast import Forecast
from roughsql.search.proof import Proof, Residue, Suspects
from roughsql.theory import conflicts


class Planner:
    def __init__(self, proof: Proof, text: Collection[int]) -> None:
        self.proof = proof
        self.table, stride, self.capacity = sampling.fill(proof, text)
        self.usual_fetch = self.capacity // tuning.SAMPLE_PART  # granules
        self.forecast = Forecast(proof.seen, stride)
        self._residues: list[Residue] = []

    def investigate(
        self, attributes: frozenset[int], wanted: int, worth_storing: int = tuning.RESIDUE_PART
    ) -> None:
        """Settle a set, or fetch about `wanted` granules that hold a witness against it."""
        proof = self.proof
        if proof.is_settled(attributes):
            return
        base = self._smallest_residue(attributes)
        if base is self.table:
            progress.info("Checking %d attributes on the whole table", len(attributes))
        near_key = self.forecast.has_small_classes(attributes)
        suspects = proof.suspects(base, attributes, near_key=near_key)
        if suspects.size > max(wanted, self.usual_fetch // tuning.SETTLING_PART):
            small = suspects.size <= max(self.capacity, base.size // worth_storing)
            residue = self._store(base, suspects) if small else None
            least_classes = tuning.LEAST_CLASSES if residue else 1
            self._take_some(residue or base, suspects, wanted, least_classes)
            if proof.verdict(attributes) is None:
                # Those classes held only inconsistent granules, or fingerprints that collide.
                proof.compare(residue or self._store(base, suspects), max(2, wanted))
        elif suspects.size:
            proof.take_all(base, suspects)
        proof.engine.drop(suspects.relation)

    def investigate_without(
        self, attributes: Collection[int], a: int, upcoming: Sequence[int]
    ) -> bool:
        """The verdict on `attributes` without `a`, by passes that also serve `upcoming` ones.

        A pass that leaves out a whole group of attributes gives one residue with the witnesses
        for each of them. That residue is then split in the same way.
        """
        proof, rest, last_base = self.proof, frozenset(attributes) - {a}, None
        while (verdict := proof.verdict(rest)) is None:
            base = self._smallest_residue(rest)
            # If the last pass left no smaller residue, another group would not either.
            spare = [b for b in upcoming if b not in base.attributes and base is not last_base]
            spare = [b for b in spare if self._awaits(frozenset(attributes) - {b}, base)]
            spare = self.forecast.dealt([a, *spare])[1:]
            shared = frozenset(self.forecast.loosened(rest, spare, base.size // tuning.GROUP_PART))
            if shared in (rest, base.attributes):
                self.investigate(rest, 1 + self.usual_fetch // tuning.WITNESS_PART)
            else:
                wanted = 1 + self.usual_fetch // tuning.GROUP_WITNESS_PART
                self.investigate(shared, wanted, tuning.SHARED_RESIDUE_PART)
            last_base = base
        return verdict

    # The `Advice` that searches are given.

    def clues(self) -> list[int]:
        return clues.from_neighbours(self.proof.seen)

    def rare_terms(self, refuted: Collection[int]) -> list[int]:
        return clues.from_exceptions(self.proof.seen, self.forecast.sampled, refuted)

    def is_pattern(self, attributes: Collection[int]) -> bool:
        return self.forecast.is_pattern(attributes)

    def near_key(self, keep: Sequence[int], guess: Sequence[int]) -> list[int]:
        in_one_fetch = int(self.usual_fetch * tuning.NEAR_KEY_FILL)
        conflicting = max(in_one_fetch, self.table.size // tuning.NEAR_KEY_PART)
        return self.forecast.near_key(keep, guess, conflicting)

    def free_prefix(self, attributes: Sequence[int]) -> Sequence[int]:
        prefixes = (attributes[:n] for n in range(len(attributes)))
        return next(filter(self.proof.is_settled, prefixes), attributes)

    def _awaits(self, attributes: frozenset[int], base: Residue) -> bool:
        """Whether the verdict on a set will take a pass over `base`."""
        return self._smallest_residue(attributes) is base and self.proof.verdict(attributes) is None

    def _smallest_residue(self, attributes: frozenset[int]) -> Residue:
        fitting = (residue for residue in self._residues if residue.attributes <= attributes)
        return min([*fitting, self.table], key=lambda residue: residue.size)

    def _store(self, base: Residue, suspects: Suspects) -> Residue:
        self._residues.append(self.proof.store(base, suspects))
        if len(self._residues) > tuning.KEPT_RESIDUES:
            self.proof.engine.drop(self._residues.pop(0).relation)
        return self._residues[-1]

    def _take_some(
        self, base: Residue, suspects: Suspects, wanted: int, least_classes: int
    ) -> None:
        """Fetch whole classes where they are small, and a few granules of each label otherwise."""
        proof, universe = self.proof, self.proof.universe
        classes = max(least_classes, suspects.classes * wanted // suspects.size)
        granules = proof.granules(base, proof.members(base, suspects, classes))
        if suspects.size <= tuning.CROWDED_CLASS * suspects.classes:
            most = min(tuning.OVERSHOOT * wanted, self.capacity)
            columns = proof.engine.arrays(granules.limit(most + 1))
            if len(columns[0]) <= most:  # otherwise the engine chose which, by the row order
                proof.seen.add(columns)
                return
        names = universe.names(suspects.attributes)
        few = conflicts.counterexamples(granules, universe.rows.attributes, names, max(2, wanted))
        proof.seen.add(proof.engine.arrays(few))
