"""How parameters descend: matrices by Muon, and everything else by Adam."""

import numpy as np

from indexer.fitting.model import Gradients, Model

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
LONGEST_GRADIENT = 1.0  # so that one batch cannot fill the momentum
TYPICAL_STEP = 0.2  # the root mean square of Adam's steps at a rate of 1, which Muon's is set to


class Optimiser:
    """Changes a model's parameters in place."""

    def __init__(self, model: Model, decay: float) -> None:
        self.model, self.decay, self.steps = model, decay, 0
        self.momenta = {name: np.zeros_like(one) for name, one in model.parameters.items()}
        self.squares = {name: np.zeros_like(one) for name, one in model.parameters.items()}

    def step(self, gradients: Gradients, rate: float) -> None:
        """Descend once."""
        self.steps += 1
        length = sum(float(np.vdot(one, one)) for one in gradients.values()) ** 0.5
        for name, unclipped in gradients.items():
            gradient = unclipped * (LONGEST_GRADIENT / max(length, LONGEST_GRADIENT))
            parameter, momentum = self.model.parameters[name], self.momenta[name]
            own_rate = rate * self.model.speeds.get(name, 1.0)
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            if parameter.ndim == 2:
                way = orthogonalised(gradient + MOMENTUM * (momentum - gradient))
                parameter *= 1 - own_rate * self.decay
                parameter -= own_rate * TYPICAL_STEP * max(parameter.shape) ** 0.5 * way
            else:
                squares = self.squares[name]
                squares += (1 - SQUARES_MOMENTUM) * (gradient * gradient - squares)
                spread = np.sqrt(squares / (1 - SQUARES_MOMENTUM**self.steps)) + 1e-8
                parameter -= own_rate / (1 - MOMENTUM**self.steps) * momentum / spread


def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """`matrix` with every singular value taken near 1, by Newton-Schulz steps."""
    if len(matrix) < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    way = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = way.T @ way
        way = 3.4445 * way + way @ (2.0315 * gram @ gram - 4.775 * gram)
    return way
