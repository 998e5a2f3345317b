"""`Feed` to `Match`: the repairs that every provider's data gets."""

import numpy as np
from jaxtyping import Float, Int

from jaxphase.files import MAX_FRAMES
from jaxphase.runlength import find_runs, ranges
from jaxphase.tracking.clock import LONGEST_PERIOD_SECONDS, MATCH_CLOCK, tracking_kick_off
from jaxphase.tracking.control import infer_alive, infer_owner
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed
from jaxphase.tracking.geometry import advice, require_football
from jaxphase.tracking.match import ABSENT, ROLES, SIDE, Match, match_clock
from jaxphase.tracking.slots import assign_slots, likeliest_eleven

MARGIN_M = 6.0
BALL_STEP_M = 2.0


def clean(feed: Feed) -> Match:
    """Raises `ValueError` for a feed that cannot be a football match."""
    if len(feed.frame) > MAX_FRAMES:
        raise ValueError(f"more than the limit of {MAX_FRAMES:,} frames")
    notes = list(feed.notes)
    if PITCH_SETTINGS[0] in feed.guessed:
        notes.append(f"pitch size not given: assumed {feed.pitch[0]:g} x {feed.pitch[1]:g} m")
    kept, time = _frames_in_order(feed, notes)
    period = feed.period[kept].astype(np.int8)
    clock = match_clock(period, time)
    positions, identity = _players_in_slots(feed, kept, notes)
    ball = _ball(feed, kept, notes)

    directions = np.ones(len(period), dtype=int)
    for number in np.unique(period).tolist():
        rows = period == number
        directions[rows] = direction = _home_direction(positions[rows])
        if feed.stated_direction.get(number, direction) != direction:
            notes.append(f"period {number}: the players' positions overrule the stated direction of play")
        positions[rows] *= direction
        ball[rows, :2] *= direction

    owner, alive = feed.owner[kept], None if feed.alive is None else feed.alive[kept]
    rate = _rate(clock, feed.rate)
    if alive is None:
        alive = infer_alive(ball, clock, feed.pitch, rate)
        notes.append("ball in play: inferred from positions")
    if (owner == ABSENT).all():
        owner = infer_owner(ball, positions, clock, rate)
        notes.append("team in possession: inferred from positions")

    match = Match(
        id=feed.id,
        provider=feed.provider,
        teams=feed.teams,
        pitch=feed.pitch,
        rate=rate,
        frame=feed.frame[kept],
        period=period,
        time=time,
        ball=ball,
        owner=np.where(alive, owner, ABSENT).astype(np.int8),
        positions=positions,
        identity=identity,
        player_ids=tuple(player.id for player in feed.players),
        player_names=tuple(player.name for player in feed.players),
        roles=_roles(feed, positions, identity, notes),
        notes=tuple(notes),
        kick_offs=tuple((feed.kick_offs or {}).get(number, 0.0) for number in MATCH_CLOCK),
    )
    require_football(match, feed, directions)
    return match


def _frames_in_order(feed: Feed, notes: list[str]) -> tuple[Int[np.ndarray, " kept"], Float[np.ndarray, " kept"]]:
    """The frames of periods 1 to 4, once each and in time order, and their seconds from kick-off."""
    played = np.flatnonzero((feed.period >= 1) & (feed.period <= 4) & np.isfinite(feed.time))
    if not len(played):
        raise ValueError("no frame lies in a period of play; is the metadata that of another match?")
    if dropped := len(feed.frame) - len(played):
        notes.append(f"{dropped:,} frames outside periods 1 to 4 dropped")
    time = feed.time.astype(float)
    for number in np.unique(feed.period[played]).tolist():
        rows = played[feed.period[played] == number]
        settled = (feed.kick_offs or {}).get(number)
        time[rows] -= tracking_kick_off(number, time[rows].min(), time[rows].max()) if settled is None else settled
    if (furthest := np.abs(time[played]).max()) > 2 * LONGEST_PERIOD_SECONDS:
        raise ValueError(f"times of up to {furthest:.0f} are not seconds from kick-off")
    if 0 < (early := int((time[played] < -0.5).sum())) < len(played):
        notes.append(f"{early:,} frames before kick-off dropped")
        played = played[time[played] >= 0]
    _, unique = np.unique(match_clock(feed.period[played], time[played]).round(4), return_index=True)
    if repeated := len(played) - len(unique):
        notes.append(f"{repeated:,} repeated frames dropped")
    return played[unique], time[played[unique]]


def _rate(clock: Float[np.ndarray, " frames"], stated: float | None) -> float:
    """Frames a second as measured, since data may be thinned. Too few frames leave the stated rate."""
    gaps = np.diff(clock)
    gaps = gaps[gaps <= 1]
    if not len(gaps):
        if not stated:
            raise ValueError("the frames are more than a second apart")
        return float(stated)
    return round(float(1 / gaps[gaps < 1.5 * np.median(gaps)].mean()), 2)


def _players_in_slots(
    feed: Feed, kept: Int[np.ndarray, " frames"], notes: list[str]
) -> tuple[Float[np.ndarray, "frames 2 11 2"], Int[np.ndarray, "frames 2 11"]]:
    new_row = np.full(len(feed.frame), ABSENT)
    new_row[kept] = np.arange(len(kept))
    row = new_row[feed.row]
    x, y = feed.position.T
    seen = (row != ABSENT) & np.isfinite(x + y)
    # Feeds write (0, 0) for a player they have lost.
    if lost := int((seen & (x == 0) & (y == 0)).sum()):
        notes.append(f"{lost:,} players' positions at (0, 0) read as missing")
    seen &= (x != 0) | (y != 0)
    on_pitch = (np.abs(x) <= feed.pitch[0] / 2 + MARGIN_M) & (np.abs(y) <= feed.pitch[1] / 2 + MARGIN_M)
    if seen.any() and on_pitch[seen].mean() < 0.8:
        raise ValueError(f"{1 - on_pitch[seen].mean():.0%} of the positions are off the pitch; {advice(feed)}")
    if outside := int((seen & ~on_pitch).sum()):
        notes.append(f"{outside:,} positions far off the pitch dropped")

    chosen = np.flatnonzero(seen & on_pitch)
    chosen = chosen[np.unique(feed.player[chosen].astype(np.int64) * len(kept) + row[chosen], return_index=True)[1]]
    if repeated := int((seen & on_pitch).sum()) - len(chosen):
        notes.append(f"{repeated:,} repeated positions dropped")
    row, player, position = row[chosen], feed.player[chosen], feed.position[chosen]
    team = np.array([player.team for player in feed.players], dtype=int)[player]
    if len(np.unique(team)) < 2:
        raise ValueError("players of both teams are needed; is the metadata that of another match?")
    keep = likeliest_eleven(row, team, player, position, feed.pitch)
    if not keep.all():
        notes.append(f"{(~keep).sum():,} positions beyond eleven a side dropped")
        row, team, player, position = row[keep], team[keep], player[keep], position[keep]

    positions = np.full((len(kept) * 2 * SIDE, 2), np.nan, dtype=np.float32)
    identity = np.full(len(positions), ABSENT, dtype=np.int32)
    place = (row * 2 + team) * SIDE + assign_slots(row, team, player)
    positions[place], identity[place] = position, player
    return positions.reshape(-1, 2, SIDE, 2), identity.reshape(-1, 2, SIDE)


def _ball(feed: Feed, kept: Int[np.ndarray, " frames"], notes: list[str]) -> Float[np.ndarray, "frames 3"]:
    """Feeds write (0, 0) or (0, 0, -10) for a ball they have lost. A real one rolls to the centre spot, or from it."""
    ball = feed.ball[kept].astype(np.float32)
    ball[:, 2] = np.nan_to_num(ball[:, 2])
    given, distance = np.isfinite(ball[:, :2]).all(axis=1), np.hypot(*ball[:, :2].T)
    plausible = (np.abs(ball[:, :2]) <= np.array(feed.pitch)).all(axis=1) & (ball[:, 2] > -5)

    starts, stops = find_runs(distance == 0, feed.period[kept])
    opens_period = np.isin(starts, find_runs(feed.period[kept])[0])
    rolls_in = opens_period | ~given[starts - 1] | (distance[starts - 1] < BALL_STEP_M)
    rolls_out = distance[np.minimum(stops, len(ball) - 1)] < BALL_STEP_M * (1 + opens_period)
    jumps = (distance[starts] == 0) & ~(rolls_in & rolls_out)
    plausible[ranges(starts[jumps], stops[jumps])] = False
    if lost := int((given & ~plausible).sum()):
        notes.append(f"{lost:,} positions of the ball at (0, 0) or far off the pitch read as missing")
    return np.where(plausible[:, None], ball, np.nan)


def _home_direction(positions: Float[np.ndarray, "frames 2 11 2"]) -> int:
    """Over a period, each team stands nearer its own goal than its opponents do."""
    x = positions[..., 0]
    counts = np.isfinite(x).sum(axis=2)
    both = counts.all(axis=1)
    centres = np.nansum(x[both], axis=2) / counts[both]
    return 1 if (centres[:, 0] - centres[:, 1]).sum() <= 0 else -1


def _roles(
    feed: Feed,
    positions: Float[np.ndarray, "frames 2 11 2"],
    identity: Int[np.ndarray, "frames 2 11"],
    notes: list[str],
) -> Int[np.ndarray, " players"]:
    """Stated roles, and otherwise those that players' average places in their team suggest."""
    roles = np.array([player.role for player in feed.players], dtype=np.int8)
    seen = identity != ABSENT
    attacking = np.nan_to_num(positions) * np.array([1, -1], dtype=np.float32)[:, None, None]
    centre = attacking[..., 0].sum(axis=2, keepdims=True) / np.maximum(seen.sum(axis=2, keepdims=True), 1)
    who = identity[seen]
    counts = np.bincount(who, minlength=len(roles))
    x, depth, width = (
        np.bincount(who, values[seen], len(roles)) / np.maximum(counts, 1)
        for values in (attacking[..., 0], attacking[..., 0] - centre, np.abs(attacking[..., 1]))
    )
    rules = {
        "GK": (x < 22.5 - feed.pitch[0] / 2) & (depth < -15),
        "Back": depth < -2,
        "Winger": width > 15,
        "Mid": depth < 8,
    }
    guess = np.select(list(rules.values()), [ROLES.index(role) for role in rules], ROLES.index("Forward"))
    if unknown := int(((roles == ABSENT) & (counts > 0)).sum()):
        notes.append(f"roles of {unknown} players: inferred from average positions")
    return np.where(roles == ABSENT, guess, roles).astype(np.int8)
