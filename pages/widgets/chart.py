"""Show the charts that core.charts makes."""

from collections.abc import Sequence

import streamlit as st

from core.charts.base import Chart


def show(chart: Chart) -> None:
    st.vega_lite_chart(spec=chart.spec | {"datasets": chart.tables}, width="stretch", alt=chart.description)


def show_in_a_row(charts: Sequence[Chart]) -> None:
    for column, chart in zip(st.columns(len(charts), gap="medium"), charts, strict=True):
        with column:
            show(chart)
