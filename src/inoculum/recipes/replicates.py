"""One call for each set of replicates."""

import pandas as pd


def call_replicates(calls: pd.DataFrame, groups: pd.Series, classes: list[str]) -> pd.DataFrame:
    """Classes: the highest mean probability, and the share of replicates that agree with it.

    Numbers: the mean, and the replicates' standard deviation. Failed runs do not count.
    """
    named = (groups != "") & calls["prediction"].notna()
    calls, groups = calls[named], groups[named].rename("group")
    sets = calls.groupby(groups, sort=False)
    table = pd.DataFrame({"replicates": sets.size(), "unfamiliar": sets["unfamiliar"].sum()})
    if not classes:
        table = table.assign(prediction=sets["prediction"].mean(), spread=sets["prediction"].std())
        return table.sort_values("spread", ascending=False).reset_index()

    chances = calls[[f"p({name})" for name in classes]].set_axis(classes, axis=1)
    votes = pd.get_dummies(calls["prediction"]).reindex(columns=classes, fill_value=0)
    best = chances.fillna(votes.astype(float)).groupby(groups, sort=False).mean().idxmax(axis=1)
    agreement = (calls["prediction"] == groups.map(best)).groupby(groups).mean().round(3)
    return table.assign(prediction=best, agreement=agreement).sort_values("agreement").reset_index()
