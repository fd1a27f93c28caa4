"""A challenge: train for it, hand a run in, and see the board."""

import streamlit as st

from core import paths
from core.homework import board
from core.homework import challenge as challenges
from core.homework.board import MAX_NAME
from core.homework.challenge import Challenge
from core.runs.run import Run
from pages.widgets import address, figure, homework, invite, marking
from pages.widgets.text import counted, escape_markdown, prose, showing_errors, table
from pages.widgets.visitor import visitor

ROWS, PROJECTED_ROWS, REFRESH_SECONDS = 25, 10, 3
me = visitor()


def pick_challenge(own_runs: list[Run]) -> Challenge | None:
    """The owner has them all. A student has those that a link has named, or that they have trained for."""
    wanted = address.arriving("challenge", str) or st.session_state.get("challenge")
    names = dict.fromkeys(filter(None, (wanted, *(run.record.challenge for run in own_runs))))
    known = {one.id: one for one in (challenges.every() if me.is_owner else map(challenges.find, names)) if one}
    if wanted and wanted not in known:
        st.warning(homework.NOT_HERE)
    st.session_state.challenge = name = wanted if wanted in known else next(iter(known), "")
    address.keep("challenge", name)
    if len(known) > 1 and not is_projected:
        labels = {one.id: f"{one.title} · {one.id[:4]}" for one in known.values()}
        st.session_state.challenge_choice = name
        st.selectbox(
            "Challenge",
            labels,
            format_func=labels.__getitem__,
            key="challenge_choice",
            on_change=lambda: st.session_state.update(challenge=st.session_state.challenge_choice),
            width=420,
        )
    return known.get(name)


def link_to(challenge: Challenge) -> str:
    addresses = invite.listener().for_others()
    page = f"{addresses[0]}/homework" if addresses else st.context.url
    return f"{page}?challenge={challenge.id}"


def standings(challenge: Challenge, size: int, paged: bool) -> None:
    rows = [
        (str(place), entry.name, f"{entry.test_accuracy:.2%}", f"{entry.parameters:,}")
        for place, entry in enumerate(board.standings(challenge), 1)
    ]
    if not rows:
        st.markdown("Nobody has handed in yet.")
        return
    listing = st.container(key="board")
    shown = figure.one_page(rows, "board.page", size) if paged else rows[:size]
    with listing:
        table(("place", "name", "accuracy", "parameters"), shown)
    if not paged and len(rows) > size:
        st.caption(f"And {len(rows) - size:,} more.")


@st.fragment(run_every=REFRESH_SECONDS)
def projected_board(challenge: Challenge) -> None:
    standings(challenge, PROJECTED_ROWS, paged=False)


def hand_in(challenge: Challenge, own_runs: list[Run]) -> None:
    earlier = [entry for entry in board.entries(challenge) if entry.visitor == me.name]
    handed_in = {entry.run for entry in earlier}
    ready = {run.id: run for run in own_runs if run.finished and run.record.challenge == challenge.id}
    ready = {name: run for name, run in ready.items() if name not in handed_in}
    if message := st.session_state.pop("handed_in", None):
        st.success(message)
    if earlier:
        scores = ", ".join(f"{entry.test_accuracy:.2%}" for entry in sorted(earlier, key=lambda entry: entry.time))
        st.markdown(f"You have handed in {len(earlier)} of {challenge.hand_ins}: {scores}.")
    if not (ready and challenge.is_open):
        return
    labels = {name: f"{run.label} · {run.score[0]:.2%} on {run.score[1]}" for name, run in ready.items()}
    linked = st.session_state.get("to_hand_in")
    with st.form("hand_in"):
        first = list(ready).index(linked) if linked in ready else 0
        chosen = st.selectbox("Run", labels, first, format_func=labels.__getitem__)
        name = st.text_input("Your name, as the board will show it", earlier[0].name if earlier else "", MAX_NAME)
        if st.form_submit_button("Hand in", type="primary"):
            with showing_errors():
                entry = board.hand_in(challenge, ready[chosen], me.name, name)
                st.session_state.handed_in = f"Handed in. It scores {entry.test_accuracy:.2%} on the test set."
                st.rerun()


def for_students(challenge: Challenge, own_runs: list[Run]) -> None:
    st.header(escape_markdown(challenge.title), anchor=False)
    st.markdown(
        f"{homework.limits(challenge)} {homework.closing(challenge)} Tune on the validation images: a run gets its "
        f"test score only when you hand it in, which you can do {counted(challenge.hand_ins, 'time')}."
    )
    if challenge.is_open and st.button("Train for it", icon=":material/play_arrow:"):
        st.session_state.does_homework = True
        st.switch_page("pages/train.py")
    with showing_errors():
        hand_in(challenge, own_runs)


if run_id := st.query_params.pop("run", None):  # out of the address, which students pass on
    st.session_state.to_hand_in = run_id
is_projected = st.query_params.get("view") == "board"
if not is_projected:
    address.title("Homework")
own_runs = me.runs()
if not (challenge := pick_challenge(own_runs)):
    if me.is_owner:
        prose("Set a challenge and share its link. Students train and hand in here, and the server scores them.")
        marking.new_challenge()
    else:
        prose("A teacher's challenge opens here, from the link that they give you. The owner of this server sets them.")
        st.page_link("pages/train.py", label="Meanwhile, mend a mystery", query_params={"recipe": "mystery-1"})
elif is_projected:
    st.title(escape_markdown(challenge.title), anchor=False)
    places, invitation = st.columns([5, 2], gap="large")
    with places, st.container(key="projected"):
        projected_board(challenge)
    with invitation:
        invite.qr_code(link_to(challenge), 300)
        st.markdown(f"{homework.limits(challenge)} {homework.closing(challenge)}")
        st.page_link("pages/homework.py", label="Stop projecting", query_params={"challenge": challenge.id})
else:
    if me.is_owner:
        st.code(link_to(challenge), None, wrap_lines=True)
        marking.tools(challenge)
    task, places = st.columns(2, gap="large")
    with task:
        for_students(challenge, own_runs)
    with places:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.header("The board", anchor=False)
            projection = {"challenge": challenge.id, "view": "board"}
            st.page_link("pages/homework.py", label="Project it", icon=":material/cast:", query_params=projection)
        standings(challenge, ROWS, paged=True)
if paths.space_host() and (challenge or me.is_owner):
    advice = "Download the CSV and the recipes in good time." if me.is_owner else "Keep a copy of your recipe."
    st.warning(f"This Space's disk is wiped whenever it restarts, and the challenge and its hand-ins with it. {advice}")
