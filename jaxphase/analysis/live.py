"""`Live`: phases for frames as they arrive."""

import collections
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxphase.analysis.live_scene import Frame, Players, RecentSteps
from jaxphase.backend.compiling import compiled
from jaxphase.datasets.batch import Augmentation, Batch
from jaxphase.decoding.fixed_lag import FixedLag
from jaxphase.errors import ConfigError, InputError
from jaxphase.graphs.build import sequences_of
from jaxphase.graphs.causal_scene import STEP_SLACK, CausalScene
from jaxphase.graphs.scene import spell_between
from jaxphase.graphs.tensors import Graphs
from jaxphase.runs.run import Run
from jaxphase.systems.catalogue import system_of
from jaxphase.systems.system import softmax
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH, PERIOD_SPACING, SIDE, Match
from jaxphase.tracking.possession import MAX_BALL_GAP_SECONDS, longest_frame_gap

_SIDES = ("home", "away")


class LivePhase(NamedTuple):
    """The answer for one frame."""

    period: int
    time_s: float
    team: str
    """`home` or `away`."""
    phase: str
    probability: float


def _step_function(system: Any, weights: Any) -> Callable[..., tuple[Array, Array, Array]]:
    """Each step's graph is encoded once and remembered. The layers over time read the whole window again."""
    (objective,) = system.objectives
    network, sequence = objective.network, np.zeros(objective.settings.row, np.int32)
    members = [network.leaves(own) for own in objective.members(weights)]
    readings = [(own, mirror) for own in members for mirror in (False, True)[: 1 + objective.settings.mirror]]

    def step(memory: Float[Array, "readings width row"], graphs: Graphs, at: Array) -> tuple[Array, Array, Array]:
        windows, outputs = [], []
        for window, (leaves, mirror) in zip(memory, readings):
            module, row = network.module(leaves), Batch(graphs, sequence[:1], *Augmentation.none(), {})
            encoded = module.encode(network.graphs(row._replace(mirror=jnp.asarray(mirror))))[0]
            windows.append(jax.lax.dynamic_update_slice_in_dim(window, encoded.astype(window.dtype), at, 1))
            log_p, boundary = module.heads(module.over_time(windows[-1].astype(encoded.dtype), sequence))
            outputs.append(jnp.append(log_p[:, at], boundary[at]))
        mean = jnp.stack(outputs).mean(axis=0)
        return jnp.stack(windows), mean[:-1], mean[-1]

    return compiled(step)


class _Spell:
    """All that is kept while one team has the ball."""

    def __init__(self, live: "Live", team: int, clock: float, before: tuple[bool, float, float]) -> None:
        self.live, self.start, self.end = live, clock, clock
        self.recent, self.decoder = RecentSteps(team, before, live.pitch, live.step_rate), FixedLag(live.step_rate)
        self.memory, self.filled, self.read, self.labelled = live.empty_memory, 0, 0, 0
        self.probabilities: collections.deque[np.ndarray] = collections.deque()
        self.frames: collections.deque[tuple[int, int, float]] = collections.deque()
        """Those without an answer yet: each one's step, period and time."""

    def add(self, frame: Frame, clock: float, period: int, time_s: float) -> Iterator[LivePhase]:
        position = (clock - self.start) * self.live.step_rate
        self.frames.append((int(position + STEP_SLACK), period, time_s))
        while self.recent.count <= position + STEP_SLACK:
            self.recent.add(frame if self.recent.count >= position - STEP_SLACK else self.last_frame)
            yield from self._read_up_to(self.recent.count - int(CausalScene.horizon * self.live.step_rate + 1e-6))
        self.last_frame: Frame = frame
        self.end = clock

    def finish(self) -> Iterator[LivePhase]:
        yield from self._read_up_to(self.recent.count)
        yield from self._answers(self.decoder.rest())

    def _read_up_to(self, stop: int) -> Iterator[LivePhase]:
        if stop <= self.read:
            return
        live, row = self.live, self.memory.shape[-1]
        wanted = np.arange(self.read, stop) - self.recent.count + len(self.recent.steps)
        sequences = sequences_of(self.recent.scene(), live.run.feature_set, wanted)
        graphs, self.read = live.system.features.pick(sequences.graphs, sequences.features), stop
        for step in range(len(wanted)):
            if self.filled == row:  # the next of the overlapping windows in which a file is read
                self.memory, self.filled = np.roll(self.memory, -(row // 2), axis=-1), row - row // 2
            self.memory, *outputs = live.step(self.memory, graphs.take(slice(step, step + 1)), np.int32(self.filled))
            self.filled += 1
            logits, boundary = (np.asarray(own)[None] for own in outputs)
            logits = live.system.with_prior(logits, live.run.weights)
            self.probabilities.append(softmax(logits)[0])
            scores, switch = live.system.path_scores(logits, boundary)
            yield from self._answers(self.decoder.push(scores[0], switch[0]))

    def _answers(self, labels: list[int]) -> Iterator[LivePhase]:
        for label in labels:
            answer = _SIDES[self.recent.team], self.live.names[label], float(self.probabilities.popleft()[label])
            while self.frames and self.frames[0][0] == self.labelled:
                _, period, time_s = self.frames.popleft()
                yield LivePhase(period, time_s, *answer)
            self.labelled += 1


class Live:
    """Takes a match's frames in turn, and gives each one's phase about a second later. Its memory does not grow."""

    def __init__(
        self, rate: float, pitch: tuple[float, float] = DEFAULT_PITCH, model: str | Path | Run = "live"
    ) -> None:
        """`rate` is the feed's frames a second. The model is compiled here, and not at the first frame."""
        self.run, self.rate, self.pitch = Run.open(model), rate, pitch
        if not (self.run.features and self.run.features.causal):
            raise ConfigError(f"the model '{self.run.name}' reads ahead; take 'live', or train with features=live")
        if self.run.config.model != "tgan":
            raise ConfigError(f"only the network 'tgan' takes frames one by one, not '{self.run.config.model}'")
        if not rate > 0:
            raise ConfigError("the rate is the feed's frames a second, such as 25")
        self.system = system_of(self.run.config, self.run.features, self.run.taxonomy)
        self.names = self.run.taxonomy.names
        self.step, self.step_rate = _step_function(self.system, self.run.weights), self.run.features.rate
        train = self.run.config.train
        shape = train.members * (1 + train.mirror), self.run.config.temporal.width, train.row
        self.empty_memory: Any = np.zeros(shape, np.float32)
        blank = jax.tree.map(lambda array: array[None], self.run.features.blank())
        self.step(self.step(self.empty_memory, blank, np.int32(0))[0], blank, np.int32(1))
        self._spell: _Spell | None = None
        self._previous = ABSENT, 0.0, -math.inf
        """The last spell's team, seconds and end."""
        self._clock = self._last_seen = -math.inf

    def push(
        self,
        period: int,
        time_s: float,
        possession: str | None,
        ball: Sequence[float] | None,
        home: Players,
        away: Players,
        *,
        home_attacks_right: bool = True,
    ) -> list[LivePhase]:
        """Take a frame, and give the answers that are now final, oldest first. A frame without possession gets none.

        Args:
            time_s: Seconds from the period's kick-off.
            possession: `home`, `away`, or `None` while the ball is out of play.
            ball: x, y and perhaps z, in metres from the centre spot, or `None` if it is not seen.
            home, away: x and y of up to eleven players who are seen, by any id.
        """
        clock = period * PERIOD_SPACING + time_s
        if possession not in (*_SIDES, None):
            raise InputError(f"possession is 'home', 'away' or None, not {possession!r}")
        if not clock > self._clock:
            raise InputError(f"the frame at {time_s} s of period {period} is not later than the one before")
        frame, team = self._frame(ball, (home, away), home_attacks_right), (*_SIDES, None).index(possession)
        if np.isfinite(frame.ball[0]) or any(frame.teams):
            self._last_seen = clock
        is_in_play = possession is not None and clock - self._last_seen <= MAX_BALL_GAP_SECONDS
        goes_on = is_in_play and clock - self._clock <= longest_frame_gap(self.rate)
        answers = [] if goes_on and self._spell and self._spell.recent.team == team else self.flush()
        self._clock = clock
        if is_in_play:
            before, seconds, end = self._previous
            between = spell_between(before != team, seconds, clock - end - 1 / self.rate)
            self._spell = self._spell or _Spell(self, team, clock, between)
            answers += self._spell.add(frame, clock, period, time_s)
        return answers

    def flush(self) -> list[LivePhase]:
        """End the possession, as at a whistle, and give the answers that are left."""
        spell, self._spell = self._spell, None
        if spell is None:
            return []
        self._previous = spell.recent.team, spell.end - spell.start + 1 / self.rate, spell.end
        return list(spell.finish())

    def _frame(self, ball: Sequence[float] | None, teams: tuple[Players, Players], home_attacks_right: bool) -> Frame:
        turn = 1 if home_attacks_right else -1
        home, away = ({id: (turn * x, turn * y) for id, (x, y) in own.items() if math.isfinite(x + y)} for own in teams)
        x, y, z, *_ = (math.nan,) * 3 if ball is None or not math.isfinite(ball[0] + ball[1]) else (*ball, 0.0)
        if max(len(home), len(away)) > SIDE:
            raise InputError(f"a frame has {max(len(home), len(away))} players of one team; give at most {SIDE}")
        for along, across in (*home.values(), *away.values(), (x, y)):
            if abs(along) > 0.75 * self.pitch[0] or abs(across) > 0.75 * self.pitch[1]:
                raise InputError(f"({along:g}, {across:g}) is far off the pitch; give metres from the centre spot")
        return Frame(np.array([turn * x, turn * y, z if math.isfinite(z) else 0], np.float32), (home, away))


def frames_of(match: Match) -> Iterator[tuple[Any, ...]]:
    """A stored match as the arguments of `Live.push`, to rehearse with."""
    for row, (period, time_s, owner) in enumerate(zip(match.period.tolist(), match.time.tolist(), match.owner)):
        home, away = (
            {who: place for who, place in zip(identity, places) if who != ABSENT}
            for identity, places in zip(match.identity[row].tolist(), match.positions[row].tolist())
        )
        yield period, time_s, (*_SIDES, None)[owner], match.ball[row].tolist(), home, away
