"""A run that shows its curves in a notebook."""

from typing import Any

from core.runs.run import Run


class ShownRun(Run):
    def __repr__(self) -> str:
        outcome = f"{self.test_accuracy:.2%} on the test set" if self.test_accuracy else self.record.status
        return f"<Run {self.name}: {outcome}, in {self.folder}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        import altair as alt  # slow to import, and a terminal does without it

        from core.charts.curves import run_charts

        charts = [chart.with_its_tables() | {"width": 260, "height": 220} for chart in run_charts(self)]
        shared = {key: charts[0][key] for key in ("$schema", "config")}
        row = shared | {
            "hconcat": [{key: part for key, part in chart.items() if key not in shared} for chart in charts],
            "resolve": {"scale": dict.fromkeys(("color", "strokeDash", "shape"), "independent")},
        }
        render: Any = alt.renderers.get()  # whichever the person has chosen for their own charts
        return render(row) | {"text/plain": repr(self)}
