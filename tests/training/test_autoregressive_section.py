import numpy as np
import pytest

from inoculum.page.page import Picture
from inoculum.simulation.gc import simulate_traces
from inoculum.training.report.autoregression import (
    autoregressive_section,
    describe_autoregression,
    turning_point,
)


def test_the_suggested_order_is_the_knee_of_the_curve():
    orders = np.arange(5, 101, 5)
    assert turning_point(orders, np.interp(orders, [5, 35, 100], [1, 0.3, 0.25])) == 35


def test_higher_orders_rebuild_traces_better():
    errors = describe_autoregression(simulate_traces(days=1).values).errors
    assert (errors[-1] < 0.7 * errors[0]).all()


@pytest.mark.parametrize(("points", "count", "labelled"), [(2000, 8, True), (30, 2, False)])
def test_the_section_has_three_figures_and_a_suggested_order(points, count, labelled):
    records = simulate_traces(points, days=2).take(np.arange(count))
    description = describe_autoregression(records.values)
    labels = records.samples["label"].to_numpy() if labelled else None
    text, *pictures = autoregressive_section(description, records.axes[0], labels).blocks
    assert f"near order {description.suggested_order}" in text
    assert [type(block) for block in pictures] == [Picture] * 3
