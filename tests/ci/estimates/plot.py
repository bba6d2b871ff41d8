"""Print the estimate's accuracy, and draw docs/estimate.png: `python plot.py`."""

import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "support"))

import estimate_cases as cases

from gpulab.display.style import Colour, Plot, png, styled
from gpulab.files import write_whole

COLOURS = (Colour.ORANGE, Colour.BLUE, Colour.GREEN)

if __name__ == "__main__":
    with styled():
        figure = Plot((8.8, 4.2), layout="constrained")
        for gpu, ax in zip(cases.CARDS, figure.subplots(1, 2), strict=True):
            ax.fill_between([5, 2e5], [2.5, 1e5], [10, 4e5], color=Colour.PALE, label="within 2×")
            for name, colour, marker in zip(cases.SETS, COLOURS, "osD", strict=True):
                if not (scores := cases.scores(gpu, name)):
                    continue
                misses = [score for score in scores if score.error > 2]
                pairs = cases.pairs(scores)
                print(
                    f"{gpu}, {name}: {len(scores) - len(misses)} of {len(scores)} within 2×,",
                    f"median error {statistics.median(score.error for score in scores):.2f}×,",
                    f"{sum(a.estimated < b.estimated for a, b in pairs)} of {len(pairs)} in order,",
                    *(f"{x.idea}/{x.version} {x.estimated / x.measured:.2f}" for x in misses),
                )
                points = [(1e6 * score.measured, 1e6 * score.estimated) for score in scores]
                ax.scatter(
                    *zip(*points, strict=True), s=16, color=colour, marker=marker, label=name
                )
            ax.set(xscale="log", yscale="log", xlim=(10, 2e5), ylim=(10, 2e5), title=gpu)
            ax.set(xlabel="measured (µs)", ylabel="estimated (µs)")
            ax.legend()
        write_whole(Path(__file__).parents[3] / "docs" / "estimate.png", png(figure))
