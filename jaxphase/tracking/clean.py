"""`Feed` to `Match`: the repairs that every provider's data gets."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from jaxphase.files import MAX_FRAMES
from jaxphase.runlength import find_runs, ranges
from jaxphase.tracking.clock import LONGEST_PERIOD_SECONDS, MATCH_CLOCK, cut_at_kick_offs, tracking_kick_off
from jaxphase.tracking.control import infer_owner
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, Player
from jaxphase.tracking.geometry import advice, require_football
from jaxphase.tracking.in_play import infer_alive
from jaxphase.tracking.match import ABSENT, ROLES, SIDE, Match, match_clock
from jaxphase.tracking.slots import assign_slots, likeliest_eleven
from jaxphase.tracking.swaps import swap_teams, swapped_periods

MARGIN_M = 6.0
BALL_STEP_M = 2.0
_INFERRED = ("ball in play: inferred from positions", "team in possession: inferred from positions")
_LONGEST_STOPPAGE_SECONDS = 300.0
"""A feed that has the ball dead throughout, for longer than this, has left its flag unset."""
_SAMPLED_FRAMES = 4000
_EVENTS_APART_SECONDS = 0.0002
_KICK_OFF_WAIT_SECONDS = 20.0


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
    ball, rate = _ball(feed, kept, notes), 1.0 if feed.freeze_frames else _rate(clock, feed.rate)
    owner, alive = feed.owner[kept], None if feed.alive is None else feed.alive[kept]
    if alive is not None and not alive.any() and len(alive) > _LONGEST_STOPPAGE_SECONDS * rate:
        alive = None

    players, directions = list(feed.players), np.ones(len(period), dtype=int)
    swapped = swapped_periods(period, ball, positions, owner if alive is None else np.where(alive, owner, ABSENT))
    for rows in map(slice, *find_runs(period)):
        number = int(period[rows.start])
        if number in swapped:
            swap_teams(positions[rows], identity[rows], players)
            notes.append(f"period {number}: each team's positions were under the other's players; put right by shirt")
        directions[rows] = direction = feed.known_direction.get(number) or _home_direction(positions[rows])
        if feed.stated_direction.get(number, direction) != direction:
            notes.append(f"period {number}: the players' positions overrule the stated direction of play")
        if direction < 0:
            positions[rows] *= -1
            ball[rows, :2] *= -1

    if feed.freeze_frames:
        alive = np.ones(len(period), bool)
    elif alive is None:
        alive = infer_alive(ball, positions, identity, clock, feed.pitch, rate)
        notes.append(_INFERRED[0])
    if (owner == ABSENT).all() and not feed.freeze_frames:
        owner = infer_owner(ball, positions, clock, rate)
        notes.append(_INFERRED[1])

    every = slice(None, None, max(1, round(rate / 10)))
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
        player_ids=tuple(player.id for player in players),
        player_names=tuple(player.name for player in players),
        roles=_roles(players, feed.pitch, positions[every], identity[every], notes),
        numbers=np.array([player.number for player in players], dtype=np.int16),
        score=feed.score,
        freeze_frames=feed.freeze_frames,
        notes=tuple(notes),
        kick_offs=tuple((feed.kick_offs or {}).get(number, 0.0) for number in MATCH_CLOCK),
    )
    require_football(match, feed, directions)
    return match


def from_kick_offs(match: Match) -> Match:
    """`cut_at_kick_offs`, with nothing inferred from what came before them."""
    cut = match if match.freeze_frames else cut_at_kick_offs(match)
    if cut is match or not set(_INFERRED) <= set(match.notes):
        return cut
    alive = infer_alive(cut.ball, cut.positions, cut.identity, cut.clock, cut.pitch, cut.rate)
    owner = infer_owner(cut.ball, cut.positions, cut.clock, cut.rate)
    return dataclasses.replace(cut, owner=np.where(alive, owner, ABSENT).astype(np.int8))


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
        if feed.freeze_frames:  # events keep their order, though they may share a moment or step back
            rows = rows[np.argsort(feed.frame[rows], kind="stable")]
            apart = np.arange(len(rows)) * _EVENTS_APART_SECONDS
            time[rows] = (np.maximum.accumulate(time[rows] - apart) + apart).round(6)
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


def _usable(feed: Feed, in_match: Bool[np.ndarray, " sightings"], notes: list[str]) -> Bool[np.ndarray, " sightings"]:
    """Feeds write (0, 0) for a player they have lost, or a place far off the pitch."""
    x, y = (np.abs(axis) for axis in feed.position.T)
    is_zero = (x == 0) & (y == 0)
    if lost := np.count_nonzero(in_match & is_zero):
        notes.append(f"{lost:,} players' positions at (0, 0) read as missing")
    seen = in_match & np.isfinite(x) & np.isfinite(y) & ~is_zero
    usable = seen & (x <= feed.pitch[0] / 2 + MARGIN_M) & (y <= feed.pitch[1] / 2 + MARGIN_M)
    total = np.count_nonzero(seen)
    if (outside := total - np.count_nonzero(usable)) > 0.2 * total:
        raise ValueError(f"{outside / total:.0%} of the positions are off the pitch; {advice(feed)}")
    if outside:
        notes.append(f"{outside:,} positions far off the pitch dropped")
    return usable


def _tracks(
    feed: Feed, kept: Int[np.ndarray, " frames"], notes: list[str]
) -> tuple[Int[np.ndarray, " usable"], Int[np.ndarray, " usable"], Complex[np.ndarray, " usable"]]:
    """The row, the player and the place of each usable sighting, once each and in the order of players and rows."""
    new_row = np.full(len(feed.frame), ABSENT, np.int32)
    new_row[kept] = np.arange(len(kept))
    row, nobody = new_row.take(feed.row), len(feed.players)
    player = feed.player.astype(np.min_scalar_type(nobody))  # NumPy sorts small integers in linear time
    player[~(usable := _usable(feed, row != ABSENT, notes))] = nobody
    order = np.argsort(player, kind="stable")[: np.count_nonzero(usable)]
    row, player = row.take(order), player.take(order)
    if ((row[1:] <= row[:-1]) & (player[1:] == player[:-1])).any():
        distinct = np.unique(player.astype(np.int64) * len(kept) + row, return_index=True)[1]
        if repeated := len(order) - len(distinct):
            notes.append(f"{repeated:,} repeated positions dropped")
        order, row, player = order[distinct], row[distinct], player[distinct]
    return row, player, np.ascontiguousarray(feed.position, np.float32).view(np.complex64)[:, 0].take(order)


def _players_in_slots(
    feed: Feed, kept: Int[np.ndarray, " frames"], notes: list[str]
) -> tuple[Float[np.ndarray, "frames 2 11 2"], Int[np.ndarray, "frames 2 11"]]:
    row, player, place = _tracks(feed, kept, notes)
    team = np.array([player.team for player in feed.players], dtype=np.int8)[player]
    if team.all() or not team.any():
        raise ValueError("players of both teams are needed; is the metadata that of another match?")
    keep = likeliest_eleven(row, team, player, place.view(np.float32).reshape(-1, 2), feed.pitch)
    if not keep.all():
        notes.append(f"{(~keep).sum():,} positions beyond eleven a side dropped")
        row, team, player, place = row[keep], team[keep], player[keep], place[keep]

    places = np.full(len(kept) * 2 * SIDE, complex(np.nan, np.nan), dtype=np.complex64)
    identity = np.full(len(places), ABSENT, dtype=np.int32)
    slot = (row * (2 * SIDE) + (team * SIDE + assign_slots(row, team, player))).astype(np.intp)
    places[slot], identity[slot] = place, player
    return places.view(np.float32).reshape(-1, 2, SIDE, 2), identity.reshape(-1, 2, SIDE)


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
    is_real = rolls_in & rolls_out
    if feed.freeze_frames:
        is_real = opens_period | (np.diff(feed.time[kept], prepend=0)[starts] > _KICK_OFF_WAIT_SECONDS)
    jumps = (distance[starts] == 0) & ~is_real
    plausible[ranges(starts[jumps], stops[jumps])] = False
    if lost := int((given & ~plausible).sum()):
        notes.append(f"{lost:,} positions of the ball at (0, 0) or far off the pitch read as missing")
    return np.where(plausible[:, None], ball, np.nan)


def _home_direction(positions: Float[np.ndarray, "frames 2 11 2"]) -> int:
    """Over a period, each team stands nearer its own goal than its opponents do."""
    x = positions[:: -(-len(positions) // _SAMPLED_FRAMES), ..., 0]
    counts = np.isfinite(x).sum(axis=2)
    both = counts.all(axis=1)
    centres = np.nansum(x[both], axis=2) / counts[both]
    return 1 if (centres[:, 0] - centres[:, 1]).sum() <= 0 else -1


def _roles(
    players: list[Player],
    pitch: tuple[float, float],
    positions: Float[np.ndarray, "frames 2 11 2"],
    identity: Int[np.ndarray, "frames 2 11"],
    notes: list[str],
) -> Int[np.ndarray, " players"]:
    """Stated roles, and otherwise those that players' average places in their team suggest."""
    roles = np.array([player.role for player in players], dtype=np.int8)
    wanted = (roles == ABSENT) & np.array([bool(player.id) for player in players])
    if not wanted.any():
        return roles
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
        "GK": (x < 22.5 - pitch[0] / 2) & (depth < -15),
        "Back": depth < -2,
        "Winger": width > 15,
        "Mid": depth < 8,
    }
    guess = np.select(list(rules.values()), [ROLES.index(role) for role in rules], ROLES.index("Forward"))
    if unknown := int((wanted & (counts > 0)).sum()):
        notes.append(f"roles of {unknown} players: inferred from average positions")
    return np.where(wanted, guess, roles).astype(np.int8)
