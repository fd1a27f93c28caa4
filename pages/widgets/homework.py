"""What the Homework and Train pages say of a challenge, in the visitor's own time zone."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st

from core.homework import challenge as challenges
from core.homework.challenge import VALIDATION, Challenge
from core.recipes.draft import Draft
from pages.widgets import address
from pages.widgets.text import escape_markdown

NOT_HERE = "The link's challenge is not here. The link may be cut short, or the challenge deleted."


def browsers_zone() -> tzinfo:
    try:
        return ZoneInfo(st.context.timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):  # Windows has no table of zones
        return timezone(-timedelta(minutes=st.context.timezone_offset or 0))


def local(unix_time: float) -> datetime:
    return datetime.fromtimestamp(unix_time, UTC).astimezone(browsers_zone())


def limits(challenge: Challenge) -> str:
    return f"At most {challenge.parameters:,} parameters and {challenge.images:,} images seen."


def closing(challenge: Challenge) -> str:
    return f"{'Closes' if challenge.is_open else 'Closed'} on {local(challenge.closes):%a %d %b %Y at %H:%M %Z}."


def being_trained_for(draft: Draft) -> Challenge | None:
    """On Train: the challenge that a link has named, until the visitor leaves it."""
    if linked := address.arriving("challenge", str):
        st.session_state.update(challenge=linked, does_homework=True)
    name = st.session_state.get("challenge") if st.session_state.get("does_homework") else None
    challenge = challenges.find(name) if name else None
    if name and not challenge:
        st.warning(NOT_HERE)
    st.session_state.does_homework = bool(challenge)
    address.keep("challenge", challenge.id if challenge else "")
    if not challenge:
        return None
    if not draft.fields["validation"]:
        draft.fields["validation"] = VALIDATION
        draft.choose(draft.chosen)  # so that the field shows it
    with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall", wrap=False):
        st.caption(f":blue-badge[homework] **{escape_markdown(challenge.title)}.** {limits(challenge)}")
        st.button("Leave", type="tertiary", on_click=lambda: st.session_state.update(does_homework=False))
    return challenge
