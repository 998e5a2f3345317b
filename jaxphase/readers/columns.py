"""The columns by which users' tables are recognised."""

TRACKING = ("frame", "period", "time_s", "team", "player", "x", "y")
TRACKING_OPTIONAL = ("z", "role", "name", "number", "possession", "in_play")

PHASE = ("phase", "label", "team_in_possession_phase_type", "matchphases_new")
START_FRAME, END_FRAME = ("start_frame", "frame_start"), ("end_frame", "frame_end")
START, END = ("start_s", "start", "start_time"), ("end_s", "end", "end_time")
PERIOD = ("period", "half")

EVENT_TYPE = ("type", "event_type", "type_name", "event")
EVENT_FRAME = ("frame", "start_frame")
SKILLCORNER_EVENTS = ("event_type", "frame_start", "frame_end", "team_id", "end_type")


def is_results(names: set[str]) -> bool:
    """jaxphase's own tables that name phases or events, and are neither labels nor a match's events."""
    return bool(names & {"phases_before", "shot_within_10s", "success_rate", "value_per_100_actions", "shots_against"})


def is_tracking(names: set[str]) -> bool:
    return names >= set(TRACKING) and not names & {"type", "event_type"}


def is_labels(names: set[str]) -> bool:
    return bool(names & set(PHASE)) and bool(names & {*START_FRAME, *START, "frame"})


def is_events(names: set[str]) -> bool:
    return "team" in names and bool(names & set(EVENT_TYPE)) and bool(names & {*EVENT_FRAME, "time_s"})
