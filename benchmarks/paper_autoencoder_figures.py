"""Figures 5 to 9 of the GC-IMS autoencoder paper, from samplers fitted at several d."""

import numpy as np

from inoculum.features.autoencoders.double import validation_records
from inoculum.page.figures import MADE, REAL, draw_record, panels, picture, shared_scale, short
from inoculum.synthesis.record_sampler import deviation_weights

DRAWS = 3


def figures(study, samplers):
    samples, largest = study.samples, samplers[max(samplers)]
    held = samples.X[validation_records(len(samples), samples.groups, 0)]
    record, axes = held[len(held) // 2], study.records.axes
    return [
        scaling(record, axes, largest.scale_),
        latent_rows(record, axes, samplers),
        reconstructions(record, axes, samplers),
        synthetic_records(study, largest),
        class_counts(study),
    ]


@picture
def scaling(record, axes, scale):
    figure, (before, after, image) = panels(3, height=3)
    scaled = scale.transform(record[None])[0]
    for plot, values, title in ((before, record, "as measured"), (after, scaled, "log + min-max")):
        plot.hist(values.ravel(), 80, log=True)
        plot.set(xlabel=title, ylabel="points")
        plot.yaxis.set_major_formatter("{x:.0f}")
    draw_record(image, record, axes, shared_scale([record], scale.unit_))
    return figure, "Figure 5. The values of one record before and after scaling."


@picture
def latent_rows(record, axes, samplers):
    figure, plots = panels(3 * len(samplers), 3, 1.8)
    for line, (size, sampler) in enumerate(samplers.items()):
        first, second = sampler.autoencoder_.stages_
        rows = first.encode(sampler.scale_.transform(record[None]).mT).mT
        pairs = zip(rows[0], second.decode(second.encode(rows))[0], strict=True)
        for plot, (row, rebuilt) in zip(plots[3 * line : 3 * line + 3], pairs, strict=False):
            plot.plot(axes[1].values, row, color=REAL)
            plot.plot(axes[1].values, rebuilt, color=MADE, linestyle="--")
            plot.set_title(f"d = {size}")
    return figure, "Figure 6. Latents along the second axis, and (dashed) after the second stage."


@picture
def reconstructions(record, axes, samplers):
    shown = {"held-out record": record}
    for size, sampler in samplers.items():
        latents = sampler.autoencoder_.transform(sampler.scale_.transform(record[None]))
        shown[f"d = {size}"] = sampler.decode(latents)[0]
    figure, plots = panels(len(shown), 4, 4)
    for plot, (title, values) in zip(plots, shown.items(), strict=True):
        draw_record(plot, values, axes, shared_scale([record], sampler.scale_.unit_))
        plot.set_title(title)
        plot.label_outer()
    return figure, "Figure 7. A record through both stages."


@picture
def synthetic_records(study, sampler):
    figure, plots = panels(2 * (1 + DRAWS), 1 + DRAWS, 3.4)
    rng, y = np.random.default_rng(0), study.samples.y
    for line, code in enumerate(np.argsort(np.bincount(y), kind="stable")[:2]):
        real = study.samples.X[y == code]
        latents = sampler.autoencoder_.transform(sampler.scale_.transform(real))
        made = sampler.decode((1 / len(real) + deviation_weights(len(real), DRAWS, rng)) @ latents)
        titles = [short(study.classes[code], 26), *["synthetic"] * DRAWS]
        for at, (title, values) in enumerate(zip(titles, [real[-1], *made], strict=True)):
            plot = plots[line * (1 + DRAWS) + at]
            draw_record(plot, values, study.records.axes, shared_scale(real, sampler.scale_.unit_))
            plot.set_title(title)
            plot.label_outer()
    return figure, "Figure 8. A real record and draws, for the two scarcest classes."


@picture
def class_counts(study):
    figure, (plot,) = panels(1, height=1 + 0.25 * len(study.classes))
    counts, names = np.bincount(study.samples.y), list(map(short, study.classes))
    plot.barh(names, counts, color=REAL, label="real")
    plot.barh(names, counts, left=counts, color=MADE, label="synthetic")
    plot.set_xlabel("records")
    plot.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure, "Figure 9. Records of each class, after doubling."
