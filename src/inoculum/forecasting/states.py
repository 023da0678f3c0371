"""How a running batch stands, in a word or two."""

from collections.abc import Iterable
from enum import StrEnum

from inoculum.forecasting.outlook import Outlook

_DOUBTFUL = 0.25  # chance that the condition is not met


class State(StrEnum):
    """From the most troubled to the least."""

    STALLED = "stalled"
    OVERDUE = "overdue"
    UNLIKELY = "not expected"
    UNUSUAL = "unusual"
    AT_RISK = "at risk"
    UNKNOWN = "no forecast"
    EARLY = "too early to tell"
    ON_COURSE = "on course"
    MET = "met"

    @property
    def is_trouble(self) -> bool:
        return list(State).index(self) <= list(State).index(State.AT_RISK)


def state_of(outlook: Outlook) -> State:
    crossing, is_guided = outlook.crossing, bool(outlook.paths.guided)
    doubt = crossing.chance_not_met if crossing else 0
    batches, outside = outlook.batches, outlook.departures
    is_new, ends = (
        outlook.new_designs and batches.has_history,
        (one.times[-1] for one in batches.past),
    )
    applies = {
        State.STALLED: outlook.stalls,
        State.MET: crossing and crossing.already,
        State.OVERDUE: outlook.is_unguided and batches.has_history and outlook.now >= min(ends),
        State.UNLIKELY: is_guided and doubt >= 0.5,
        State.UNUSUAL: (outside["flagged"] & (outside["time"] == outlook.now)).any() or is_new,
        State.UNKNOWN: outlook.refusal,
        State.AT_RISK if is_guided else State.EARLY: doubt >= _DOUBTFUL,
    }
    return next((state for state, holds in applies.items() if holds), State.ON_COURSE)


def troubled_first(outlooks: Iterable[Outlook]) -> list[Outlook]:
    """Then the most doubtful among the troubled, and the soonest among the others."""

    def rank(outlook: Outlook) -> tuple[int, float]:
        state, crossing, order = state_of(outlook), outlook.crossing, 0.0
        if crossing:
            order = -crossing.chance_not_met if state.is_trouble else crossing.time - outlook.now
        return list(State).index(state), order

    return sorted(outlooks, key=rank)
