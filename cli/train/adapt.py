"""`rig-train DATA --approach segmenter`: adapt the segmenter to a lab's own images."""

from collections.abc import Collection
from pathlib import Path

from cli.common import experiments, notes
from cli.common.inputs import load_data
from cli.common.progress import progress
from cli.common.tables import print_table


def adapt_segmenter(
    data: Path,
    out: Path,
    angles_deg: Collection[float] | None,
    *,
    epochs: int | None,
    seed: int,
    device: str,
) -> None:
    experiments.require_torch()

    from processing._support.files import require_writable

    require_writable(out)
    samples = [
        sample
        for sample in load_data(data, cache=False, camera="both")
        if sample.given_boundaries and (angles_deg is None or sample.angle_deg in angles_deg)
    ]
    # Only now, so that a large manifest shows its progress before torch has loaded.
    from capture.study.products import making
    from models.pix2pix.trainer import choose_device
    from models.segmenter import adaptation
    from processing.evaluation.boundaries import check_given_boundaries

    device = choose_device(device).type
    check_given_boundaries(samples, progress)
    with making(data, "model", out, {sample.subject for sample in samples}, warn=notes.note):
        lessons, left_out = adaptation.read_lessons(samples, progress)
        notes.note_left_out(left_out, notes.LISTED)
        result = adaptation.adapt(lessons, out, epochs, seed=seed, device=device, progress=progress)
    card, origin = result.card, "simulated " * result.card.simulated
    print(f"Trained on {card.images:,} images of {len(card.subjects):,} {origin}subjects.")
    print_table(
        f"Measured on {len(result.held_out):,} other {origin}subjects"
        if result.held_out
        else "Measured on the same images, for want of 5 subjects",
        ["Segmenter", "Outlined", "Pupil's error", "Limbus's error"],
        [
            (name, f"{a.outlined} of {a.images}", f"{a.pupil_gap:.1%}", f"{a.limbus_gap:.1%}")
            for name, a in (("shipped", result.shipped), (out.name, result.adapted))
        ],
    )
    print("Errors are mean distances from the given boundaries, as shares of the iris's radius.")
    if result.is_better:
        print(f"Use it with --segmenter {out}")
    else:
        print("It is no better than the shipped segmenter. Give more boundaries, and train again.")
