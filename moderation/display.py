"""The charts and tables of the dashboard and of the threshold page."""

import numpy as np

from annotation.core.wording import INTERVALS
from annotation.display.charts import Chart, line_chart, vertical_line
from annotation.display.tables import Cell, Table
from moderation.measures import RECENT_DAYS, Decisions, Drift
from moderation.thresholds import MIN_FLAGS, Evidence, Outcome, at_least


def scores_chart(drift: Drift) -> Chart:
    tenths = [f"{tenth / 10:.1f}–{(tenth + 1) / 10:.1f}" for tenth in range(10)]
    periods = {"Before that": drift.earlier, f"Last {RECENT_DAYS} days": drift.recent}
    bars = [
        {"type": "bar", "name": f"{name} ({counts.sum():,} posts)", "x": tenths, "y": counts / counts.sum()}
        for name, counts in periods.items()
        if counts.any()
    ]
    axes = {
        "xaxis": {"title": {"text": "Score"}, "type": "category"},
        "yaxis": {"title": {"text": "Share of posts"}, "tickformat": ".0%"},
    }
    return {"data": bars, "layout": {**axes, "showlegend": True}}


def flags_chart(drift: Drift) -> Chart:
    bars = {
        "type": "bar",
        "x": [f"{day:%d %b}" for day, _, _ in drift.days],
        "y": [flagged / posts for _, posts, flagged in drift.days],
        "customdata": [[flagged, posts] for _, posts, flagged in drift.days],
        "hovertemplate": "%{x}: %{customdata[0]:,} of %{customdata[1]:,} posts<extra></extra>",
    }
    axes = {
        "xaxis": {"type": "category", "range": [-0.5, max(len(drift.days), RECENT_DAYS) - 0.5]},
        "yaxis": {"title": {"text": "Flagged"}, "tickformat": ".0%"},
    }
    return {"data": [bars], "layout": axes}


def reasons_table(decisions: Decisions) -> Table:
    rows = [
        [reason, action.capitalize(), count, Cell(count / decisions.count, spec=".0%")]
        for (action, reason), count in decisions.by_reason
    ]
    return Table("Decisions in force, by reason", ["Reason", "Decision", "Cases", "Share"], rows)


def trade_off_chart(evidence: Evidence, chosen: Outcome) -> Chart:
    scores, thresholds = evidence.labelled.scores, np.linspace(0, 1, 101)
    flags, found = at_least(scores, thresholds), at_least(scores[evidence.hateful], thresholds)
    traffic = at_least(evidence.traffic.scores, thresholds) / max(1, len(evidence.traffic.scores))
    series = {
        "Precision": np.c_[thresholds, found / np.maximum(flags, 1)][flags >= MIN_FLAGS].tolist(),
        "Recall": np.c_[thresholds, found / evidence.hateful.sum()].tolist(),
        "Share of posts flagged": np.c_[thresholds, traffic].tolist(),
    }
    chart = line_chart(series, x_title="Threshold")
    chart["layout"]["shapes"] = [vertical_line(chosen.threshold)]
    chart["layout"]["yaxis"] |= {"tickformat": ".0%", "range": [0, 1.02]}
    return chart


def outcomes_table(evidence: Evidence, outcomes: dict[str, Outcome]) -> Table:
    rows = [
        [
            name,
            Cell(outcome.threshold, spec=".3f"),
            Cell(outcome.precision, spec=".0%"),
            Cell(outcome.recall, spec=".0%"),
            Cell(outcome.workload, spec=",.0f"),
        ]
        for name, outcome in outcomes.items()
    ]
    note = (
        f"Precision and recall rest on {len(evidence.hateful):,} labelled validation posts, "
        f"{evidence.hateful.sum():,} of them hate; {evidence.open_ties:,} open ties are left out. The workload rests "
        f"on {len(evidence.traffic.scores):,} validation posts and {evidence.daily_posts:,} posts a day, with random "
        f"checks and without reports. {INTERVALS} The threshold is chosen on the same "
        "posts, so expect somewhat worse in use."
    )
    return Table("What the threshold gives", ["", "Threshold", "Precision", "Recall", "Cases a day"], rows, note)
