"""What every finding means and what to do about it, the gravest first."""

from inoculum.core.notes import Finding

ADVICE = {
    "class-in-one-group": (
        "Nothing shows whether the model learned the class or that one batch, so its accuracy "
        "on new batches cannot be estimated and is not in the score.",
        "Measure it in another batch. If the samples are in fact independent, remove the groups.",
    ),
    "typo": (
        "If it is a slip, or a code for a gap, it misleads the model and can ruin the score.",
        "Correct it, or leave its cell empty.",
    ),
    "worse-on-later-days": (
        "New samples come from later days, so expect that figure and not the cross-validated one.",
        "Retrain with recent samples, and run known samples beside the unknown ones.",
    ),
    "outcome-of-batch": (
        "If it is known only once a batch has ended, the score is too high for a running batch.",
        "A forecast gives one answer a batch, tested on past batches of the same age.",
    ),
    "no-better-than-chance": (
        "The model's calls may be no better than guesses.",
        "Do not act on them. Check the labels, and measure more batches.",
    ),
    "untested-mixtures": (
        "The model can call them, but they are in no score. Organisms that grow together may "
        "change each other's products, so expect more errors than the score and confidence say.",
        "Grow a few batches of the mixtures that matter most, and train again.",
    ),
    "giveaway-column": (
        "If it is derived from the target, or known only afterwards, the score is an illusion.",
        "If so, leave it out with `--ignore`.",
    ),
    "label-confounded": (
        "The model may have learned when or how the samples were run, and not what they are.",
        "Run the classes interleaved: on the same days, by the same people and instruments.",
    ),
    "conflicting-duplicates": (
        "At least one of the labels is wrong, which misleads both the model and its score.",
        "Correct the label, or remove the copy.",
    ),
    "ungrouped-replicates": (
        "If they are replicates, each is tested on its own twin and the score is too high.",
        "Give the replicates of a sample one name in a column, and pass it as `--group`.",
    ),
    "nested-groups": (
        "If groups that share it are related, the score is too high for a new one.",
        "Pass that column as `--group`.",
    ),
    "too-few-groups": (
        "The score rests on little independent evidence, however many samples there are.",
        "Measure more batches; more replicates of the same ones will not help.",
    ),
    "blank-record": (
        "A failed injection teaches the model nothing about its class.",
        "Give it the role `exclude`, or `blank`, in the sample sheet.",
    ),
    "saturated-record": (
        "The tops of its largest peaks are cut off, so their heights are wrong.",
        "Dilute and measure again, or `--mask` the peak.",
    ),
    "outlying-record": (
        "It may be a failed run, a contaminated sample or a mistyped value.",
        "Look at it, and leave it out if it is faulty.",
    ),
    "unstable-qc": (
        "Differences between samples that are smaller than this may be the instrument's.",
        "Check the instrument, and measure the affected stretch again.",
    ),
    "duplicates": (
        "They were kept on one side of every split, but they count twice in training.",
        "Remove the copies.",
    ),
}


def finding(code: str, message: str) -> Finding:
    return Finding(code, message, *ADVICE[code])


def gravity(found: Finding) -> int:
    """Sorts the gravest first."""
    return list(ADVICE).index(found.code)
