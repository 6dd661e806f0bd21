"""Perceptrons on embedded inputs, trained by AdamW on mini-batches.

Each numeric input is spread over ramps between its quantiles, so a kink or a threshold costs the
network only a weight or two.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.descent import bind
from evomlp_learn.portfolio.learner import Fit, Learner, in_words
from evomlp_learn.portfolio.numpy_descent import Adam, NumPyDescent
from evomlp_learn.portfolio.perceptron import Features, Perceptron
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import Stack

_CHECKPOINTS = 24
_EPOCHS = 100
_FEWEST_STEPS = 1000
_MOST_ROWS_SEEN = 1_600_000
"""A long table gets fewer epochs, though never fewer than `_FEWEST_EPOCHS`."""
_FEWEST_EPOCHS = 4
_PATIENCE = 3
"""Training ends once it has run so many times as long as it took to reach its best."""
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.05
_DROPOUT = 0.1
_SHARE_TO_FINISH = 0.25
_MASKS = 8192
_MIXTURES = 8
"""With mixing, so many mixtures stand for each row."""


@dataclass(frozen=True)
class MiniBatch(Learner):
    """A perceptron of SiLU units with dropout. Its weights are a running mean over the last steps.

    Attributes:
        hidden: The sizes of its hidden layers.
        is_sparse: Whether each ramp has a gate of its own, which leaves a few sharp thresholds.
            Otherwise an input's ramps share one.
        mixes_rows: Whether it learns from mixtures of two rows and their targets (mixup). That
            keeps it unsure between the classes.
        most_epochs: A limit on the passes over the rows, besides the usual ones.
    """

    hidden: tuple[int, ...]
    is_sparse: bool
    mixes_rows: bool = False
    most_epochs: int | None = None

    def __str__(self) -> str:
        ramps = "a few sharp ramps" if self.is_sparse else "ramps"
        text = f"{in_words(self.hidden, 'silu')} by AdamW, on {ramps} of the inputs"
        return f"{text}, with mixup" if self.mixes_rows else text

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Trains until the held-out loss has long stopped falling. A setting is a checkpoint."""
        height = 5 if self.is_sparse else 2
        features = Features.embedding(training.inputs, 20, height, not self.is_sparse)
        outputs = training.targets.shape[1]
        network = Perceptron(features, self.hidden, "silu", outputs, training.link)
        batch, steps = self._batch_and_steps(len(training))
        schedule = self._schedule(steps)
        # The checkpoints lie closer at first, where a noisy table has its best.
        ends = np.ceil(steps * np.linspace(0, 1, _CHECKPOINTS + 1) ** 1.7).astype(int)

        run = self._run(network, network.start(rng), steps, rng)
        descent, validation = bind(network, self._lessons(training, rng)), bind(network, held_out)
        points, held_out_outputs, losses = [], [], []
        for taken, end in pairwise(ends):
            _advance(descent, run, schedule[taken:end], batch, taken, rng)
            points.append(run.state[3].copy())
            held_out_outputs.append(validation.outputs(points[-1]))
            losses.append(held_out.loss(held_out_outputs[-1]))
            if end > _PATIENCE * ends[1 + np.argmin(losses)] + steps / 10:
                break

        def finish(setting: int, rows: Rows) -> Stack:
            checkpoint = min(setting, len(points) - 1)
            taken = ends[checkpoint + 1]
            further = max(1, round(_SHARE_TO_FINISH * taken))
            last_run = self._run(network, points[checkpoint], steps, rng)
            rates = np.full(further, schedule[taken - 1])
            rates *= np.minimum(1, np.arange(1, further + 1) / 20)  # Its moments start afresh.
            _advance(bind(network, self._lessons(rows, rng)), last_run, rates, batch, 0, rng)
            return network.stack(last_run.state[3])

        held_out_outputs += held_out_outputs[-1:] * (_CHECKPOINTS - len(points))
        return Fit(np.array(held_out_outputs, np.float32), finish)

    def _lessons(self, rows: Rows, rng: np.random.Generator) -> Rows:
        return mixtures(rows, rng) if self.mixes_rows else rows

    def _batch_and_steps(self, rows: int) -> tuple[int, int]:
        batch = int(np.clip(rows // 4, 16, 64 if rows < 5000 else 128))
        rows_seen = min(_EPOCHS * rows, max(_MOST_ROWS_SEEN, _FEWEST_EPOCHS * rows))
        steps = max(_FEWEST_STEPS, rows_seen // batch)
        if self.most_epochs:
            steps = min(steps, max(1, self.most_epochs * rows // batch))
        return batch, steps

    def _schedule(self, steps: int) -> Array:
        """The rate stays for half of the steps, and then falls in a line."""
        return _LEARNING_RATE * np.linspace(2, 0.02, steps).clip(max=1)

    def _run(self, network: Perceptron, point: Array, steps: int, rng: np.random.Generator) -> Adam:
        state = np.zeros((4, network.dimension), np.float32)
        state[0] = state[3] = point
        gate_rate, gate_decay = (5, 0.3) if self.is_sparse else (3, 0.05)
        # Over a long run the same decay would wear the weights down further.
        wear = min(1, 2000 / steps)
        masks = (rng.random(_MASKS) > _DROPOUT) / (1 - _DROPOUT)
        return Adam(
            state,
            rates=network.filled(weights=1, biases=1, gates=gate_rate),
            decays=wear * network.filled(weights=_WEIGHT_DECAY, biases=0, gates=gate_decay),
            masks=masks.astype(np.float32),
            averaging=min(0.02, 30 / steps),
        )


def mixtures(rows: Rows, rng: np.random.Generator) -> Rows:
    """Returns points on the lines between random pairs of rows, most of them near an end."""
    firsts = rows.take(np.tile(np.arange(len(rows)), _MIXTURES))
    seconds = firsts.take(rng.permutation(len(firsts)))
    shares = rng.beta(0.3, 0.3, (len(firsts), 1))
    inputs = firsts.inputs + shares * (seconds.inputs - firsts.inputs)
    of_seconds = shares * seconds.weights[:, None]
    weights = (1 - shares) * firsts.weights[:, None] + of_seconds
    targets = firsts.targets + of_seconds / weights * (seconds.targets - firsts.targets)
    return Rows(inputs, targets, weights[:, 0], rows.link)


def _advance(
    descent: NumPyDescent,
    run: Adam,
    rates: Array,
    batch: int,
    taken: int,
    rng: np.random.Generator,
) -> None:
    """Takes a step at each learning rate, on batches that go through the shuffled rows."""
    rows, wanted = len(descent.rows), len(rates) * batch
    if wanted:
        epochs = [rng.permutation(rows) for _ in range(-(-wanted // rows))]
        descent.adam(run, np.concatenate(epochs)[:wanted].reshape(-1, batch), rates, int(taken))
