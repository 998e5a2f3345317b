"""What an event's name means, in providers' vocabularies and in plain words."""

import re

from jaxphase.taxonomy import slug
from jaxphase.tracking.match import SHOT_OUTCOMES

IGNORE = "ignore"
"""In place of a kind: not an action on the ball."""

_SHOT_WORDS = {"goal", "attempt", "miss", "missed", "post", "woodwork", "crossbar", "penalty", "volley", "strike"}
_HOW = {"on", "off", "at", "the", "target", "wide", "high", "saved", "blocked", "scored", "hit", "header", "headed"}
_HOW |= {"direct", "free", "freekick", "left", "right", "foot", "long", "range", "open", "play", "successful"}

# The first pattern that occurs in a name decides. These go before the test for a shot, since they mention one.
_ABOUT_SHOTS = {
    IGNORE: r"(shot|goal|penalty)s?_?(faced|against|conceded|allowed)|shoot_?out|chance_missed|(^|_)no_(shot|goal)",
    "pass": r"assist$|assist_pass|key_pass|pre_?shot|shot_creat",
    "interception": r"(^|_)block(_|$)|shotblock$",
    "recovery": r"(^|_)save(_|$)|shot_?stop|goal_?keeper",
    "goal_kick": r"goal_?kick",
    "foul": r"penalty_(won|awarded|foul)|foul_penalty",
    "other": r"own_?goal",
}
_OTHERS = {
    IGNORE: r"(^|_)(card|caution|substitution|sub|whistle|pressure|formation|stoppage|injury|delay|remark)(_|$)"
    r"|^(ball_)?out$|^(half_|period_)?(start|end)$|^player_(on|off)$|^starting_xi$|^tactical_shift$|^team_set_up$",
    "throw_in": r"throw",
    "corner": r"corner",
    "free_kick": r"free_?kick",
    "kick_off": r"kick_?off",
    "interception": r"intercept",
    "reception": r"recep|receipt",
    "recovery": r"recover|rebound|claim|punch|keeper|smother",
    "cross": r"cross",
    "pass": r"pass|^play$|(long|through)_ball",
    "carry": r"carry|keep_possession|touch",
    "take_on": r"take_on|dribbl",
    "duel": r"duel|challenge|tackl|aerial|^50_50$",
    "clearance": r"clear",
    "loss": r"loss|lost|miscontrol|dispossessed|turnover",
    "foul": r"foul|^fault",
    "other": r"^(unknown|other|set_piece|header|offside|error|shield|other_ball_action)$",
}
_OUTCOMES = {
    "saved": r"save",
    "blocked": r"block",
    "post": r"(^|_)(post|bar|crossbar|wood_?work)(_|$)",
    "off_target": r"off_t|miss|wide|wayward|high",
    "goal": r"(?<!at_)(?<!on_)(?<!no_)goal$|scored|^successful_shot$",
}


def _words(name: str) -> str:
    return slug(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _first(patterns: dict[str, str], text: str) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, text)), None)


def shot_outcome(*texts: str) -> int:
    """The index in `SHOT_OUTCOMES` that the first telling text has: a shot's outcome, say, and then its name.

    >>> [SHOT_OUTCOMES[shot_outcome(text)] for text in ("Header Goal", "ShotAtGoal", "Attempt Saved", "Off T")]
    ['goal', '', 'saved', 'off_target']
    """
    return SHOT_OUTCOMES.index(next(filter(None, (_first(_OUTCOMES, _words(text)) for text in texts)), ""))


def event_kind(name: str) -> str | None:
    """One of `EVENT_KINDS`, `IGNORE`, or `None` for a name that is not known.

    >>> [event_kind(name) for name in ("Attempt Saved", "BlockedShot", "Shot Block", "shot assist", "Yoga")]
    ['shot', 'shot', 'interception', 'pass', None]
    """
    text = _words(name)
    words = set(re.sub(r"(?<=free_)kick|(?<=penalty_)kick", "free", text).split("_"))
    says_shot = re.search(r"(^|_)shot|^(saved|blocked|other|successful)shot$", text)
    is_shot = says_shot or (words & _SHOT_WORDS and words <= _SHOT_WORDS | _HOW)
    return _first(_ABOUT_SHOTS, text) or ("shot" if is_shot else _first(_OTHERS, text))
