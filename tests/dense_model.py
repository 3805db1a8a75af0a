"""The paper's cost in plain NumPy, with dense matrices."""

import numpy as np
import scipy.special

import sparsetomo as st


class DenseModel:
    """For line sources at one frequency."""

    def __init__(self, data, grid, alpha):
        self.domain, self.receivers = st.green_matrices(grid, data.setup)
        pixels = np.stack(np.meshgrid(grid.x, grid.y), -1).reshape(-1, 1, 2)
        distances = np.linalg.norm(pixels - data.setup.transmitters.positions, axis=2)
        self.incident = 0.25j * scipy.special.hankel1(0, data.setup.wavenumbers[0] * distances)
        self.scattered, self.alpha = data.scattered[0], alpha
        weights = data.measured[0] * (1.0 if data.weights is None else data.weights[0])
        self.weights = np.sqrt((1 - alpha**2) / np.mean(weights[weights > 0] ** 2)) * weights

    def fit_field(self, contrast):
        state = self.alpha * (np.eye(len(contrast)) - self.domain * contrast)
        fields = []
        for incident, scattered, weights in zip(self.incident.T, self.scattered.T, self.weights.T):  # noqa: B905
            rows = np.vstack([state, weights[:, None] * self.receivers * contrast])
            target = np.concatenate([self.alpha * incident, weights * scattered])
            fields.append(np.linalg.solve(rows.conj().T @ rows, rows.conj().T @ target))
        return np.transpose(fields)

    def compute_negative_gradient(self, contrast, field):
        """Half the cost's negative gradient in a real contrast, at a fixed total field."""
        sources = contrast[:, None] * field
        state = self.alpha**2 * (field - self.domain @ sources - self.incident)
        data = self.weights**2 * (self.scattered - self.receivers @ sources)
        back_propagated = self.domain.conj().T @ state + self.receivers.conj().T @ data
        return (field.conj() * back_propagated).sum(1).real
