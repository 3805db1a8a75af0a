"""Tunes the default method's constants again, by coordinate search on generated scenes.

It prints each change that lowers the mean error, to be copied into
cpp/src/inverse/strategy/tuning.hpp. Weigh a change of an iteration count against the time shown.
"""

import time
import warnings

import click
import numpy as np

import sparsetomo as st
from scene_families import FAMILIES, make_scene
from sparsetomo import _core

# Smaller changes of the score are within the scatter between scenes.
MIN_IMPROVEMENT = 0.005


def score_images(scenes):
    """The geometric mean over families of their mean contrast error."""
    means = []
    for family in scenes:
        results = st.reconstruct_many([scene.data for scene in family])
        means.append(np.mean([s.compute_error(r) for s, r in zip(family, results, strict=True)]))
    return np.exp(np.mean(np.log(means)))


def score_error_bars(scenes):
    """The geometric mean of the factor by which the predicted and the actual error differ."""
    ratios = []
    for scene in (scene for family in scenes for scene in family):
        result = st.reconstruct(scene.data)
        error = np.linalg.norm(result.permittivity - scene.truth.permittivity)
        ratios.append(np.linalg.norm(st.estimate_uncertainty(result).permittivity) / error)
    return np.exp(np.mean(abs(np.log(ratios))))


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--scenes", "scene_count", default=12, help="Scenes per family.")
@click.option("--factor", default=1.3, help="The step by which each constant is scaled.")
def main(names, scene_count, factor):
    warnings.simplefilter("ignore", st.ReconstructionWarning)
    scenes = [[make_scene(name, seed) for seed in range(scene_count)] for name in FAMILIES]
    constants, best_scores = _core.update_tuning({}), {}
    for name in names or constants:
        score = score_error_bars if name.startswith("posterior") else score_images
        if score not in best_scores:
            best_scores[score] = score(scenes)
            print(f"{score.__name__}: {best_scores[score]:.4g}", flush=True)
        for step in (factor, 1 / factor):
            while True:
                _core.update_tuning({name: constants[name] * step})
                start, value = time.perf_counter(), score(scenes)
                if value > (1 - MIN_IMPROVEMENT) * best_scores[score]:
                    break
                best_scores[score], constants[name] = value, constants[name] * step
                seconds = time.perf_counter() - start
                print(f"{name} = {constants[name]:.3g}: {value:.4g} in {seconds:.1f} s", flush=True)
            _core.update_tuning(constants)


if __name__ == "__main__":
    main()
