"""The built-in measures. Each scores a batch of networks, and any of them can be the fitness.

Example:
    >>> import numpy as np
    >>> targets = evomlp.Targets(np.array([[0.0], [1.0]]), np.array([0, 1]), ("no", "yes"))
    >>> outputs = np.array([[[0.25], [0.75]], [[0.5], [0.5]]])  # Two networks on two rows.
    >>> counts.Accuracy().score(outputs, targets).tolist()
    [1.0, 0.5]
    >>> errors.MSE().score(outputs, targets).tolist()
    [0.0625, 0.25]
"""

import evomlp
from evomlp_fitness import counts, errors, ranking, relative

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_fitness() -> dict[str, type[evomlp.Fitness]]:
    """Returns this plugin's measures by the names that specs use."""
    return {
        "mse": errors.MSE,
        "rmse": errors.RMSE,
        "mae": errors.MAE,
        "sae": errors.SAE,
        "r2": errors.R2,
        "mape": relative.MAPE,
        "a20": relative.A20,
        "pearson": relative.Pearson,
        "cross-entropy": errors.CrossEntropy,
        "accuracy": counts.Accuracy,
        "balanced-accuracy": counts.BalancedAccuracy,
        "f1": counts.F1,
        "sensitivity": counts.Sensitivity,
        "specificity": counts.Specificity,
        "precision": counts.Precision,
        "g-mean": counts.GMean,
        "mcc": counts.MCC,
        "cost": counts.Cost,
        "strict-accuracy": errors.StrictAccuracy,
        "auc": ranking.AUC,
    }
